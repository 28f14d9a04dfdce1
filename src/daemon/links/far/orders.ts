// Applies a home's orders on the remote host. A home may command only the workers that it placed here.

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
import { publish } from '../../ledger/publish.ts';
import { record } from '../../ledger/record.ts';
import { audit } from '../../ledger/runs.ts';
import type { Transact } from '../../ledger/transactions.ts';
import { beginAttempt } from '../../tasks/attempt.ts';
import { linkErrors } from '../../wording/links.ts';
import { abandon } from '../../workers/ending.ts';
import { findProcess } from '../../workers/finding.ts';
import { checkLaunch } from '../../workers/launching.ts';
import { checkPinnable } from '../../workers/pinning.ts';
import { placementWarning } from '../../workers/preparing.ts';
import { isRunIdle, markPruned } from '../../workers/pruning.ts';
import { planRelaunch } from '../../workers/relaunching.ts';
import { type Beginning, combineWork } from '../../worktrees/combining.ts';
import { installAt, wantsInstall } from '../../worktrees/installs.ts';
import { planWorktree } from '../../worktrees/making.ts';

type PlaceOrder = Extract<DownItem['change'], { type: 'place' }>;

/** The relay that brings a home's orders. */
export interface Relay {
  homeId: string;
  actor: Actor;
  /** Fails once the relay has disconnected. The home then sends its orders again. */
  transact: Transact;
  /** The relay's environment. For a launch, throws if this daemon cannot launch on the relay's behalf. */
  callerFor(placement?: Placement): CallerEnvironment;
}

/** Errors that the order did not cause. They fail the push, so that the home sends the order again. */
const TRANSIENT_CODES = ['cancelled', 'storage_failed', 'link_down'];

/** Adapts a home's placement to this host: the relay's environment, and the background unless a tmux session is named. */
export function localizePlacement(relay: Relay, placement: Placement): [CallerEnvironment, Placement] {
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

export function requirePlacedWorker({ store }: Context, homeId: string, workerId: string): WorkerRow {
  const worker = store.workers.find(workerId);
  if (worker?.remoteId === homeId && store.runs.find(worker.runId)) return worker;
  throw linkErrors.notPlacedHere();
}

function prune(ctx: Context, homeId: string, homeRunId: string): void {
  const run = ctx.store.runs.ofHome(homeId, homeRunId);
  if (!run || !isRunIdle(ctx, run.id)) return;
  audit(ctx, DAEMON, null, 'pruned', { runs: 1 });
  markPruned(ctx, DAEMON, run);
  publish(ctx, 'pruned');
}

/** A dry run of a placement. Throws if the placement cannot work, and otherwise resolves to any warning. */
export async function checkPlacement(
  ctx: Context,
  relay: Relay,
  workerId: string,
  given: Placement,
): Promise<string | undefined> {
  const [caller, placement] = localizePlacement(relay, given);
  if ('launch' in placement) {
    const { launch } = placement;
    if (launch.subject) requirePlacedWorker(ctx, relay.homeId, launch.subject.worker);
    const start = launch.worktree && (await planWorktree(ctx, caller, launch.base));
    await checkLaunch(ctx, caller, launch, workerId);
    const install = start && wantsInstall(launch) ? await installAt(start.origin, start.base, start.origin.subfolder) : undefined;
    return placementWarning(ctx, caller, placement, install);
  }
  if ('relaunch' in placement) {
    const { launch, kept } = planRelaunch(ctx, caller, requirePlacedWorker(ctx, relay.homeId, workerId).id, placement.relaunch);
    // A missing worktree is recreated at the launch, so its directory need not exist yet.
    await checkLaunch(
      ctx,
      { ...caller, cwd: launch.worktree && !existsSync(kept.cwd) ? caller.cwd : kept.cwd },
      launch,
      workerId,
    );
  } else checkPinnable(ctx, relay.actor, await findProcess(ctx, caller, placement.existing, workerId));
  return undefined;
}

/** Combines earlier work for a home, which may name only the workers that it placed here. */
export function combineForHome(
  ctx: Context,
  relay: Relay,
  cwd: string | undefined,
  request: Omit<Params<'relay_combine'>, 'cwd'>,
): Promise<Beginning> {
  const workerIds = request.dispatches.map((id) => ctx.store.dispatches.find(id)?.workerId ?? '');
  for (const id of [...workerIds, ...(request.worker ? [request.worker] : [])]) requirePlacedWorker(ctx, relay.homeId, id);
  return combineWork(ctx, localizePlacement(relay, { launch: { cwd } })[0], request);
}

/** The id of the local run that stands for a home's run. Creates that run on first use. */
function localRunFor({ runs }: Store, homeId: string, run: PlaceOrder['run']): string {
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

/** An order may not reuse an id, or name another worker's dispatch or question. */
function isPermittedOrder({ dispatches, questions, messages }: Store, worker: WorkerRow, change: Order): boolean {
  if (change.type === 'dispatched') return !dispatches.find(change.dispatch);
  if (change.type === 'told') return !messages.find(change.message);
  if (change.type === 'answered' && questions.find(change.question)?.dispatchId !== change.dispatch) return false;
  return !('dispatch' in change) || dispatches.find(change.dispatch)?.workerId === worker.id;
}

/** The order's worker, or undefined if the home may not give that order. */
function targetWorkerOf({ store }: Context, homeId: string, workerId: string, change: Order): WorkerRow | undefined {
  const worker = store.workers.find(workerId);
  return worker?.remoteId === homeId && store.runs.find(worker.runId) && isPermittedOrder(store, worker, change)
    ? worker
    : undefined;
}

/**
 * Abandons a dispatch that has ended at the home but is still active here. That happens when a stop and an exit cross on the
 * link: the home sees an exit after a stop, and this host sees the exit first.
 */
function abandonIfEndedAtHome(ctx: Context, actor: Actor, workerId: string, { type }: Order): void {
  const active = ctx.store.dispatches.activeOf(workerId);
  const hasEndedAtHome =
    ['dispatched', 'released'].includes(type) || (['stop_asked', 'close_asked'].includes(type) && active?.state === 'exited');
  if (active && hasEndedAtHome) abandon(ctx, actor, active, "ended at the run's home");
}

export function applyOrder(
  ctx: Context,
  actor: Actor,
  homeId: string,
  workerId: string,
  change: Exclude<Order, AttemptOrder>,
): void {
  if (targetWorkerOf(ctx, homeId, workerId, change)) {
    abandonIfEndedAtHome(ctx, actor, workerId, change);
    record(ctx, actor, workerId, change);
  }
  // The worker never ran here, or was pruned. The home still waits for confirmation that it is closed.
  else if (change.type === 'close_asked') enqueue(ctx, DAEMON, homeId, workerId, { type: 'closed' });
}

/** The local task that groups a home's attempts at one task. Undefined before the first attempt. */
function taskOf({ dispatches, tasks, workers }: Store, { firstAttempt }: AttemptOrder, workerId: string): TaskRow | undefined {
  const earlier = dispatches.attemptsAt(firstAttempt).find(({ runId }) => runId === workers.find(workerId)?.runId);
  return earlier && tasks.get(earlier.taskId);
}

/** Runs `body` in the transaction that stores the order's sequence number, unless the order was already applied. */
type Once = (body: () => void) => Promise<void>;

function takeAttempt(ctx: Context, actor: Actor, relay: Relay, id: string, order: AttemptOrder, once: Once): Promise<void> {
  const attempt = { worker: { id, name: '' }, readCaller: () => relay.callerFor(), order, task: taskOf(ctx.store, order, id) };
  return beginAttempt(ctx, attempt, (write) =>
    once(() => {
      const worker = targetWorkerOf(ctx, relay.homeId, id, order);
      if (!worker) return;
      abandonIfEndedAtHome(ctx, actor, id, order);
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
    if ('relaunch' in given.placement) requirePlacedWorker(ctx, homeId, id);
    if ('launch' in given.placement && given.placement.launch.subject)
      requirePlacedWorker(ctx, homeId, given.placement.launch.subject.worker);
    const [caller, placement] = localizePlacement(relay, given.placement);
    const order = firstTask && !store.dispatches.find(firstTask.dispatch) ? firstTask : undefined;
    await beginAttempt(
      ctx,
      { worker: { id, name }, readCaller: () => caller, placement, order, task: order && taskOf(store, order, id) },
      (write) =>
        once(() => {
          const runId = localRunFor(store, homeId, run);
          configure(ctx, runId, options);
          for (const sibling of siblings) store.workers.addDistantName(sibling, runId);
          if (order) abandonIfEndedAtHome(ctx, DAEMON, id, order);
          write(relay.actor, store.workers.find(id) ?? store.workers.add({ id, runId, name, remoteId: homeId, host: null }));
        }),
    );
  } catch (error) {
    if (!(error instanceof SaidsoError) || TRANSIENT_CODES.includes(error.code)) throw error;
    await once(() => enqueue(ctx, DAEMON, homeId, id, { type: 'placement_failed', error: error.toJSON() }));
  }
}

/** Applies one order exactly once: its effect and its sequence number are stored in one transaction. */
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
    await once(() => store.workers.addDistantName(change.name, localRunFor(store, homeId, change.run)));
  else if (change.type === 'configured') await once(() => configure(ctx, localRunFor(store, homeId, change.run), change.options));
  else if (change.type === 'pruned') await once(() => prune(ctx, homeId, change.run.id));
  else if (change.type === 'dispatched') await takeAttempt(ctx, actor, relay, worker, change, once);
  else await once(() => applyOrder(ctx, actor, homeId, worker, change));
}

/** Resolves to the sequence number of the last order applied. */
export async function takeOrders(ctx: Context, relay: Relay, items: DownItem[]): Promise<number> {
  // Plain orders share a transaction. A placement or an attempt is a barrier: it runs alone, after all earlier orders.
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
