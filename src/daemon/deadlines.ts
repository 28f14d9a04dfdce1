import { LONGEST_TIMER_MS } from '../../protocol/limits.ts';
import type { DispatchRow } from '../store/dispatches.ts';
import { insist } from './background.ts';
import type { Daemon } from './daemon.ts';
import { record } from './ledger/record.ts';

/** One timer for all start timeouts and silences. They only raise events: no timer ends a dispatch. */
export class Deadlines {
  readonly #daemon: Daemon;
  #timer: NodeJS.Timeout | undefined;
  #armedFor = Number.POSITIVE_INFINITY;

  constructor(daemon: Daemon) {
    this.#daemon = daemon;
  }

  watch(dispatch: DispatchRow): void {
    this.arm(this.#dueAt(dispatch));
  }

  arm(at: number): void {
    if (at >= this.#armedFor) return;
    clearTimeout(this.#timer);
    this.#armedFor = at;
    this.#timer = setTimeout(() => this.#sweep(), Math.min(Math.max(at - Date.now(), 1), LONGEST_TIMER_MS));
  }

  #dueAt(dispatch: DispatchRow): number {
    const { store, signs } = this.#daemon;
    // Only the worker's own host knows whether it has called.
    if (store.workers.get(dispatch.workerId).host !== null) return Number.POSITIVE_INFINITY;
    if (dispatch.state === 'starting') return dispatch.createdAt + dispatch.startTimeoutMs;
    if (dispatch.state !== 'ready' || signs.isSilent(dispatch)) return Number.POSITIVE_INFINITY;
    return Math.max(signs.of(dispatch).lastCallAt ?? 0, dispatch.changedAt) + dispatch.silentAfterMs;
  }

  #sweep(): void {
    const { dispatches, questions } = this.#daemon.store;
    this.#armedFor = Number.POSITIVE_INFINITY;
    insist(this.#daemon, () => {
      for (const dispatch of dispatches.active()) {
        const dueAt = this.#dueAt(dispatch);
        if (dueAt > Date.now()) this.arm(dueAt);
        else if (questions.openOf(dispatch.id).length === 0) {
          const type = dispatch.state === 'starting' ? 'start_timed_out' : 'fell_silent';
          record(this.#daemon, dispatch.workerId, { type, dispatch: dispatch.id }, null);
        }
      }
    });
  }
}
