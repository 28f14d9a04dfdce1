// Ends all the work of a run that has reached a limit, or whose coordinating worker has been stopped or closed. Both conditions
// are read from the store, so a crash only delays the ending.

import { LONGEST_WAIT_MS } from '../../process/awake.ts';
import { type Context, DAEMON } from '../context.ts';
import { cancelRunsOf, raiseInRun, updateRunClock } from '../ledger/runs.ts';
import { CAUSE_OF_LIMIT } from '../ledger/tasks.ts';
import { commitWithRetry } from '../ledger/transactions.ts';
import { budgetOf, isEnding, limitReachedBy, timeLeftIn } from '../views/spending.ts';
import { openSubmissionOf } from '../views/submissions.ts';
import { limitReasons } from '../wording/limits.ts';
import { askToClose } from '../workers/closing.ts';
import type { Cancellation } from './steering.ts';
import { cancelPending, cancelTask } from './steering.ts';

/**
 * Work that has succeeded still lands, and a report that was made in time still gets its verdict. Returns whether any task was
 * cancelled.
 */
function cancelWork(ctx: Context, runId: string, why: Cancellation): boolean {
  const { tasks, dispatches } = ctx.store;
  const pending = cancelPending(ctx, DAEMON, runId, why);
  const running = dispatches
    .active(runId)
    .filter(({ state, limitMet }) => state !== 'exited' && (state !== 'stopping' || limitMet));
  const unreported = running.filter((dispatch) => !openSubmissionOf(ctx, dispatch));
  for (const { taskId } of unreported) cancelTask(ctx, DAEMON, tasks.get(taskId), undefined, why);
  // A worker that has exited may have left its own runs working.
  for (const { id } of ctx.store.workers.subCoordinatorsIn(runId)) cancelRunsOf(ctx, id);
  return pending.length + unreported.length > 0;
}

function endIfDue(ctx: Context, runId: string): void {
  const { runs, workers } = ctx.store;
  const run = runs.find(runId);
  if (run?.cancellation === 'due') {
    const reason = limitReasons.coordinatorEnded(workers.find(run.parentWorkerId ?? '')?.name ?? '');
    cancelWork(ctx, runId, { cause: 'cancelled', reason });
    // Adopted workers are not closed. They stay pinned, which spares them when the surrounding process tree is killed.
    for (const worker of workers.present(runId).filter(({ launched }) => launched))
      askToClose(ctx, DAEMON, worker, { force: true, reason });
    runs.update(runId, { cancellation: 'done' });
  }
  const limit = run && limitReachedBy(ctx, run);
  if (!limit) return;
  const reason = limitReasons.ofRun(limit, budgetOf(ctx, run));
  if (cancelWork(ctx, runId, { cause: CAUSE_OF_LIMIT[limit], reason }))
    raiseInRun(ctx, runId, 'limit_reached', { limit, reason });
}

export class RunEndings {
  readonly #ctx: Context;
  readonly #timers = new Map<string, NodeJS.Timeout>();

  constructor(ctx: Context) {
    this.#ctx = ctx;
  }

  begin(): void {
    const ctx = this.#ctx;
    const { tasks, dispatches, runs } = ctx.store;
    for (const notice of ['spent', 'tasks'] as const) ctx.notices.on(notice, (runId: string) => this.#schedule(runId));
    ctx.notices.on('judged', ({ runId }) => this.#schedule(runId));
    // A run that was stored before release 0.3 has no clock yet.
    for (const runId of new Set([...tasks.runsWithTasksLeft(), ...dispatches.active().map((dispatch) => dispatch.runId)]))
      commitWithRetry(ctx, () => runs.find(runId) && updateRunClock(ctx, runId));
    for (const { id } of runs.atWork()) this.#schedule(id);
  }

  /** Schedules the run's ending, or a check at its time limit. Replacing the timer merges the many notices of one commit. */
  #schedule(runId: string): void {
    const ctx = this.#ctx;
    clearTimeout(this.#timers.get(runId));
    this.#timers.delete(runId);
    const run = ctx.store.runs.find(runId);
    if (!run) return;
    const leftMs = run.workingSince === null ? undefined : timeLeftIn(ctx, run);
    if (isEnding(ctx, runId))
      this.#timers.set(
        runId,
        setTimeout(() => commitWithRetry(ctx, () => endIfDue(ctx, runId))),
      );
    else if (leftMs !== undefined)
      this.#timers.set(
        runId,
        setTimeout(() => this.#schedule(runId), Math.min(leftMs, LONGEST_WAIT_MS)),
      );
  }
}
