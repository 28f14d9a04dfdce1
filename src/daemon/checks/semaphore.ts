// A first-in, first-out semaphore that limits how many checks run at once. Each waiter brings its own limit, which may change.

interface Waiter {
  limit(): number;
  begin(): void;
}

export class Semaphore {
  readonly #waiting = new Set<Waiter>();
  #running = 0;

  get isIdle(): boolean {
    return this.#running + this.#waiting.size === 0;
  }

  /** Resolves once fewer than `limit` are running, and must then be paired with `release`. Rejects if the signal aborts first. */
  acquire(limit: () => number, signal: AbortSignal): Promise<void> {
    return new Promise((resolve, reject) => {
      signal.throwIfAborted();
      const leave = (): void => {
        this.#waiting.delete(waiter);
        reject(signal.reason);
        this.advance();
      };
      const waiter = { limit, begin: () => resolve(signal.removeEventListener('abort', leave)) };
      signal.addEventListener('abort', leave);
      this.#waiting.add(waiter);
      this.advance();
    });
  }

  release(): void {
    this.#running--;
    this.advance();
  }

  /** Admits the waiters that fit. Also call this whenever a limit may have risen. */
  advance(): void {
    for (const waiter of this.#waiting) {
      if (this.#running >= waiter.limit()) return;
      this.#waiting.delete(waiter);
      this.#running++;
      waiter.begin();
    }
  }
}
