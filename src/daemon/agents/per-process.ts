import type { Processes } from '../../identity/processes.ts';
import type { Ancestor } from '../../rules/process.ts';

/** A value for each live process. Entries for dead processes are dropped whenever a new one is added. */
export class PerProcess<T> {
  readonly #entries = new Map<string, { pid: number; value: T }>();
  readonly #initial: () => T;

  constructor(initial: () => T) {
    this.#initial = initial;
  }

  of(processes: Processes, { pid, incarnation }: Pick<Ancestor, 'pid' | 'incarnation'>): T {
    const known = this.#entries.get(incarnation);
    if (known) return known.value;
    for (const [other, entry] of this.#entries) if (!processes.isAlive(entry.pid, other)) this.#entries.delete(other);
    const value = this.#initial();
    this.#entries.set(incarnation, { pid, value });
    return value;
  }
}
