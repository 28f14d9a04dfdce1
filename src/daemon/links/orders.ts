// The far host's side: a home commands only the workers that it placed here.

import { resolve } from 'node:path';
import type { Order } from '../../../protocol/changes.ts';
import { SaidsoError } from '../../../protocol/errors.ts';
import type { Actor } from '../../../protocol/objects.ts';
import type { Placement } from '../../../protocol/placement.ts';
import type { DownItem } from '../../../protocol/relay.ts';
import { expandTilde } from '../../home/paths.ts';
import { newId } from '../../store/ids.ts';
import type { Store } from '../../store/store.ts';
import type { WorkerRow } from '../../store/workers.ts';
import { askerOf } from '../asker.ts';
import type { Call } from '../call.ts';
import { record } from '../ledger/record.ts';
import { pinWorker } from '../pinning.ts';
import { obtainProcess, settleTicket } from '../placing.ts';
import { enqueue } from './outbox.ts';

type Place = Extract<DownItem['change'], { type: 'place' }>;

/** These say nothing about the order itself, so the home sends it again. */
const PASSING = ['cancelled', 'storage_failed', 'link_down'];

/** A worker here starts in the surroundings of the relay, and in the background unless it is given a session. */
export function onThisHost(call: Call, placement: Placement): Placement {
  if (!('launch' in placement)) return placement;
  const { env, cwd } = askerOf(call, call.daemon.homes.surroundings.get(call.session));
  const { launch } = placement;
  const wanted = expandTilde(launch.cwd ?? '.', env);
  return { launch: { ...launch, env, cwd: resolve(cwd, wanted), background: launch.background || !launch.tmuxSession } };
}

function mirrorOf({ runs }: Store, peerId: string, run: Place['run']): string {
  const known = runs.ofHome(peerId, run.id);
  if (known) return known.id;
  const id = newId();
  runs.add({ id, name: run.name, peerId, homeRunId: run.id });
  return id;
}

function isWithinItsRights({ dispatches, questions, messages }: Store, worker: WorkerRow, change: Order): boolean {
  if (change.type === 'dispatched') return !dispatches.find(change.dispatch);
  if (change.type === 'told') return !messages.find(change.message);
  if (change.type === 'answered' && questions.find(change.question)?.dispatchId !== change.dispatch) return false;
  return !('dispatch' in change) || dispatches.find(change.dispatch)?.workerId === worker.id;
}

export function obey({ daemon, store }: Call, peerId: string, workerId: string, change: Order, actor: Actor | null): void {
  const worker = store.workers.find(workerId);
  if (worker?.peerId !== peerId || !isWithinItsRights(store, worker, change)) return;
  const active = store.dispatches.activeOf(workerId);
  // A stop that crossed the news of an exit ended the dispatch at home, and not here.
  const hasEndedAtHome =
    change.type === 'dispatched' || change.type === 'released' || (change.type === 'stop_asked' && active?.state === 'exited');
  if (active && hasEndedAtHome)
    record(daemon, workerId, { type: 'ended', dispatch: active.id, reason: "ended at the run's home", report: null }, actor);
  record(daemon, workerId, change, actor);
}

async function place(
  call: Call,
  peerId: string,
  id: string,
  change: Place,
  once: (body: () => void) => Promise<void>,
): Promise<void> {
  const { daemon, store } = call;
  try {
    const known = store.workers.find(id);
    if (known && known.peerId !== peerId)
      throw new SaidsoError('conflict', 'That worker belongs to another home.', 'Start another.');
    const found = await obtainProcess(call, onThisHost(call, change.placement), { id, name: change.name });
    await once(() => {
      const runId = mirrorOf(store, peerId, change.run);
      for (const name of change.siblings) store.workers.addDistantName(name, runId);
      pinWorker(call, store.workers.find(id) ?? store.workers.add({ id, runId, name: change.name, peerId, host: null }), found);
      if (change.firstTask) obey(call, peerId, id, change.firstTask, null);
    });
  } catch (error) {
    if (!(error instanceof SaidsoError) || PASSING.includes(error.code)) throw error;
    await once(() => enqueue(daemon, peerId, id, { type: 'placement_failed', error: error.toJSON() }, null));
  } finally {
    settleTicket(daemon, id);
  }
}

/** Applies one item, unless it has been applied before. Its effect and its seq are stored together. */
export async function takeOrder(call: Call, peerId: string, { seq, worker, change, actor }: DownItem): Promise<void> {
  const { store } = call;
  const once = (body: () => void): Promise<void> =>
    call.step(() => {
      if (seq !== store.peers.get(peerId).received + 1) return;
      body();
      store.peers.update(peerId, { received: seq });
    });
  if (change.type === 'place') {
    if (await call.step(() => seq === store.peers.get(peerId).received + 1)) await place(call, peerId, worker, change, once);
  } else if (change.type === 'named')
    await once(() => store.workers.addDistantName(change.name, mirrorOf(store, peerId, change.run)));
  else await once(() => obey(call, peerId, worker, change, actor && { ...actor, host: 'home' }));
}
