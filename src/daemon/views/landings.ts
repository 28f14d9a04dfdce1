// Where work stands with a branch, as callers see it.

import type { Landing } from '../../../protocol/landing.ts';
import { isUnfinished } from '../../../protocol/states.ts';
import { branchNameOf } from '../../git/branch.ts';
import type { LandingRow, LandingTarget, Setback } from '../../store/landings.ts';
import { isOpen } from '../../store/landings.ts';
import type { TaskRow } from '../../store/tasks.ts';
import type { Context } from '../context.ts';
import { spelt } from '../wording/commands.ts';
import type { LandingSubject } from '../wording/landing.ts';
import { adviceOnSetback, describeSetback } from '../wording/landing.ts';
import { worktreeView } from './rows.ts';

/** Where the run's `land` takes a task's work. Undefined without `land`, and for a task whose code is not on this host. */
export function landTargetOf(
  { store }: Context,
  { runId, workerId }: Pick<TaskRow, 'runId' | 'workerId'>,
): LandingTarget | undefined {
  const { land } = store.runs.settingsOf(runId);
  const row = land === null || workerId === null ? undefined : store.worktrees.find(workerId);
  return row && { ref: `refs/heads/${land}`, directory: row.origin, gitDir: row.originGitDir, commonDir: row.commonDir };
}

/** Whether a landing is onto the branch of its run's `land`. */
export function isOntoLand({ store }: Context, { runId, target }: LandingRow): boolean {
  return target.ref === `refs/heads/${store.runs.settingsOf(runId).land ?? ''}`;
}

/** What the words about a setback need to know. */
export function subjectOfLanding(ctx: Context, { dispatchId, target, setback }: LandingRow): LandingSubject {
  const about = (id: string): LandingSubject['work'] => {
    const { workerId } = ctx.store.dispatches.get(id);
    const worker = ctx.store.workers.get(workerId);
    return { name: worker.name, dispatchId: id };
  };
  return {
    work: about(dispatchId),
    branch: branchNameOf(target.ref),
    cause: about(setback?.is === 'follows' ? setback.dispatchId : dispatchId),
  };
}

function cureFor(ctx: Context, landing: LandingRow, setback: Setback): string {
  const advice = adviceOnSetback(subjectOfLanding(ctx, landing), setback);
  return spelt(ctx.home, landing.state === 'blocked' ? ['It lands by itself once this is put right.', ...advice] : advice);
}

function viewOf(ctx: Context, landing: LandingRow, task: TaskRow): Landing {
  const { state, setback, target, commitId, isAuto, dispatchId } = landing;
  const isTelling = state === 'blocked' || state === 'failed' || (state === 'queued' && setback?.is === 'clash');
  const reason = setback && isTelling ? describeSetback(subjectOfLanding(ctx, landing), setback) : null;
  const isStranded = state === 'failed' && isAuto === 1 && task.state === 'succeeded' && task.dispatchId === dispatchId;
  return {
    state: state === 'blocked' ? 'queued' : state,
    branch: branchNameOf(target.ref),
    commit: commitId,
    reason: reason && state === 'queued' ? `${reason} It waits for other work on those files, and is then sent back.` : reason,
    ...(setback && (state === 'blocked' || isStranded) && { blocked: true, next: cureFor(ctx, landing, setback) }),
    ...(state === 'failed' && isUnfinished(task.state) && { sentBack: true }),
  };
}

/** The landing that says most about one attempt. While a task is at work again, that is the failure which sent it back. */
export function landingRowOf(ctx: Context, task: TaskRow, dispatchId = task.dispatchId): LandingRow | undefined {
  const all = task.hasWorktree ? ctx.store.landings.ofTask(task.id).filter(({ setback }) => setback?.is !== 'withdrawn') : [];
  if (dispatchId === task.dispatchId && isUnfinished(task.state)) return all.at(-1)?.state === 'failed' ? all.at(-1) : undefined;
  const own = all.filter((landing) => landing.dispatchId === dispatchId).reverse();
  return (
    own.find((landing) => isOntoLand(ctx, landing)) ?? own.find(isOpen) ?? own.find(({ state }) => state === 'landed') ?? own[0]
  );
}

export function landingView(ctx: Context, task: TaskRow, dispatchId = task.dispatchId): Landing | null {
  const landing = landingRowOf(ctx, task, dispatchId);
  return landing ? viewOf(ctx, landing, task) : null;
}

/** The repository that has a worker's candidates: the one on this host, if they come back here. */
export function repositoryOf({ store }: Context, workerId: string): string | undefined {
  return store.worktrees.find(workerId)?.commonDir ?? worktreeView(store.workers.get(workerId))?.repository;
}
