import type { Database } from './database.ts';

const MAX_ENTRIES = 10_000;

/**
 * Caches rows that every heartbeat would otherwise query. Code that writes a row must `forget` it. A rollback clears the cache.
 */
export class Cache<Value> {
  readonly #entries = new Map<string, Value>();
  readonly #load: (key: string) => Value;

  constructor(database: Database, load: (key: string) => Value) {
    this.#load = load;
    database.addCache(() => this.clear());
  }

  get(key: string): Value {
    let value = this.#entries.get(key);
    if (value !== undefined) return value;
    value = this.#load(key);
    if (this.#entries.size >= MAX_ENTRIES) this.clear();
    if (value !== undefined) this.#entries.set(key, value);
    return value;
  }

  forget(key: string): void {
    this.#entries.delete(key);
  }

  clear(): void {
    this.#entries.clear();
  }
}
