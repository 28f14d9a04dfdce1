import type { Kernel, Life } from './kernel.ts';

/** Shares one hold on a process among all who need it, so that a thousand callers under one shell cost one descriptor. */
export class Processes {
  readonly kernel: Kernel;
  readonly #holders = new Map<Life, number>();
  readonly #byPid = new Map<number, Life>();

  constructor(kernel: Kernel) {
    this.kernel = kernel;
  }

  hold(pid: number): Life | null {
    const known = this.#byPid.get(pid);
    if (known && !known.hasExited()) return this.share(known);
    const life = this.kernel.open(pid);
    return life && this.share(life);
  }

  /** Adds a hold. A newly opened life is closed if its incarnation is held already, so use the one that is returned. */
  share(life: Life): Life {
    const known = this.#byPid.get(life.pid);
    const kept = known?.incarnation === life.incarnation && !this.#holders.has(life) && !known.hasExited() ? known : life;
    if (kept !== life) life.close();
    else if (!this.#holders.has(life)) this.#byPid.set(life.pid, life);
    this.#holders.set(kept, (this.#holders.get(kept) ?? 0) + 1);
    return kept;
  }

  release(life: Life): void {
    const remaining = (this.#holders.get(life) as number) - 1;
    if (remaining > 0) {
      this.#holders.set(life, remaining);
      return;
    }
    this.#holders.delete(life);
    if (this.#byPid.get(life.pid) === life) this.#byPid.delete(life.pid);
    life.close();
  }

  /** Holds a stored pin, or returns null if that incarnation is gone. */
  holdExactly(pid: number, incarnation: string): Life | null {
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
