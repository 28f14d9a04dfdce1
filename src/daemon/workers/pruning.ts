// Removes finished runs. One change takes them out of sight, and then many short ones delete them and shrink the file.

import { setImmediate as nextTurn } from 'node:timers/promises';
import pLimit from 'p-limit';
import type { Run } from '../../../protocol/objects.ts';
import type { DispatchRow } from '../../store/dispatches.ts';
import type { RunRow } from '../../store/runs.ts';
import { type WorkerRow, whereIs } from '../../store/workers.ts';
import { cursorOf } from '../access/operators.ts';
import type { Actor, Context, Requester } from '../context.ts';
import { removeUnusedEnvironments } from '../ledger/environments.ts';
import { enqueue } from '../ledger/outbox.ts';
import { audit } from '../ledger/runs.ts';
import { publish } from '../ledger/subscribers.ts';
import { commit } from '../ledger/transactions.ts';
import { isOwnerAlive, liveOperators, runView } from '../views/rows.ts';
import { removePrunedWorktrees } from '../worktrees/removing.ts';
import { partWithPane } from './dead-panes.ts';
import { abandon } from './ending.ts';
import { removeOutput } from './output.ts';

/** How long one change may hold up other callers, before its commit. */
const SLICE_MS = 4;

const oneAtATime = pLimit(1);

function isPrunable(ctx: Context, actor: Requester, run: RunRow, before: number): boolean {
  const { journal } = ctx.store;
  if (!isAtRest(ctx, run.id)) return false;
  if (Math.max(run.createdAt, journal.lastActivityAt(run.id)) > before) return false;
  // A run with a live coordinator or operator can be pruned only by one of them, and only once its events have been read: by the
  // coordinator if that is alive, or else by the operator who prunes.
  const isOwned = isOwnerAlive(ctx, run);
  if (!isOwned && liveOperators(ctx, run.id).length === 0) return true;
  return (
    actor.caller.runs.includes(run.id) && (isOwned ? run.cursor : cursorOf(ctx, actor, run.id)) >= journal.lastEventSeq(run.id)
  );
}

/** Takes a run out of sight, and tells each host that it had workers on to do the same. */
export function markPruned(ctx: Context, actor: Actor, { id, name }: Pick<RunRow, 'id' | 'name'>): void {
  const { workers, pruning } = ctx.store;
  const far = workers.inRun(id).filter((worker) => whereIs(worker).is === 'far');
  for (const [linkId, workerId] of new Map(far.map((worker) => [worker.remoteId as string, worker.id]))) {
    enqueue(ctx, actor, linkId, workerId, { type: 'pruned', run: { id, name } });
  }
  pruning.mark(id);
  publish(ctx, 'news', id);
}

export function isAtRest({ store }: Context, runId: string): boolean {
  const isBusy = ({ presence, closure }: WorkerRow): boolean => presence === 'present' || closure === 'closing';
  // The exited dispatch of a failed task waits only for a retry.
  const isOver = ({ state, workerId }: DispatchRow): boolean => state === 'exited' && store.workers.get(workerId).taskId !== null;
  if (store.tasks.countUnfinished(runId) + store.tasks.countBetweenAttempts(runId) + store.landings.countAtWork(runId) > 0)
    return false;
  if (store.landings.inRun(runId, 'blocked').length > 0) return false;
  return store.dispatches.active(runId).every(isOver) && !store.workers.inRun(runId).some(isBusy);
}

/** Returns the runs as they were. `purge` deletes them. */
export function pruneRuns(ctx: Context, actor: Requester, before: number): Run[] {
  const finished = ctx.store.runs.list().filter((run) => isPrunable(ctx, actor, run, before));
  const runs = finished.map((run) => runView(ctx, run));
  // Written first, so that the newest seq outlives the rows that go.
  audit(ctx, actor, null, 'pruned', { runs: runs.length });
  for (const run of finished) {
    for (const dispatch of ctx.store.dispatches.active(run.id)) abandon(ctx, actor, dispatch, 'pruned');
    markPruned(ctx, actor, run);
  }
  return runs;
}

function* deletions(ctx: Context, strayBefore: number | undefined): Generator<void> {
  const { store, processes, home } = ctx;
  const runIds = store.pruning.marked();
  if (runIds.length > 0) yield* store.pruning.deleteReceipts(runIds);
  for (const id of runIds) {
    for (const worker of store.workers.inRun(id).filter((each) => whereIs(each).is !== 'far')) {
      partWithPane(ctx, worker, 'letGo');
      removeOutput(home, worker);
      yield;
    }
    yield* store.pruning.deleteRun(id);
  }
  for (const { pid, incarnation } of store.assignments.unpinned()) {
    if (!processes.isAlive(pid, incarnation)) store.assignments.remove(incarnation);
    yield;
  }
  if (strayBefore !== undefined) yield* store.pruning.deleteStray(strayBefore);
  yield* store.pruning.shrink();
}

/** Deletes the runs that have been pruned, and what belongs to no run and is older than `strayBefore`. If it is cut short, run it again. */
export function purge(ctx: Context, strayBefore?: number): Promise<void> {
  const { db } = ctx.store;
  return oneAtATime(async () => {
    const steps = deletions(ctx, strayBefore);
    const slice = (): boolean => {
      let isDone = false;
      for (const start = performance.now(); !isDone && performance.now() - start < SLICE_MS; )
        isDone = steps.next().done === true;
      db.forgetCached();
      return isDone;
    };
    while (!(await commit(ctx, slice))) await nextTurn();
    db.truncateSoon();
    removeUnusedEnvironments(ctx);
  });
}

/** Deletes pruned runs and their worktrees in the background, for when no caller waits for the result. */
export function purgeInBackground(ctx: Context): void {
  if (ctx.store.pruning.marked().length === 0) return;
  purge(ctx)
    .then(() => removePrunedWorktrees(ctx))
    .catch((err) => ctx.log.error({ err }, 'pruned runs could not be deleted'));
}
