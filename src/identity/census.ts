import type { Kernel, ProcessEntry } from './kernel.ts';

/** A snapshot of the process table. Reading the table is slow, so concurrent users share one snapshot. */
export class Census {
  readonly #kernel: Kernel;
  readonly #pids = new Set<number>();
  readonly #children = new Map<number, ProcessEntry[]>();
  readonly #environments = new Map<number, Record<string, string>>();

  constructor(kernel: Kernel) {
    this.#kernel = kernel;
    for (const process of kernel.processes()) {
      const siblings = this.childrenOf(process.parent);
      siblings.push(process);
      this.#children.set(process.parent, siblings);
      this.#pids.add(process.pid);
    }
  }

  has(pid: number): boolean {
    return this.#pids.has(pid);
  }

  childrenOf(pid: number): ProcessEntry[] {
    return this.#children.get(pid) ?? [];
  }

  environment(pid: number): Record<string, string> {
    const known = this.#environments.get(pid) ?? this.#kernel.environment(pid);
    this.#environments.set(pid, known);
    return known;
  }
}
