import type { Kernel, Relations } from './kernel.ts';

/** The whole process table at one moment. Reading it is slow, so all who need it at that moment share one. */
export class Census {
  readonly #kernel: Kernel;
  readonly #pids = new Set<number>();
  readonly #children = new Map<number, Relations[]>();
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

  childrenOf(pid: number): Relations[] {
    return this.#children.get(pid) ?? [];
  }

  environment(pid: number): Record<string, string> {
    const known = this.#environments.get(pid) ?? this.#kernel.environment(pid);
    this.#environments.set(pid, known);
    return known;
  }
}
