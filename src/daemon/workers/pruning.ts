// Removes finished runs. One transaction hides them, and then many short transactions delete their rows and shrink the database.

import { setImmediate as nextTurn } from 'node:timers/promises';
import pLimit from 'p-limit';
import { saidso } from '../../../protocol/commands.ts';
import type { Result } from '../../../protocol/methods.ts';
import type { Run } from '../../../protocol/objects.ts';
import type { DispatchRow } from '../../store/dispatches.ts';
import type { RunRow } from '../../store/runs.ts';
import { type WorkerRow, whereIs } from '../../store/workers.ts';
import { cursorOf } from '../access/operators.ts';
import { nameOrIdOf, openWorkIn } from '../access/other-runs.ts';
import type { Actor, Context, Requester } from '../context.ts';
import { removeUnusedEnvironments } from '../ledger/environments.ts';
import { enqueue } from '../ledger/outbox.ts';
import { publish } from '../ledger/publish.ts';
import { audit } from '../ledger/runs.ts';
import { commit } from '../ledger/transactions.ts';
import { isOwnerAlive, iso, liveOperators, runView } from '../views/rows.ts';
import { keptReasons, runErrors } from '../wording/runs.ts';
import { removePrunedWorktrees } from '../worktrees/removing.ts';
import { isFinished } from './closing.ts';
import { releasePane } from './dead-panes.ts';
import { abandon } from './ending.ts';
import { removeOutput } from './output.ts';

/** How long one transaction may block other callers, not counting its commit. */
const SLICE_MS = 4;

const oneAtATime = pLimit(1);

const LISTED_KEPT_RUNS = 20;

function hasUnfinishedWork({ store }: Context, runId: string): boolean {
  // A failed planned task keeps its exited dispatch open only for a retry or `accept`, so that is not unfinished work.
  const isOver = ({ state, workerId }: DispatchRow): boolean => state === 'exited' && store.workers.get(workerId).taskId !== null;
  const tasks = store.tasks.countUnfinished(runId) + store.tasks.countBetweenAttempts(runId);
  const landings = store.landings.countAtWork(runId) + store.landings.inRun(runId, 'blocked').length;
  return tasks + landings > 0 || !store.dispatches.active(runId).every(isOver);
}

function openWorkers({ store }: Context, runId: string): WorkerRow[] {
  return store.workers.inRun(runId).filter(({ presence, closure }) => presence === 'present' || closure === 'closing');
}

export function isRunIdle(ctx: Context, runId: string): boolean {
  return !hasUnfinishedWork(ctx, runId) && openWorkers(ctx, runId).length === 0;
}

function hasLiveOwnerOrOperator(ctx: Context, run: RunRow): boolean {
  return isOwnerAlive(ctx, run) || liveOperators(ctx, run.id).length > 0;
}

/** Why the caller cannot prune the run, or undefined if it can. `open` lists the workers that would stay open. */
function whyKept(ctx: Context, actor: Requester, run: RunRow, open: WorkerRow[]): string | undefined {
  if (hasUnfinishedWork(ctx, run.id))
    return keptReasons.unfinished(openWorkIn(ctx, run.id).join(', ') || 'a worker is being stopped');
  if (hasLiveOwnerOrOperator(ctx, run) && !actor.caller.runs.includes(run.id)) return keptReasons.attended(runView(ctx, run));
  return open.length > 0 ? keptReasons.openWorkers(open.map(({ name }) => name)) : undefined;
}

/**
 * Pruning by age also keeps recent runs, and runs with unread events. The live coordinator's cursor decides what is unread, or
 * else the cursor of the operator who prunes.
 */
function whyKeptByAge(ctx: Context, actor: Requester, run: RunRow, before: number): string | undefined {
  const { journal } = ctx.store;
  const obstacle = whyKept(ctx, actor, run, openWorkers(ctx, run.id));
  if (obstacle) return obstacle;
  const activeAt = Math.max(run.createdAt, journal.lastActivityAt(run.id));
  if (activeAt > before) return keptReasons.recent(iso(activeAt));
  const cursor = isOwnerAlive(ctx, run) ? run.cursor : cursorOf(ctx, actor, run.id);
  return hasLiveOwnerOrOperator(ctx, run) && cursor < journal.lastEventSeq(run.id)
    ? keptReasons.unread(ctx.home, nameOrIdOf(ctx, run))
    : undefined;
}

/** Refuses a run that cannot be pruned. Returns the finished workers that are still open, which must be closed first. */
export function requirePrunable(ctx: Context, actor: Requester, run: RunRow, { mayClose }: { mayClose: boolean }): WorkerRow[] {
  const open = openWorkers(ctx, run.id);
  const finished = open.filter((worker) => mayClose && (worker.closure === 'closing' || isFinished(ctx, worker)));
  const staying = open.filter((worker) => !finished.includes(worker));
  const reason = whyKept(ctx, actor, run, staying);
  if (reason) throw runErrors.kept(run, reason, saidso('status', '--run', nameOrIdOf(ctx, run)));
  return finished;
}

/** Hides a run, and tells each far host that had workers of the run to do the same. */
export function markPruned(ctx: Context, actor: Actor, { id, name }: Pick<RunRow, 'id' | 'name'>): void {
  const { workers, pruning } = ctx.store;
  const far = workers.inRun(id).filter((worker) => whereIs(worker).is === 'far');
  for (const [linkId, workerId] of new Map(far.map((worker) => [worker.remoteId as string, worker.id]))) {
    enqueue(ctx, actor, linkId, workerId, { type: 'pruned', run: { id, name } });
  }
  pruning.mark(id);
  publish(ctx, 'news', id);
}

/** Hides the runs, and returns their views from before that. `purge` deletes the rows. */
export function pruneRuns(ctx: Context, actor: Requester, finished: RunRow[]): Run[] {
  const runs = finished.map((run) => runView(ctx, run));
  // Written first, so that the row with the highest seq is not among the rows to be deleted.
  audit(ctx, actor, null, 'pruned', { runs: runs.length });
  for (const run of finished) {
    for (const dispatch of ctx.store.dispatches.active(run.id)) abandon(ctx, actor, dispatch, 'pruned');
    markPruned(ctx, actor, run);
  }
  return runs;
}

export function pruneOldRuns(ctx: Context, actor: Requester, before: number): Pick<Result<'prune'>, 'runs' | 'kept'> {
  const all = ctx.store.runs.list().map((run) => ({ run, reason: whyKeptByAge(ctx, actor, run, before) }));
  const kept = all.flatMap(({ run, reason }) => (reason ? { run, reason } : []));
  const finished = all.flatMap(({ run, reason }) => (reason ? [] : run));
  return {
    kept: kept.slice(-LISTED_KEPT_RUNS).map(({ run, reason }) => ({ run: runView(ctx, run), reason })),
    runs: pruneRuns(ctx, actor, finished),
  };
}

function* deletions(ctx: Context, runlessBefore: number | undefined): Generator<void> {
  const { store, processes, home } = ctx;
  const runIds = store.pruning.marked();
  if (runIds.length > 0) yield* store.pruning.deleteReceipts(runIds);
  for (const id of runIds) {
    for (const worker of store.workers.inRun(id).filter((each) => whereIs(each).is !== 'far')) {
      releasePane(ctx, worker, 'stopKeepingOpen');
      removeOutput(home, worker);
      yield;
    }
    yield* store.pruning.deleteRun(id);
  }
  for (const { pid, incarnation } of store.assignments.unpinned()) {
    if (!processes.isAlive(pid, incarnation)) store.assignments.remove(incarnation);
    yield;
  }
  if (runlessBefore !== undefined) yield* store.pruning.deleteRunless(runlessBefore);
  yield* store.pruning.shrink();
}

/** Deletes pruned runs, and rows from before `runlessBefore` that belong to no run. Safe to run again after an interruption. */
export function purge(ctx: Context, runlessBefore?: number): Promise<void> {
  const { db } = ctx.store;
  return oneAtATime(async () => {
    const steps = deletions(ctx, runlessBefore);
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
