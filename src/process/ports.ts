// Gives each worker and each check ten ports of its own.

const [FIRST, PER_BLOCK] = [12_000, 10];
/** They end below the ports that Linux gives to outgoing connections. */
const BLOCKS = 2076;

export class Ports {
  readonly #isTaken: (port: number) => boolean;
  readonly #lent = new Set<number>();
  /** Two homes on one machine seldom meet, because each begins somewhere else. */
  #next = Math.floor(Math.random() * BLOCKS);

  /** `isTaken` says whether a live worker has the block that begins at a port. */
  constructor(isTaken: (port: number) => boolean) {
    this.#isTaken = isTaken;
  }

  /**
   * For a worker, which keeps the ports that it `had` if it can. Blocks are given in turn, so none is given again before its
   * worker is stored. Undefined if none is free.
   */
  take(had?: number): number | undefined {
    const isFree = (port: number): boolean => !this.#lent.has(port) && !this.#isTaken(port);
    if (had !== undefined && isFree(had)) return had;
    for (let tried = 0; tried < BLOCKS; tried++) {
      const port = FIRST + PER_BLOCK * (this.#next++ % BLOCKS);
      if (isFree(port)) return port;
    }
    return undefined;
  }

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
