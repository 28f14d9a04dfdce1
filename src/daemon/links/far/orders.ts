// The far host's side: a home commands only the workers that it placed here.

import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import type { Order } from '../../../../protocol/changes.ts';
import { SaidsoError } from '../../../../protocol/errors.ts';
import type { Params } from '../../../../protocol/methods.ts';
import { type Placement, placeOf } from '../../../../protocol/placement.ts';
import type { DownItem } from '../../../../protocol/relay.ts';
import { expandTilde } from '../../../home/paths.ts';
import { newId } from '../../../store/ids.ts';
import type { Store } from '../../../store/store.ts';
import type { WorkerRow } from '../../../store/workers.ts';
import { type Actor, type Context, DAEMON } from '../../context.ts';
import { enqueue } from '../../ledger/outbox.ts';
import { record } from '../../ledger/record.ts';
import { audit } from '../../ledger/runs.ts';
import { publish } from '../../ledger/subscribers.ts';
import type { Transact } from '../../ledger/transactions.ts';
import { recordTask } from '../../workers/assigning.ts';
import { abandon } from '../../workers/ending.ts';
import { findProcess } from '../../workers/finding.ts';
import { localPlacer, placementWarning } from '../../workers/hiring.ts';
import { type Asker, checkLaunch, settlePlacement } from '../../workers/launching.ts';
import { checkPinnable } from '../../workers/pinning.ts';
import { isAtRest, markPruned } from '../../workers/pruning.ts';
import { planRelaunch, requireRestartable } from '../../workers/relaunching.ts';
import { type Beginning, combineWork } from '../../worktrees/combining.ts';
import { planWorktree } from '../../worktrees/making.ts';

type PlaceOrder = Extract<DownItem['change'], { type: 'place' }>;

/** The relay that brings a home's orders. */
export interface Relay {
  homeId: string;
  actor: Actor;
  /** Fails once the relay has gone, and its orders are then sent again. */
  transact: Transact;
  /** Throws if this daemon is unfit to launch for the relay. */
  askerFor(placement: Placement): Asker;
  /** Whose surroundings a check gets. */
  giver(): Asker;
}

/** Errors that are no fault of the order. They fail the push, so that the home sends the order again. */
const TRANSIENT_CODES = ['cancelled', 'storage_failed', 'link_down'];

/** A worker here starts in the surroundings of the relay, and in the background unless it is given a session. */
function onThisHost(relay: Relay, placement: Placement): [Asker, Placement] {
  const asker = relay.askerFor(placement);
  if (!('launch' in placement)) return [asker, placement];
  const { launch } = placement;
  const cwd = resolve(asker.cwd, expandTilde(launch.cwd ?? '.', asker.env));
  return [{ ...asker, cwd }, { launch: { ...launch, background: launch.background || !placeOf(launch).session } }];
}

export function guestOf({ store }: Context, homeId: string, workerId: string): WorkerRow {
  const worker = store.workers.find(workerId);
  if (worker?.remoteId === homeId && store.runs.find(worker.runId)) return worker;
  throw new SaidsoError('not_found', 'That worker has not been placed on its host, or has been pruned there.', 'saidso status');
}

function prune(ctx: Context, homeId: string, homeRunId: string): void {
  const run = ctx.store.runs.ofHome(homeId, homeRunId);
  if (!run || !isAtRest(ctx, run.id)) return;
  audit(ctx, DAEMON, null, 'pruned', { runs: 1 });
  markPruned(ctx, DAEMON, run);
  publish(ctx, 'pruned');
}

/** Refuses a placement that cannot work, and creates nothing. Resolves to a warning about one that can. */
export async function checkPlacement(
  ctx: Context,
  relay: Relay,
  workerId: string,
  given: Placement,
): Promise<string | undefined> {
  const [asker, placement] = onThisHost(relay, given);
  if ('launch' in placement) {
    if (placement.launch.worktree) await planWorktree(ctx, asker, placement.launch.base);
    await checkLaunch(ctx, asker, placement.launch, workerId);
  } else if ('relaunch' in placement) {
    const plan = planRelaunch(ctx, asker, guestOf(ctx, relay.homeId, workerId).id, placement.relaunch);
    // A worktree that is gone will be made again.
    const cwd = plan.launch.worktree && !existsSync(plan.asker.cwd) ? asker.cwd : plan.asker.cwd;
    await checkLaunch(ctx, { ...plan.asker, cwd }, plan.launch, workerId);
  } else checkPinnable(ctx, relay.actor, await findProcess(ctx, asker, placement.existing, workerId));
  return placementWarning(ctx, asker, placement);
}

/** A home can name only the work that it placed here. */
export function combineForHome(
  ctx: Context,
  relay: Relay,
  cwd: string | undefined,
  request: Omit<Params<'relay_combine'>, 'cwd'>,
): Promise<Beginning> {
  const workerIds = request.dispatches.map((id) => ctx.store.dispatches.find(id)?.workerId ?? '');
  for (const id of [...workerIds, ...(request.worker ? [request.worker] : [])]) guestOf(ctx, relay.homeId, id);
  return combineWork(ctx, onThisHost(relay, { launch: { cwd } })[0], request);
}

function mirrorOf({ runs }: Store, homeId: string, run: PlaceOrder['run']): string {
  const known = runs.ofHome(homeId, run.id);
  if (known) return known.id;
  const id = newId();
  runs.add({ id, name: run.name, remoteId: homeId, homeRunId: run.id });
  return id;
}

function isWithinItsRights({ dispatches, questions, messages }: Store, worker: WorkerRow, change: Order): boolean {
  if (change.type === 'dispatched') return !dispatches.find(change.dispatch);
  if (change.type === 'told') return !messages.find(change.message);
  if (change.type === 'answered' && questions.find(change.question)?.dispatchId !== change.dispatch) return false;
  return !('dispatch' in change) || dispatches.find(change.dispatch)?.workerId === worker.id;
}

export function obey(
  ctx: Context,
  actor: Actor,
  { homeId, giver }: Pick<Relay, 'homeId'> & Partial<Pick<Relay, 'giver'>>,
  workerId: string,
  change: Order,
): void {
  const { store } = ctx;
  const worker = store.workers.find(workerId);
  if (worker?.remoteId !== homeId || !store.runs.find(worker.runId)) {
    // It never ran here, or has been pruned, and the home waits to hear that nothing is left of it.
    if (change.type === 'close_asked') enqueue(ctx, DAEMON, homeId, workerId, { type: 'closed' });
    return;
  }
  if (!isWithinItsRights(store, worker, change)) return;
  const active = store.dispatches.activeOf(workerId);
  // If the home sent a stop before it heard that the worker had exited, that exit ended the dispatch there, and not here.
  const hasEndedAtHome =
    ['dispatched', 'released'].includes(change.type) ||
    (['stop_asked', 'close_asked'].includes(change.type) && active?.state === 'exited');
  if (active && hasEndedAtHome) abandon(ctx, actor, active, "ended at the run's home");
  if (change.type === 'dispatched' && giver) recordTask(ctx, actor, workerId, change, giver);
  else record(ctx, actor, workerId, change);
}

async function place(
  ctx: Context,
  relay: Relay,
  id: string,
  order: PlaceOrder,
  once: (body: () => void) => Promise<void>,
): Promise<void> {
  const { store } = ctx;
  const { homeId } = relay;
  const { name, firstTask } = order;
  try {
    const known = store.workers.find(id);
    if (known && known.remoteId !== homeId)
      throw new SaidsoError('conflict', 'That worker belongs to another home.', 'Start another.');
    if (known && !store.runs.find(known.runId))
      throw new SaidsoError('conflict', 'That worker is being pruned on its host.', 'Try again.');
    if ('relaunch' in order.placement) requireRestartable(ctx, DAEMON, guestOf(ctx, homeId, id));
    const { place: pin } = await localPlacer(ctx, ...onThisHost(relay, order.placement)).prepare({ id, name });
    await once(() => {
      const runId = mirrorOf(store, homeId, order.run);
      for (const sibling of order.siblings) store.workers.addDistantName(sibling, runId);
      pin(relay.actor, store.workers.find(id) ?? store.workers.add({ id, runId, name, remoteId: homeId, host: null }));
      if (firstTask) obey(ctx, DAEMON, relay, id, firstTask);
    });
  } catch (error) {
    if (!(error instanceof SaidsoError) || TRANSIENT_CODES.includes(error.code)) throw error;
    await once(() => enqueue(ctx, DAEMON, homeId, id, { type: 'placement_failed', error: error.toJSON() }));
  } finally {
    await settlePlacement(ctx, id);
  }
}

/** Applies one item, unless it has been applied before. Its effect and its seq are stored together. */
async function takeOrder(ctx: Context, relay: Relay, { seq, worker, change, actor }: DownItem): Promise<void> {
  const { store } = ctx;
  const { homeId, transact } = relay;
  const isNext = (): boolean => seq === store.remotes.get(homeId).received + 1;
  const once = (body: () => void): Promise<void> =>
    transact(() => {
      if (!isNext()) return;
      body();
      store.remotes.update(homeId, { received: seq });
    });
  if (change.type === 'place') {
    if (await transact(isNext)) await place(ctx, relay, worker, change, once);
  } else if (change.type === 'named')
    await once(() => store.workers.addDistantName(change.name, mirrorOf(store, homeId, change.run)));
  else if (change.type === 'pruned') await once(() => prune(ctx, homeId, change.run.id));
  else await once(() => obey(ctx, { signature: actor && { ...actor, host: 'home' } }, relay, worker, change));
}

/** Resolves to the seq of the last order that has been applied. */
export async function takeOrders(ctx: Context, relay: Relay, items: DownItem[]): Promise<number> {
  // Plain orders share a commit. A placement waits for those before it, and those after it wait for it.
  const applying: Promise<void>[] = [];
  for (const item of items) {
    if (item.change.type === 'place') {
      await Promise.all(applying.splice(0));
      await takeOrder(ctx, relay, item);
    } else applying.push(takeOrder(ctx, relay, item));
  }
  await Promise.all(applying);
  return relay.transact(() => ctx.store.remotes.get(relay.homeId).received);
}
