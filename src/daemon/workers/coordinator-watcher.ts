import type { Run } from '../../../protocol/objects.ts';
import { ExitWatcher } from '../../identity/exits.ts';
import type { Context } from '../context.ts';

/** Watches coordinators and counts their exits. An exit changes what `status` shows, though nothing is written. */
export class CoordinatorWatcher {
  deaths = 0;
  readonly #ctx: Context;
  readonly #watcher: ExitWatcher;

  constructor(ctx: Context) {
    this.#ctx = ctx;
    this.#watcher = new ExitWatcher(ctx.processes, () => {
      this.deaths++;
      ctx.waiters.wake('any');
    });
  }

  /** Watches the live coordinators of runs that `status` has shown. */
  follow(runs: Run[]): void {
    for (const { id, owner } of runs)
      if (owner?.alive) this.#watcher.watch(owner.pid, this.#ctx.store.runs.get(id).owner as string);
  }
}
