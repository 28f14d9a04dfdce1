import { Tickets } from '../../process/tickets.ts';
import type { Context } from '../context.ts';
import type { Deadlines } from '../dispatches/deadlines.ts';
import { removeUnusedEnvironments } from '../ledger/environments.ts';
import type { Services } from '../rpc/services.ts';
import type { Scheduler } from '../tasks/scheduler.ts';
import type { Judge } from '../verify/judge.ts';
import type { ScriptRunner } from '../verify/scripts.ts';
import type { Setups } from '../verify/setups.ts';
import type { Closer } from '../workers/closing.ts';
import { awaitExitRecord, type Exits } from '../workers/exits.ts';
import { settleTicket } from '../workers/launching.ts';
import { purgeInBackground } from '../workers/pruning.ts';
import { recoverWorktrees } from '../worktrees/making.ts';
import { tryOrLog } from './effects.ts';

/** The parts that follow the ledger by themselves, and must catch up with it at a start. */
interface Followers {
  scheduler: Scheduler;
  exits: Exits;
  deadlines: Deadlines;
  closer: Closer;
  scripts: ScriptRunner;
  judge: Judge;
  setups: Setups;
}

/** Checks all that was stored against the world as it is now, and finishes what the last daemon left half done. */
export async function recover(
  ctx: Context,
  { undelivered, stops, links, transcripts }: Services,
  { scheduler, exits, deadlines, closer, scripts, judge, setups }: Followers,
): Promise<void> {
  const { workers, dispatches, remotes } = ctx.store;
  undelivered.collectNotes();
  scripts.recover();
  recoverWorktrees(ctx);
  tryOrLog(ctx, 'clearing saved environments', () => removeUnusedEnvironments(ctx));
  const present = workers.present();
  for (const worker of present) exits.follow(worker);
  // Before anybody is served, so that no dead worker is shown as alive. On a full disk they are recorded later.
  await Promise.allSettled(present.map((worker) => awaitExitRecord(ctx, worker)));
  for (const { id } of dispatches.active()) stops.giveUp(id);
  closer.resume();
  for (const workerId of new Tickets(ctx.home.tickets).outstanding()) settleTicket(ctx, workerId);
  judge.resume();
  for (const worker of workers.present()) {
    setups.follow(worker);
    transcripts.follow(worker.id);
  }
  deadlines.arm(Date.now());
  for (const link of remotes.links()) links.open(link);
  scheduler.begin();
  purgeInBackground(ctx);
}
