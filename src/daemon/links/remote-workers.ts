// What a coordinator's verbs do differently for a worker behind a link.
import type { ChangeOf } from '../../../protocol/changes.ts';
import { SaidsoError } from '../../../protocol/errors.ts';
import type { Worker } from '../../../protocol/objects.ts';
import type { Placement } from '../../../protocol/placement.ts';
import type { WorkerRow } from '../../store/workers.ts';
import type { Call } from '../call.ts';
import { workerView } from '../views.ts';
import { enqueue } from './outbox.ts';
import type { Uplink } from './uplink.ts';

/** How long a verb waits for the other end of a link that is up. */
export const DELIVERY_MS = 2000;
const PLACEMENT_MS = 30_000;
const OPENING_MS = 10_000;

/** A link that has not failed yet, as after a restart, is given time to open. */
export async function uplinkTo(call: Call, peerId: string): Promise<Uplink> {
  const link = call.daemon.links.find(peerId);
  if (!link) throw new SaidsoError('not_found', "That worker's link has been removed.", 'saidso link list');
  await call.until([peerId], OPENING_MS, (isLast) => (link.isUp || link.lastFailure || isLast ? true : undefined));
  return link;
}

/** Resolves to whether the other end has stored all that is queued for it now. */
export async function whenDelivered(call: Call, peerId: string, timeoutMs: number): Promise<boolean> {
  const { store } = call;
  const sent = store.peers.find(peerId)?.sent ?? 0;
  return call.until([peerId], timeoutMs, (isLast) => {
    const isDelivered = (store.peers.find(peerId)?.acknowledged ?? 0) >= sent;
    return isDelivered || isLast ? isDelivered : undefined;
  });
}

/** Lets each host of the run refuse a claim to a new worker's name. */
export function announceName({ daemon, store, actor }: Call, worker: WorkerRow): void {
  const { id, name } = store.runs.get(worker.runId);
  for (const peerId of store.workers.linksOf(id)) {
    if (peerId !== worker.peerId)
      enqueue(daemon, peerId, worker.id, { type: 'named', run: { id, name }, name: worker.name }, actor);
  }
}

/** The order is queued like any other, so that a cut cannot leave a process there that the home does not know. */
export function orderPlacement(
  { daemon, store, actor }: Call,
  worker: WorkerRow,
  placement: Placement,
  firstTask?: ChangeOf<'dispatched'>,
): void {
  const { id, name } = store.runs.get(worker.runId);
  const isFirstThere = !store.workers
    .presentAt(worker.peerId as string)
    .some((other) => other.runId === id && other.pid !== null);
  const siblings = isFirstThere ? store.workers.names(id) : [];
  store.workers.update(worker.id, { placing: 1, placementError: null });
  enqueue(
    daemon,
    worker.peerId as string,
    worker.id,
    { type: 'place', run: { id, name }, name: worker.name, placement, siblings, firstTask },
    actor,
  );
}

/** Waits to hear how it went. If the link fails first, the order stands, and the worker is unverifiable meanwhile. */
export async function afterPlacement<T extends { worker: Worker }>(call: Call, result: T): Promise<T> {
  const { store, daemon } = call;
  const { id, peerId } = store.workers.get(result.worker.id);
  if (peerId === null) return result;
  const link = await uplinkTo(call, peerId);
  return call.until([id, peerId], PLACEMENT_MS, (isLast) => {
    const worker = store.workers.get(id);
    if (worker.placementError) throw SaidsoError.from(JSON.parse(worker.placementError));
    if (worker.placing && link.isUp && !isLast) return undefined;
    const warning = worker.placing
      ? `${worker.host} has not confirmed this yet. It is queued, and happens when the link is back.`
      : undefined;
    return { ...result, worker: workerView(daemon, worker), warning };
  });
}
