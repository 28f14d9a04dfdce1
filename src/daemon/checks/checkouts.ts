// A pool of clean checkouts for each repository, one for each check that may run at once. The default is one, because test suites
// often share ports and databases. Checkouts belong to no worker: the next check reuses one, and all are removed when the runs
// that used them have no work left.

import { join } from 'node:path';
import type { Checkout } from '../../git/checkout.ts';
import { deleteFolders } from '../../git/scratch.ts';
import { newId } from '../../store/ids.ts';
import type { Context } from '../context.ts';
import { commit } from '../ledger/transactions.ts';
import { remainingIn } from '../views/results.ts';
import { folderFor } from '../worktrees/rows.ts';
import type { Check } from './check.ts';
import { CleanCheckout } from './clean-checkout.ts';
import { Semaphore } from './semaphore.ts';

interface Pool {
  semaphore: Semaphore;
  /** Matched by `isConfined`, because what a confined check leaves in a cache must never reach an unconfined check. */
  idle: { checkout: CleanCheckout; isConfined: boolean }[];
  runIds: Set<string>;
}

/**
 * The delay before unused checkouts are removed. A far host hears of a plan's next task only after the previous one has ended.
 */
const LINGER_MS = 2000;

export class Checkouts {
  readonly #ctx: Context;
  /** By the repository's git directory. */
  readonly #pools = new Map<string, Pool>();
  #timer: NodeJS.Timeout | undefined;

  constructor(ctx: Context) {
    this.#ctx = ctx;
    for (const notice of ['settled', 'exited', 'closed', 'released', 'tasks'] as const)
      ctx.notices.on(notice, () => this.#tidySoon());
    ctx.notices.on('tasks', () => {
      for (const { semaphore } of this.#pools.values()) semaphore.advance();
    });
  }

  /** Removes the checkouts that the last daemon left. */
  recover(): void {
    const folders = this.#ctx.store.checkouts.all();
    if (folders.length > 0) this.#ctx.scripts.whenRecovered().then(() => this.#remove(folders));
  }

  /** Runs `work` with a checkout, once the run's `check-jobs` allows. The checkout is cleaned afterwards, while nobody waits. */
  async lend<T>(
    { origin, isConfined }: Pick<Check, 'origin' | 'isConfined'>,
    runId: string,
    signal: AbortSignal,
    work: (checkout: CleanCheckout) => Promise<T>,
  ): Promise<T> {
    const ctx = this.#ctx;
    const pool = this.#pools.get(origin.commonDir) ?? { semaphore: new Semaphore(), idle: [], runIds: new Set() };
    this.#pools.set(origin.commonDir, pool);
    pool.runIds.add(runId);
    await pool.semaphore.acquire(() => ctx.store.runs.settingsOf(runId).checkJobs, signal);
    const at = pool.idle.findLastIndex((each) => each.isConfined === isConfined);
    let checkout = at === -1 ? undefined : pool.idle.splice(at, 1)[0]?.checkout;
    try {
      // A check that the last daemon left running may still hold ports or databases that this check needs.
      await ctx.scripts.whenRecovered();
      checkout ??= await this.#add(origin);
      return await work(checkout);
    } finally {
      Promise.resolve(checkout?.park()).then(() => {
        if (checkout) pool.idle.push({ checkout, isConfined });
        pool.semaphore.release();
        this.#tidySoon();
      });
    }
  }

  /** Removes the checkouts that no run needs any more. */
  async tidy(): Promise<void> {
    const unused = [...this.#pools].filter(
      ([, { semaphore, runIds }]) => semaphore.isIdle && ![...runIds].some((id) => this.#isAtWork(id)),
    );
    for (const [repository] of unused) this.#pools.delete(repository);
    await this.#remove(unused.flatMap(([, { idle }]) => idle.map(({ checkout }) => checkout.folder)));
  }

  async #add(origin: Checkout): Promise<CleanCheckout> {
    const ctx = this.#ctx;
    const folder = join(await folderFor(ctx, origin, 'checkouts'), newId().slice(-8).toLowerCase());
    await commit(ctx, () => ctx.store.checkouts.add(folder));
    return new CleanCheckout(folder);
  }

  /** An idle worker with a worktree may yet be given more to do. */
  #isAtWork(runId: string): boolean {
    return remainingIn(this.#ctx, runId) > 0 || this.#ctx.store.workers.present(runId).some(({ worktree }) => worktree !== null);
  }

  #tidySoon(): void {
    if (this.#pools.size === 0) return;
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.tidy(), LINGER_MS);
  }

  /** If a folder cannot be deleted, its row stays for the next daemon to try again. */
  async #remove(folders: string[]): Promise<void> {
    const ctx = this.#ctx;
    for (const folder of folders)
      await deleteFolders(folder)
        .then(() => commit(ctx, () => ctx.store.checkouts.remove(folder)))
        .catch((err) => ctx.log.warn({ err }, 'a clean checkout could not be removed'));
  }
}
