// Who owns a run, and how a caller comes to own one.
import { SaidsoError } from '../../protocol/errors.ts';
import { describeCaller } from '../rules/caller.ts';
import { coordinatorPin } from '../rules/pinning.ts';
import { type Ancestor, programName } from '../rules/process.ts';
import { newId } from '../store/ids.ts';
import type { RunRow } from '../store/runs.ts';
import type { Call } from './call.ts';
import type { Daemon } from './daemon.ts';

export interface OwnerWish {
  pin?: number | undefined;
  transient?: boolean | undefined;
}

/** The id of the dispatch that is still open in the caller's pane, if the caller intrudes on a worker. */
function dispatchIntrudedOn({ caller, store }: Call): string | undefined {
  return caller.intrudes.map(({ id }) => store.dispatches.activeOf(id)?.id).find(Boolean);
}

/** For what concerns the whole home, which is the operator's and no worker's. */
export function refuseWorkers(call: Call, what: string): void {
  const isUnderWorker = call.caller.chain.some(({ incarnation }) => call.store.workers.pinnedTo(incarnation));
  if (!isUnderWorker && !dispatchIntrudedOn(call)) return;
  const message = `Workers cannot ${what}. You are ${describeCaller(call.caller)}.`;
  throw new SaidsoError('consumer_fenced', message, "Run this in a pane that is no worker's.");
}

/** The process that would own a run for this caller. */
export function futureOwner(call: Call, wish: OwnerWish): Ancestor {
  const busy = dispatchIntrudedOn(call);
  if (busy) {
    throw new SaidsoError(
      'consumer_fenced',
      `You are ${describeCaller(call.caller)}. While its dispatch is active you cannot become a coordinator.`,
      `Use another pane, or have the coordinator run: saidso abandon ${busy}`,
    );
  }
  const owner = coordinatorPin(call.caller, wish);
  if (owner instanceof SaidsoError) throw owner;
  return owner;
}

/** Waits of the former owner end at once. */
export function handOver({ store, waiters }: Daemon, runId: string, owner: Ancestor, parentWorkerId: string | null): void {
  store.runs.setOwner(runId, { owner: owner.incarnation, ownerPid: owner.pid, ownerProgram: programName(owner), parentWorkerId });
  store.db.afterCommit(() => waiters.wake(runId));
}

export function createRun(call: Call, name: string, wish: OwnerWish): RunRow {
  const { store, daemon, caller } = call;
  const owner = futureOwner(call, wish);
  const id = newId();
  store.runs.add({ id, name });
  handOver(daemon, id, owner, caller.worker?.id ?? null);
  // The rest of this change is a coordinator's doing.
  Object.assign(call, call.session.identify());
  store.journal.add({ runId: id, action: 'run_created', actor: call.actor, detail: { name, owner: owner.pid } }, false);
  return store.runs.get(id);
}
