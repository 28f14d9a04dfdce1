/** The id of a run, a worker or a link; or `any`, for every commit. */
export type Topic = string;

/** Requests that are parked until something changes. */
export class Waiters {
  parked = 0;
  readonly #byTopic = new Map<Topic, Set<() => void>>();

  /** Returns how to stop listening. */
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
