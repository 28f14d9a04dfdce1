import { LONGEST_TIMER_MS } from '../../../protocol/limits.ts';
import type { DispatchRow } from '../../store/dispatches.ts';
import { whereIs } from '../../store/workers.ts';
import { type Context, DAEMON } from '../context.ts';
import { record } from '../ledger/record.ts';
import { commitWithRetry } from '../ledger/transactions.ts';
import { openSubmissionOf } from '../views/submissions.ts';

// After an answer, the time that a parked `ask` gets to collect it before silence is checked. Collecting counts as a call.
const ANSWER_PICKUP_MS = 1000;

/** One timer for all start timeouts and silences. They only raise events: no timer ends a dispatch. */
export class Deadlines {
  readonly #ctx: Context;
  #timer: NodeJS.Timeout | undefined;
  #armedFor = Number.POSITIVE_INFINITY;

  constructor(ctx: Context) {
    this.#ctx = ctx;
    ctx.notices.on('answered', () => this.arm(Date.now() + ANSWER_PICKUP_MS));
    ctx.notices.on('moved', (id) => {
      const dispatch = ctx.store.dispatches.find(id);
      if (dispatch) this.arm(this.#dueAt(dispatch));
    });
  }

  arm(at: number): void {
    if (at >= this.#armedFor) return;
    clearTimeout(this.#timer);
    this.#armedFor = at;
    this.#timer = setTimeout(() => this.#sweep(), Math.min(Math.max(at - Date.now(), 1), LONGEST_TIMER_MS));
  }

  #dueAt(dispatch: DispatchRow): number {
    const { store, heartbeats } = this.#ctx;
    // Only the worker's own host knows whether it has called. No call is expected during a set-up or a check.
    const worker = store.workers.get(dispatch.workerId);
    if (whereIs(worker).is === 'far' || worker.setup !== null || openSubmissionOf(this.#ctx, dispatch))
      return Number.POSITIVE_INFINITY;
    if (dispatch.state === 'starting') return dispatch.changedAt + dispatch.startTimeoutMs;
    if (dispatch.state !== 'ready' || heartbeats.isSilent(dispatch)) return Number.POSITIVE_INFINITY;
    return Math.max(heartbeats.of(dispatch).lastCallAt ?? 0, dispatch.changedAt) + dispatch.silentAfterMs;
  }

  #sweep(): void {
    const { dispatches, questions } = this.#ctx.store;
    this.#armedFor = Number.POSITIVE_INFINITY;
    commitWithRetry(this.#ctx, () => {
      for (const dispatch of dispatches.active()) {
        const dueAt = this.#dueAt(dispatch);
        if (dueAt > Date.now()) this.arm(dueAt);
        else if (questions.at('open', dispatch.id).length === 0) {
          const type = dispatch.state === 'starting' ? 'start_timed_out' : 'fell_silent';
          record(this.#ctx, DAEMON, dispatch.workerId, { type, dispatch: dispatch.id });
        }
      }
    });
  }
}
