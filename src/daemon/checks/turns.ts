// Lets only so many checks run at once. They begin in the order in which they came.

interface Waiter {
  limit(): number;
  begin(): void;
}

export class Turns {
  readonly #waiting = new Set<Waiter>();
  #running = 0;

  get isIdle(): boolean {
    return this.#running + this.#waiting.size === 0;
  }

  /** Resolves once fewer than `limit` are running, and rejects if the signal comes first. `end` must follow. */
  take(limit: () => number, signal: AbortSignal): Promise<void> {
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

  end(): void {
    this.#running--;
    this.advance();
  }

  /** Call it too when a limit may have risen. */
  advance(): void {
    for (const waiter of this.#waiting) {
      if (this.#running >= waiter.limit()) return;
      this.#waiting.delete(waiter);
      this.#running++;
      waiter.begin();
    }
  }
}
