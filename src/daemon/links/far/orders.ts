// The far host's side: a home commands only the workers that it placed here.

import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import type { AttemptOrder, Order } from '../../../../protocol/changes.ts';
import { SaidsoError } from '../../../../protocol/errors.ts';
import type { Params } from '../../../../protocol/methods.ts';
import type { Launch, Placement } from '../../../../protocol/placement.ts';
import type { DownItem } from '../../../../protocol/relay.ts';
import type { RunOptions } from '../../../../protocol/run-terms.ts';
import { expandTilde } from '../../../home/paths.ts';
import type { CallerEnvironment } from '../../../process/environments.ts';
import { hasProgram } from '../../../rules/options.ts';
import { newId } from '../../../store/ids.ts';
import type { Store } from '../../../store/store.ts';
import type { TaskRow } from '../../../store/tasks.ts';
import type { WorkerRow } from '../../../store/workers.ts';
import { type Actor, type Context, DAEMON } from '../../context.ts';
import { enqueue } from '../../ledger/outbox.ts';
import { record } from '../../ledger/record.ts';
import { audit } from '../../ledger/runs.ts';
import { publish } from '../../ledger/subscribers.ts';
import type { Transact } from '../../ledger/transactions.ts';
import { beginAttempt } from '../../tasks/attempt.ts';
import { linkErrors } from '../../wording/links.ts';
import { abandon } from '../../workers/ending.ts';
import { findProcess } from '../../workers/finding.ts';
import { checkLaunch } from '../../workers/launching.ts';
import { checkPinnable } from '../../workers/pinning.ts';
import { placementWarning } from '../../workers/preparing.ts';
import { isAtRest, markPruned } from '../../workers/pruning.ts';
import { planRelaunch } from '../../workers/relaunching.ts';
import { type Beginning, combineWork } from '../../worktrees/combining.ts';
import { installAt, wantsInstall } from '../../worktrees/installs.ts';
import { planWorktree } from '../../worktrees/making.ts';

type PlaceOrder = Extract<DownItem['change'], { type: 'place' }>;

/** The relay that brings a home's orders. */
export interface Relay {
  homeId: string;
  actor: Actor;
  /** Fails once the relay has gone, and its orders are then sent again. */
  transact: Transact;
  /** The relay's environment. For a launch, it throws if this daemon is unfit for that. */
  callerFor(placement?: Placement): CallerEnvironment;
}

/** Errors that are no fault of the order. They fail the push, so that the home sends the order again. */
const TRANSIENT_CODES = ['cancelled', 'storage_failed', 'link_down'];

/** A worker here starts in the environment of the relay, and in the background unless it is given a session. */
export function onThisHost(relay: Relay, placement: Placement): [CallerEnvironment, Placement] {
  const caller = relay.callerFor(placement);
  const placed = (launch: Launch): Launch =>
    hasProgram(launch) ? { ...launch, background: launch.background || !launch.tmuxSession } : launch;
  if ('existing' in placement) return [caller, placement];
  if ('relaunch' in placement)
    return [caller, { relaunch: { ...placement.relaunch, options: placed(placement.relaunch.options ?? {}) } }];
  return [
    { ...caller, cwd: resolve(caller.cwd, expandTilde(placement.launch.cwd ?? '.', caller.env)) },
    { launch: placed(placement.launch) },
  ];
}

export function guestOf({ store }: Context, homeId: string, workerId: string): WorkerRow {
  const worker = store.workers.find(workerId);
  if (worker?.remoteId === homeId && store.runs.find(worker.runId)) return worker;
  throw linkErrors.notPlacedHere();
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
  const [caller, placement] = onThisHost(relay, given);
  if ('launch' in placement) {
    const { launch } = placement;
    if (launch.subject) guestOf(ctx, relay.homeId, launch.subject.worker);
    const start = launch.worktree && (await planWorktree(ctx, caller, launch.base));
    await checkLaunch(ctx, caller, launch, workerId);
    const install = start && wantsInstall(launch) ? await installAt(start.origin, start.base, start.origin.subfolder) : undefined;
    return placementWarning(ctx, caller, placement, install);
  }
  if ('relaunch' in placement) {
    const { launch, kept } = planRelaunch(ctx, caller, guestOf(ctx, relay.homeId, workerId).id, placement.relaunch);
    // A worktree that is gone will be made again.
    await checkLaunch(
      ctx,
      { ...caller, cwd: launch.worktree && !existsSync(kept.cwd) ? caller.cwd : kept.cwd },
      launch,
      workerId,
    );
  } else checkPinnable(ctx, relay.actor, await findProcess(ctx, caller, placement.existing, workerId));
  return undefined;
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

function configure(ctx: Context, runId: string, options: RunOptions): void {
  ctx.store.runs.setOptions(runId, 'options', options);
  publish(ctx, 'tasks', runId);
}

function isWithinItsRights({ dispatches, questions, messages }: Store, worker: WorkerRow, change: Order): boolean {
  if (change.type === 'dispatched') return !dispatches.find(change.dispatch);
  if (change.type === 'told') return !messages.find(change.message);
  if (change.type === 'answered' && questions.find(change.question)?.dispatchId !== change.dispatch) return false;
  return !('dispatch' in change) || dispatches.find(change.dispatch)?.workerId === worker.id;
}

/** The worker that an order is for, if the home may give it that order. */
function addresseeOf({ store }: Context, homeId: string, workerId: string, change: Order): WorkerRow | undefined {
  const worker = store.workers.find(workerId);
  return worker?.remoteId === homeId && store.runs.find(worker.runId) && isWithinItsRights(store, worker, change)
    ? worker
    : undefined;
}

/** If the home sent a stop before it heard that the worker had exited, that exit ended the dispatch there, and not here. */
function catchUpWithHome(ctx: Context, actor: Actor, workerId: string, { type }: Order): void {
  const active = ctx.store.dispatches.activeOf(workerId);
  const hasEndedAtHome =
    ['dispatched', 'released'].includes(type) || (['stop_asked', 'close_asked'].includes(type) && active?.state === 'exited');
  if (active && hasEndedAtHome) abandon(ctx, actor, active, "ended at the run's home");
}

export function obey(ctx: Context, actor: Actor, homeId: string, workerId: string, change: Exclude<Order, AttemptOrder>): void {
  if (addresseeOf(ctx, homeId, workerId, change)) {
    catchUpWithHome(ctx, actor, workerId, change);
    record(ctx, actor, workerId, change);
  }
  // It never ran here, or has been pruned, and the home waits to hear that nothing is left of it.
  else if (change.type === 'close_asked') enqueue(ctx, DAEMON, homeId, workerId, { type: 'closed' });
}

/** This host keeps a task of its own for the attempts that the home orders. */
function taskOf({ dispatches, tasks, workers }: Store, { firstAttempt }: AttemptOrder, workerId: string): TaskRow | undefined {
  const earlier = dispatches.attemptsAt(firstAttempt).find(({ runId }) => runId === workers.find(workerId)?.runId);
  return earlier && tasks.get(earlier.taskId);
}

type Once = (body: () => void) => Promise<void>;

function takeAttempt(ctx: Context, actor: Actor, relay: Relay, id: string, order: AttemptOrder, once: Once): Promise<void> {
  const attempt = { worker: { id, name: '' }, readCaller: () => relay.callerFor(), order, task: taskOf(ctx.store, order, id) };
  return beginAttempt(ctx, attempt, (write) =>
    once(() => {
      const worker = addresseeOf(ctx, relay.homeId, id, order);
      if (!worker) return;
      catchUpWithHome(ctx, actor, id, order);
      write(actor, worker);
    }),
  );
}

async function place(
  ctx: Context,
  relay: Relay,
  id: string,
  { name, run, options = {}, siblings, firstTask, ...given }: PlaceOrder,
  once: Once,
): Promise<void> {
  const { store } = ctx;
  const { homeId } = relay;
  try {
    const known = store.workers.find(id);
    if (known && (known.remoteId !== homeId || !store.runs.find(known.runId))) throw linkErrors.notItsWorker();
    if ('relaunch' in given.placement) guestOf(ctx, homeId, id);
    if ('launch' in given.placement && given.placement.launch.subject)
      guestOf(ctx, homeId, given.placement.launch.subject.worker);
    const [caller, placement] = onThisHost(relay, given.placement);
    const order = firstTask && !store.dispatches.find(firstTask.dispatch) ? firstTask : undefined;
    await beginAttempt(
      ctx,
      { worker: { id, name }, readCaller: () => caller, placement, order, task: order && taskOf(store, order, id) },
      (write) =>
        once(() => {
          const runId = mirrorOf(store, homeId, run);
          configure(ctx, runId, options);
          for (const sibling of siblings) store.workers.addDistantName(sibling, runId);
          if (order) catchUpWithHome(ctx, DAEMON, id, order);
          write(relay.actor, store.workers.find(id) ?? store.workers.add({ id, runId, name, remoteId: homeId, host: null }));
        }),
    );
  } catch (error) {
    if (!(error instanceof SaidsoError) || TRANSIENT_CODES.includes(error.code)) throw error;
    await once(() => enqueue(ctx, DAEMON, homeId, id, { type: 'placement_failed', error: error.toJSON() }));
  }
}

/** Applies one item, unless it has been applied before. Its effect and its seq are stored together. */
async function takeOrder(ctx: Context, relay: Relay, { seq, worker, change, actor: signature }: DownItem): Promise<void> {
  const { store } = ctx;
  const { homeId, transact } = relay;
  const isNext = (): boolean => seq === store.remotes.get(homeId).received + 1;
  const actor = { signature: signature && { ...signature, host: 'home' } };
  const once: Once = (body) =>
    transact(() => {
      if (!isNext()) return;
      body();
      store.remotes.update(homeId, { received: seq });
    });
  if (change.type === 'place') {
    if (await transact(isNext)) await place(ctx, relay, worker, change, once);
  } else if (change.type === 'named')
    await once(() => store.workers.addDistantName(change.name, mirrorOf(store, homeId, change.run)));
  else if (change.type === 'configured') await once(() => configure(ctx, mirrorOf(store, homeId, change.run), change.options));
  else if (change.type === 'pruned') await once(() => prune(ctx, homeId, change.run.id));
  else if (change.type === 'dispatched') await takeAttempt(ctx, actor, relay, worker, change, once);
  else await once(() => obey(ctx, actor, homeId, worker, change));
}

/** Resolves to the seq of the last order that has been applied. */
export async function takeOrders(ctx: Context, relay: Relay, items: DownItem[]): Promise<number> {
  // Plain orders share a commit. A placement or an attempt waits for those before it, and those after it wait for it.
  const applying: Promise<void>[] = [];
  for (const item of items) {
    if (item.change.type === 'place' || item.change.type === 'dispatched') {
      await Promise.all(applying.splice(0));
      await takeOrder(ctx, relay, item);
    } else applying.push(takeOrder(ctx, relay, item));
  }
  await Promise.all(applying);
  return relay.transact(() => ctx.store.remotes.get(relay.homeId).received);
}
