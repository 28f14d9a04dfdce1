import { Tickets } from '../../panes/tickets.ts';
import type { Context } from '../context.ts';
import type { Deadlines } from '../dispatches/deadlines.ts';
import type { Services } from '../rpc/services.ts';
import type { Exits } from '../workers/exits.ts';
import { settleTicket } from '../workers/launching.ts';
import { purge } from '../workers/pruning.ts';

/** The parts that follow the ledger by themselves, and must catch up with it at a start. */
interface Followers {
  exits: Exits;
  deadlines: Deadlines;
}

/** Checks all that was stored against the world as it is now, and finishes what the last daemon left half done. */
export function recover(ctx: Context, { undelivered, stops, links }: Services, { exits, deadlines }: Followers): void {
  const { workers, dispatches, remotes, pruning } = ctx.store;
  undelivered.collectNotes();
  for (const worker of workers.present()) exits.follow(worker);
  for (const { id } of dispatches.active()) stops.giveUp(id);
  for (const workerId of new Tickets(ctx.home.tickets).outstanding()) settleTicket(ctx, workerId);
  deadlines.arm(Date.now());
  for (const link of remotes.links()) links.open(link);
  if (pruning.marked().length > 0) purge(ctx).catch((err) => ctx.log.error({ err }, 'pruned runs could not be deleted'));
}
