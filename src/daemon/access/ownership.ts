// Who owns a run, and how a caller comes to own one.

import { SaidsoError } from '../../../protocol/errors.ts';
import { actorOf, type Caller, identify, owns } from '../../rules/caller.ts';
import { coordinatorPin } from '../../rules/pinning.ts';
import type { Ancestor } from '../../rules/process.ts';
import { newId } from '../../store/ids.ts';
import type { RunRow } from '../../store/runs.ts';
import type { Context, Requester } from '../context.ts';
import { audit, handOver } from '../ledger/runs.ts';
import { isOwnerAlive } from '../views/rows.ts';
import { runErrors } from '../wording/runs.ts';
import { isUnderScript, workersAmong } from './lineage.ts';
import { ownedRun, requireOwner } from './lookup.ts';
import { inRun } from './refusals.ts';

export interface OwnerWish {
  pin?: number | undefined;
  transient?: boolean | undefined;
}

/** The id of the dispatch that is still open in the caller's pane, if the caller intrudes on a worker. */
function dispatchIntrudedOn({ store }: Context, { caller }: Requester): string | undefined {
  return caller.intrudes.map(({ id }) => store.dispatches.activeOf(id)?.id).find(Boolean);
}

export function refuseScripts(ctx: Context, { pid }: Requester, what: string): void {
  if (isUnderScript(ctx, pid)) throw runErrors.underScript(what);
}

/** Refuses a worker, or anything under one. It guards what affects the whole home, which only a person should do. */
export function refuseWorkers(ctx: Context, actor: Requester, what: string): void {
  refuseScripts(ctx, actor, what);
  if (workersAmong(ctx, actor.caller.chain).length === 0 && !dispatchIntrudedOn(ctx, actor)) return;
  throw runErrors.underWorker(actor, what);
}

/** The process that would own a run for this caller. */
export function futureOwner(ctx: Context, actor: Requester, wish: OwnerWish): Ancestor {
  refuseScripts(ctx, actor, 'own a run');
  const busy = dispatchIntrudedOn(ctx, actor);
  if (busy) throw runErrors.intruding(actor, busy);
  const owner = coordinatorPin(actor.caller, wish);
  if (owner instanceof SaidsoError) throw owner;
  return owner;
}

export function requesterOf(caller: Caller, pid: number): Requester {
  return { caller, pid, signature: actorOf(caller, pid) };
}

function identifiedAgain({ store }: Context, { caller, pid }: Requester): Requester {
  return requesterOf(
    identify(caller.chain, ({ incarnation }) => store.pins.of(incarnation)),
    pid,
  );
}

/** Also returns the actor as it is from now on: a coordinator. */
export function createRun(
  ctx: Context,
  actor: Requester,
  wish: OwnerWish & { name?: string | undefined },
): { run: RunRow; actor: Requester } {
  const { runs } = ctx.store;
  if (actor.caller.runs.some((id) => runs.get(id).name === wish.name)) throw runErrors.nameTaken(wish.name);
  const owner = futureOwner(ctx, actor, wish);
  const [id, name] = [newId(), wish.name ?? runs.nextDefaultName()];
  runs.add({ id, name });
  handOver(ctx, id, owner, actor.caller.worker?.id ?? null);
  const coordinator = identifiedAgain(ctx, actor);
  audit(ctx, coordinator, id, 'run_created', { name, owner: owner.pid });
  return { run: runs.get(id), actor: coordinator };
}

type RunWish = Pick<OwnerWish, 'transient'> & { run?: string | undefined };

function needsRun({ caller }: Requester, { run }: RunWish): boolean {
  return run === undefined && caller.runs.length === 0;
}

/** The run that `runFor` would give, without creating one. Undefined if it would create one; throws if it would refuse. */
export function futureRun(ctx: Context, actor: Requester, wish: RunWish): RunRow | undefined {
  if (!needsRun(actor, wish)) return ownedRun(ctx, actor, wish.run);
  futureOwner(ctx, actor, { transient: wish.transient });
  return undefined;
}

export function runFor(ctx: Context, actor: Requester, wish: RunWish): { run: RunRow; actor: Requester } {
  return needsRun(actor, wish)
    ? createRun(ctx, actor, { transient: wish.transient })
    : { actor, run: ownedRun(ctx, actor, wish.run) };
}

/** Whether the caller, or any process above it, works in the run or intrudes on one that does. */
function worksIn({ store }: Context, { caller }: Requester, run: RunRow): boolean {
  const marks = [caller, ...caller.chain.map(({ incarnation }) => store.pins.of(incarnation))];
  return marks.some(
    ({ worker, runs, intrudes }) =>
      worker?.runId === run.id || (runs.length === 0 && intrudes.some(({ runId }) => runId === run.id)),
  );
}

/** Returns the new owner. */
function checkTakeover(ctx: Context, actor: Requester, run: RunRow, force: boolean, wish: OwnerWish): Ancestor {
  if (run.remoteId !== null && (!force || ctx.isLinked(run.remoteId))) requireOwner(ctx, actor, run.id);
  const isOwn = owns(actor.caller, run.id);
  if (!isOwn && worksIn(ctx, actor, run)) throw runErrors.takenOverByWorker(actor);
  // First, because force would not help a caller that cannot own a run.
  const owner = futureOwner(ctx, actor, wish);
  if (isOwn || force || !isOwnerAlive(ctx, run)) return owner;
  throw runErrors.hasLiveOwner(run, wish.pin);
}

export function takeOver(
  ctx: Context,
  actor: Requester,
  run: RunRow,
  { force = false, ...wish }: OwnerWish & { force?: boolean | undefined },
): { run: RunRow; actor: Requester } {
  const { runs } = ctx.store;
  let owner: Ancestor;
  try {
    owner = checkTakeover(ctx, actor, run, force, wish);
  } catch (error) {
    throw error instanceof SaidsoError ? inRun(run.id, error) : error;
  }
  const forced = run.owner !== owner.incarnation && isOwnerAlive(ctx, run);
  if (run.remoteId !== null) runs.detachFromHome(run.id);
  handOver(ctx, run.id, owner, actor.caller.worker?.id ?? null);
  audit(ctx, actor, run.id, 'run_taken_over', { from: run.ownerPid, owner: owner.pid, forced });
  return { run: runs.get(run.id), actor: identifiedAgain(ctx, actor) };
}
