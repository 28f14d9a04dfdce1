import { ExitWatcher } from '../../identity/exits.ts';
import type { WorkerRow } from '../../store/workers.ts';
import type { Undelivered } from '../access/undelivered.ts';
import { type Context, DAEMON } from '../context.ts';
import { record } from '../ledger/record.ts';
import { commitWithRetry } from '../ledger/transactions.ts';
import { settleTicket } from './launching.ts';
import type { Stops } from './stopping.ts';

/** Watches the pinned process of each worker on this host, and records its exit. */
export class Exits {
  readonly #watcher: ExitWatcher;
  /** The incarnation that is watched, by worker. */
  readonly #watched = new Map<string, string>();

  constructor(ctx: Context, stops: Stops, undelivered: Undelivered) {
    const { store, notices } = ctx;
    this.#watcher = new ExitWatcher(ctx.processes, (incarnation) => {
      commitWithRetry(ctx, () => {
        const worker = store.workers.pinnedTo(incarnation);
        if (worker?.presence !== 'present') return;
        stops.recordOverdue(worker.id);
        record(ctx, DAEMON, worker.id, { type: 'exited' });
      });
      // A report that the worker could not deliver is shown beside its exit.
      undelivered.collectNotes();
    });
    for (const change of ['pinned', 'released', 'exited'] as const)
      notices.on(change, ({ id }: WorkerRow) => this.follow(store.workers.get(id)));
    notices.on('exited', ({ id }) => settleTicket(ctx, id));
  }

  /** Watches the process that the worker has now, in place of any other. */
  follow({ id, pid, incarnation, presence }: WorkerRow): void {
    const before = this.#watched.get(id);
    const now = presence === 'present' ? incarnation : null;
    if (before && before !== now) this.#watcher.unwatch(before);
    if (pid === null || now === null) this.#watched.delete(id);
    else {
      this.#watched.set(id, now);
      this.#watcher.watch(pid, now);
    }
  }
}
