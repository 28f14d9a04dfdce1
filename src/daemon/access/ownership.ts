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

export interface PinOptions {
  /** The pid of the ancestor to pin, from `--pin`. */
  pin?: number | undefined;
  /** The calling process exits after this request, so it must not be the pinned process itself. */
  transient?: boolean | undefined;
}

/** The id of the dispatch that is still open in the caller's pane, if the caller intrudes on a worker. */
function dispatchIntrudedOn({ store }: Context, { caller }: Requester): string | undefined {
  return caller.intrudes.map(({ id }) => store.dispatches.activeOf(id)?.id).find(Boolean);
}

export function refuseScripts(ctx: Context, { pid }: Requester, what: string): void {
  if (isUnderScript(ctx, pid)) throw runErrors.underScript(what);
}

/** Refuses a worker and its descendants. Guards operations on the whole home, which only a person should run. */
export function refuseWorkers(ctx: Context, actor: Requester, what: string): void {
  refuseScripts(ctx, actor, what);
  if (workersAmong(ctx, actor.caller.chain).length === 0 && !dispatchIntrudedOn(ctx, actor)) return;
  throw runErrors.underWorker(actor, what);
}

/** The process that would own a run for this caller. */
function wouldBeOwner(ctx: Context, actor: Requester, options: PinOptions): Ancestor {
  refuseScripts(ctx, actor, 'own a run');
  const busy = dispatchIntrudedOn(ctx, actor);
  if (busy) throw runErrors.intruding(actor, busy);
  const owner = coordinatorPin(actor.caller, options);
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

/** Also returns the caller with its new role of coordinator. */
export function createRun(
  ctx: Context,
  actor: Requester,
  options: PinOptions & { name?: string | undefined },
): { run: RunRow; actor: Requester } {
  const { runs } = ctx.store;
  if (actor.caller.runs.some((id) => runs.get(id).name === options.name)) throw runErrors.nameTaken(options.name);
  const owner = wouldBeOwner(ctx, actor, options);
  const [id, name] = [newId(), options.name ?? runs.nextDefaultName()];
  runs.add({ id, name });
  handOver(ctx, id, owner, actor.caller.worker?.id ?? null);
  const coordinator = identifiedAgain(ctx, actor);
  audit(ctx, coordinator, id, 'run_created', { name, owner: owner.pid });
  return { run: runs.get(id), actor: coordinator };
}

type RunChoice = Pick<PinOptions, 'transient'> & { run?: string | undefined };

function needsRun({ caller }: Requester, { run }: RunChoice): boolean {
  return run === undefined && caller.runs.length === 0;
}

/** Checks `ensureRun` without writing. Returns the existing run, or undefined if one would be created. Throws if refused. */
export function checkRunFor(ctx: Context, actor: Requester, options: RunChoice): RunRow | undefined {
  if (!needsRun(actor, options)) return ownedRun(ctx, actor, options.run);
  wouldBeOwner(ctx, actor, { transient: options.transient });
  return undefined;
}

/** The run that the caller named, or else its newest. Creates a run for a caller that has none. */
export function ensureRun(ctx: Context, actor: Requester, options: RunChoice): { run: RunRow; actor: Requester } {
  return needsRun(actor, options)
    ? createRun(ctx, actor, { transient: options.transient })
    : { actor, run: ownedRun(ctx, actor, options.run) };
}

/** Whether the caller or an ancestor is a worker of the run, or intrudes on such a worker. */
function worksIn({ store }: Context, { caller }: Requester, run: RunRow): boolean {
  const pins = [caller, ...caller.chain.map(({ incarnation }) => store.pins.of(incarnation))];
  return pins.some(
    ({ worker, runs, intrudes }) =>
      worker?.runId === run.id || (runs.length === 0 && intrudes.some(({ runId }) => runId === run.id)),
  );
}

/** Throws if the takeover is not allowed. Returns the process that would become the owner. */
function checkTakeover(ctx: Context, actor: Requester, run: RunRow, force: boolean, options: PinOptions): Ancestor {
  if (run.remoteId !== null && (!force || ctx.isLinked(run.remoteId))) requireOwner(ctx, actor, run.id);
  const isOwn = owns(actor.caller, run.id);
  if (!isOwn && worksIn(ctx, actor, run)) throw runErrors.takenOverByWorker(actor);
  // Checked before the live owner, because --force would not help a caller that cannot own a run.
  const owner = wouldBeOwner(ctx, actor, options);
  if (isOwn || force || !isOwnerAlive(ctx, run)) return owner;
  throw runErrors.hasLiveOwner(run, options.pin);
}

export function takeOver(
  ctx: Context,
  actor: Requester,
  run: RunRow,
  { force = false, ...options }: PinOptions & { force?: boolean | undefined },
): { run: RunRow; actor: Requester } {
  const { runs } = ctx.store;
  let owner: Ancestor;
  try {
    owner = checkTakeover(ctx, actor, run, force, options);
  } catch (error) {
    throw error instanceof SaidsoError ? inRun(run.id, error) : error;
  }
  const forced = run.owner !== owner.incarnation && isOwnerAlive(ctx, run);
  if (run.remoteId !== null) runs.detachFromHome(run.id);
  handOver(ctx, run.id, owner, actor.caller.worker?.id ?? null);
  audit(ctx, actor, run.id, 'run_taken_over', { from: run.ownerPid, owner: owner.pid, forced });
  return { run: runs.get(run.id), actor: identifiedAgain(ctx, actor) };
}
