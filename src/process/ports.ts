// Gives each worker and each check ten ports of its own.

const [FIRST, PER_BLOCK] = [12_000, 10];
/** The last block ends below Linux's ephemeral port range. */
const BLOCKS = 2076;

export class Ports {
  readonly #isTaken: (port: number) => boolean;
  readonly #lent = new Set<number>();
  /** Starts at a random block, so that two homes on one machine seldom collide. */
  #next = Math.floor(Math.random() * BLOCKS);

  /** `isTaken` says whether a live worker has the block that begins at a port. */
  constructor(isTaken: (port: number) => boolean) {
    this.#isTaken = isTaken;
  }

  /**
   * Returns the first port of a free block, or undefined if none is free. A restarted worker keeps its `previous` block if
   * possible. Blocks are handed out round-robin, so a block is not reused before its worker has been stored.
   */
  take(previous?: number): number | undefined {
    const isFree = (port: number): boolean => !this.#lent.has(port) && !this.#isTaken(port);
    if (previous !== undefined && isFree(previous)) return previous;
    for (let tried = 0; tried < BLOCKS; tried++) {
      const port = FIRST + PER_BLOCK * (this.#next++ % BLOCKS);
      if (isFree(port)) return port;
    }
    return undefined;
  }

  /** Reserves a block while `work` runs. */
  async lend<T>(work: (port: number | undefined) => Promise<T>): Promise<T> {
    const port = this.take();
    if (port !== undefined) this.#lent.add(port);
    try {
      return await work(port);
    } finally {
      this.#lent.delete(port as number);
    }
  }
}
