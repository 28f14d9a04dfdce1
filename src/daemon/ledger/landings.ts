// Adds work to a branch's queue, and removes it. With `land`, this happens in the transaction that changes the task's state.

import { newId } from '../../store/ids.ts';
import type { LandingRow } from '../../store/landings.ts';
import { isOpen, queueOf } from '../../store/landings.ts';
import type { TaskRow } from '../../store/tasks.ts';
import type { Context } from '../context.ts';
import { landTargetOf } from '../views/landings.ts';
import { releaseEnvironment } from './environments.ts';
import { publish } from './publish.ts';

type NewLanding = Pick<LandingRow, 'runId' | 'taskId' | 'dispatchId' | 'target'> & Partial<LandingRow>;

/** Discards the builds that include this work, and the probes of the tip, so that they run again. A move cannot be cancelled. */
export function discardBuilds(ctx: Context, { id, queue }: LandingRow): void {
  const { builds } = ctx.store;
  publish(ctx, 'landings', queue);
  for (const build of builds.of(queue))
    if (build.state !== 'moving' && (build.subject === 'tip' || [...build.offered, ...build.members].includes(id)))
      builds.remove(build.id);
}

/** Work that has been in this queue before keeps its id, so that callers waiting on that id keep waiting. */
export function queueLanding(ctx: Context, given: NewLanding): LandingRow {
  const queue = queueOf(given.target);
  const earlier = ctx.store.landings.of(given.dispatchId, queue);
  const place = newId();
  const landing: LandingRow = {
    ...{ id: earlier?.id ?? place, queue, place, state: 'queued', terms: {}, environment: null, follows: [], partOf: null },
    ...{ isAuto: 0, isShown: 0, setback: null, commitId: null, isMade: 0, checkedAt: null },
    ...given,
  };
  ctx.store.landings.put(landing);
  if (earlier) discardBuilds(ctx, landing);
  if (earlier?.environment) releaseEnvironment(ctx, earlier.environment);
  publish(ctx, 'landings', queue);
  return landing;
}

export function endLanding(ctx: Context, { id, environment, runId }: LandingRow, patch: Partial<LandingRow>): void {
  ctx.store.landings.update(id, { ...patch, environment: null });
  if (environment !== null) releaseEnvironment(ctx, environment);
  publish(ctx, 'news', runId);
}

export function withdrawLanding(ctx: Context, landing: LandingRow): void {
  endLanding(ctx, landing, { state: 'failed', setback: { is: 'withdrawn' } });
  discardBuilds(ctx, landing);
}

/** Queues or withdraws a task's landing as the task changes from `before` to `task`. Returns the task's new `landing` column. */
export function followLanding(
  ctx: Context,
  before: TaskRow,
  task: Pick<TaskRow, 'state' | 'isHeld' | 'unmet'>,
): TaskRow['landing'] {
  const { landings, snapshots } = ctx.store;
  const { id: taskId, runId, dispatchId, hasWorktree, sendBacks } = before;
  if (!hasWorktree || dispatchId === null) return null;
  if (task.state !== 'succeeded') {
    if (before.state === 'succeeded') for (const landing of landings.ofTask(taskId).filter(isOpen)) withdrawLanding(ctx, landing);
    return null;
  }
  const target = landTargetOf(ctx, before);
  if (!target || !snapshots.of(dispatchId)) return null;
  const { state, setback } = landings.of(dispatchId, queueOf(target)) ?? {};
  if (state && setback?.is !== 'withdrawn')
    return state === 'landed' ? null : state === 'blocked' || state === 'failed' ? 'blocked' : 'pending';
  if (task.isHeld || task.unmet > 0) return null;
  const place = sendBacks > 0 ? landings.ofTask(taskId).at(-1)?.place : undefined;
  queueLanding(ctx, { runId, taskId, dispatchId, target, isAuto: 1, isShown: 1, ...(place && { place }) });
  return 'pending';
}
