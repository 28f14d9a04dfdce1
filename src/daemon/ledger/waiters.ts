import type { Context, Topic, Waiters } from '../context.ts';
import { commit, type Transact } from './transactions.ts';

/** The listeners that are parked until a topic is woken. */
export class ParkedWaiters implements Waiters {
  parked = 0;
  readonly #byTopic = new Map<Topic, Set<() => void>>();

  /** Returns a function that stops listening. */
  listen(topics: readonly Topic[], listener: () => void): () => void {
    for (const topic of topics) this.#byTopic.set(topic, (this.#byTopic.get(topic) ?? new Set()).add(listener));
    this.parked++;
    return () => {
      this.parked--;
      for (const topic of topics) {
        const listeners = this.#byTopic.get(topic);
        listeners?.delete(listener);
        if (listeners?.size === 0) this.#byTopic.delete(topic);
      }
    };
  }

  wake(topic: Topic): void {
    const listeners = this.#byTopic.get(topic);
    if (listeners) for (const listener of listeners) listener();
  }
}

/** Returns a value to end the wait, or undefined to keep waiting. Must return a value when `isLast`. */
type Poll<T> = (isLast: boolean) => T | undefined;

/** Ends a wait early. */
export interface Interruption {
  /** Throws if the wait is to end. */
  check(): void;
  /** Returns a function that stops listening. */
  listen(listener: () => void): () => void;
}

interface Wait {
  topics: Topic[];
  timeoutMs: number | undefined;
  transact?: Transact;
  interruption?: Interruption;
}

/** Calls `poll` in a transaction at once, and again whenever one of the topics is woken, until it returns a value. */
export async function waitUntil<T>(ctx: Context, { topics, timeoutMs, transact, interruption }: Wait, poll: Poll<T>): Promise<T> {
  let isLast = timeoutMs === 0;
  let wake = (): void => {};
  const expire = (): void => {
    isLast = true;
    wake();
  };
  const timer = timeoutMs ? setTimeout(expire, timeoutMs) : undefined;
  const listeners = [ctx.waiters.listen(topics, () => wake()), interruption?.listen(() => wake())];
  try {
    for (;;) {
      // Created before the poll, so that a wake-up during its commit is not missed.
      const woken = new Promise<void>((resolve) => {
        wake = resolve;
      });
      const body = (): T | undefined => poll(isLast);
      const value = await (transact ? transact(body) : commit(ctx, body));
      if (value !== undefined) return value;
      interruption?.check();
      await woken;
      interruption?.check();
    }
  } finally {
    clearTimeout(timer);
    for (const stopListening of listeners) stopListening?.();
  }
}
