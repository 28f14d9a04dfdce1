import type { Kernel, ProcessHandle } from './kernel.ts';

/** Reference-counts process handles, so that a thousand callers under one shell cost one descriptor for that shell. */
export class Processes {
  readonly kernel: Kernel;
  readonly #referenceCounts = new Map<ProcessHandle, number>();
  readonly #byPid = new Map<number, ProcessHandle>();

  constructor(kernel: Kernel) {
    this.kernel = kernel;
  }

  /** Returns a handle that the caller must `release`, or null if there is no such process. */
  hold(pid: number): ProcessHandle | null {
    const known = this.#byPid.get(pid);
    if (known && !known.hasExited()) return this.share(known);
    const life = this.kernel.open(pid);
    return life && this.share(life);
  }

  /** Adds a reference. Use the returned handle: `life` is closed if its incarnation already has a handle. */
  share(life: ProcessHandle): ProcessHandle {
    const known = this.#byPid.get(life.pid);
    const kept = known?.incarnation === life.incarnation && !this.#referenceCounts.has(life) && !known.hasExited() ? known : life;
    if (kept !== life) life.close();
    else if (!this.#referenceCounts.has(life)) this.#byPid.set(life.pid, life);
    this.#referenceCounts.set(kept, (this.#referenceCounts.get(kept) ?? 0) + 1);
    return kept;
  }

  release(life: ProcessHandle): void {
    const remaining = (this.#referenceCounts.get(life) as number) - 1;
    if (remaining > 0) {
      this.#referenceCounts.set(life, remaining);
      return;
    }
    this.#referenceCounts.delete(life);
    if (this.#byPid.get(life.pid) === life) this.#byPid.delete(life.pid);
    life.close();
  }

  /** Like `hold`, but returns null if the pid belongs to another incarnation. */
  holdExactly(pid: number, incarnation: string): ProcessHandle | null {
    const life = this.hold(pid);
    if (!life || life.incarnation === incarnation) return life;
    this.release(life);
    return null;
  }

  isAlive(pid: number, incarnation: string): boolean {
    const life = this.holdExactly(pid, incarnation);
    if (life) this.release(life);
    return life !== null;
  }
}
