// Removes finished runs. One change takes them out of sight, and then many short ones delete them and shrink the file.

import { rmSync } from 'node:fs';
import { setImmediate as nextTurn } from 'node:timers/promises';
import pLimit from 'p-limit';
import type { Run } from '../../../protocol/objects.ts';
import type { RunRow } from '../../store/runs.ts';
import type { Context, Requester } from '../context.ts';
import { audit } from '../ledger/runs.ts';
import { publish } from '../ledger/subscribers.ts';
import { commit } from '../ledger/transactions.ts';
import { isOwnerAlive, runView } from '../ledger/views.ts';

/** How long one change may hold up other callers, before its commit. */
const SLICE_MS = 4;

const oneAtATime = pLimit(1);

function isPrunable(ctx: Context, { caller }: Requester, run: RunRow, before: number): boolean {
  const { dispatches, workers, journal } = ctx.store;
  if (dispatches.active(run.id).length > 0 || workers.present(run.id).length > 0) return false;
  if (Math.max(run.createdAt, journal.lastActivityAt(run.id)) > before) return false;
  // A live coordinator prunes its own runs, once it has read their events.
  return !isOwnerAlive(ctx, run) || (caller.runs.includes(run.id) && run.cursor >= journal.lastEventSeq(run.id));
}

/** Returns the runs as they were. `purge` deletes them. */
export function pruneRuns(ctx: Context, actor: Requester, before: number): Run[] {
  const finished = ctx.store.runs.list().filter((run) => isPrunable(ctx, actor, run, before));
  const runs = finished.map((run) => runView(ctx, run));
  // Written first, so that the newest seq outlives the rows that go.
  audit(ctx, actor, null, 'pruned', { runs: runs.length });
  for (const { id } of finished) {
    ctx.store.pruning.mark(id);
    publish(ctx, 'news', id);
  }
  return runs;
}

function* deletions({ store, processes }: Context, strayBefore: number | undefined): Generator<void> {
  const runIds = store.pruning.marked();
  if (runIds.length > 0) yield* store.pruning.deleteReceipts(runIds);
  for (const id of runIds) {
    for (const file of store.workers.logFiles(id)) {
      rmSync(file, { force: true });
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
  });
}
