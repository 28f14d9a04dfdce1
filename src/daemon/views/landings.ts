// The state of landings, as callers see it.

import type { Landing } from '../../../protocol/landing.ts';
import { isUnfinished } from '../../../protocol/states.ts';
import { branchNameOf } from '../../git/branch.ts';
import type { LandingRow, LandingTarget, Setback } from '../../store/landings.ts';
import { isOpen } from '../../store/landings.ts';
import type { TaskRow } from '../../store/tasks.ts';
import type { Context } from '../context.ts';
import { formatAdvice } from '../wording/commands.ts';
import type { LandingSubject } from '../wording/landing.ts';
import { adviceOnSetback, describeSetback } from '../wording/landing.ts';
import { worktreeView } from './rows.ts';

/**
 * The branch that the run's `land` puts a task's work on. Undefined without `land`, or if the task's code is not on this host.
 */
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

/** The names that a message about a setback needs. */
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

function fixFor(ctx: Context, landing: LandingRow, setback: Setback): string {
  const advice = adviceOnSetback(subjectOfLanding(ctx, landing), setback);
  return formatAdvice(ctx.home, landing.state === 'blocked' ? ['It lands by itself once this is fixed.', ...advice] : advice);
}

function viewOf(ctx: Context, landing: LandingRow, task: TaskRow): Landing {
  const { state, setback, target, commitId, isAuto, dispatchId } = landing;
  const showsReason = state === 'blocked' || state === 'failed' || (state === 'queued' && setback?.is === 'clash');
  const reason = setback && showsReason ? describeSetback(subjectOfLanding(ctx, landing), setback) : null;
  const isFailedForGood = state === 'failed' && isAuto === 1 && task.state === 'succeeded' && task.dispatchId === dispatchId;
  return {
    state: state === 'blocked' ? 'queued' : state,
    branch: branchNameOf(target.ref),
    commit: commitId,
    reason: reason && state === 'queued' ? `${reason} It waits for other work on those files, and is then sent back.` : reason,
    ...(setback && (state === 'blocked' || isFailedForGood) && { blocked: true, next: fixFor(ctx, landing, setback) }),
    ...(state === 'failed' && isUnfinished(task.state) && { sentBack: true }),
  };
}

/** The most relevant landing of one attempt. While a task is working again, that is the failed landing that sent it back. */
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

/** The repository that holds a worker's candidates. For a far worker that is the local repository, if they are fetched to it. */
export function repositoryOf({ store }: Context, workerId: string): string | undefined {
  return store.worktrees.find(workerId)?.commonDir ?? worktreeView(store.workers.get(workerId))?.repository;
}
