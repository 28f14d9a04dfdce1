import pLimit from 'p-limit';

/** A mutex for each key. */
export class Locks {
  readonly #queues = new Map<string, ReturnType<typeof pLimit>>();

  withLock<T>(key: string, work: () => Promise<T>): Promise<T> {
    const queue = this.#queues.get(key) ?? pLimit(1);
    this.#queues.set(key, queue);
    return queue(async () => {
      try {
        return await work();
      } finally {
        if (queue.pendingCount === 0) this.#queues.delete(key);
      }
    });
  }
}
