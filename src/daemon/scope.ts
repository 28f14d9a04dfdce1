// Turns what a coordinator typed into rows, and fences off what is not its own.
import { SaidsoError } from '../../protocol/errors.ts';
import { describeCaller, nearestWorker, ownRuns } from '../rules/caller.ts';
import type { DispatchRow } from '../store/dispatches.ts';
import type { RunRow } from '../store/runs.ts';
import type { WorkerRow } from '../store/workers.ts';
import { didYouMean } from '../text/suggest.ts';
import { commandOn, ownTaskAdvice, runFlag, takeoverAdvice } from './advice.ts';
import type { Call } from './call.ts';
import { isOwnerAlive } from './views.ts';

const ID_LENGTH = 26;

export function onlyMatch<Row extends { id: string }>(rows: Row[], kind: string, typed: string, next: string): Row {
  const [row, other] = rows;
  if (!row) throw new SaidsoError('not_found', `There is no ${kind} ${typed || 'with an empty id'}.`, next);
  if (other)
    throw new SaidsoError('not_found', `${typed} fits more than one ${kind}: ${row.id}, ${other.id}.`, 'Give the whole id.');
  return row;
}

export function findRun({ store, caller }: Call, typed: string): RunRow {
  const matches = store.runs.matching(typed);
  if (matches.length === 0) {
    const names = store.runs.list().map(({ name }) => name);
    throw new SaidsoError('not_found', `There is no run ${typed}.${didYouMean(typed, names)}`, 'saidso run list');
  }
  const own = ownRuns(caller).flatMap((id) => matches.filter((run) => run.id === id && run.name === typed));
  return own[0] ?? onlyMatch(matches, 'run', typed, 'saidso run list');
}

function withoutRun(call: Call): SaidsoError {
  const ownerless: RunRow[] = [];
  for (const run of call.store.runs.list()) {
    if (ownerless.length < 5 && run.peerId === null && !isOwnerAlive(call.daemon, run)) ownerless.push(run);
  }
  const list = ownerless.map(({ id, name }) => `${name} (${id})`).join(', ');
  const [newest] = ownerless;
  const elsewhere = "Run this in the coordinator's pane, or begin a run with `saidso start`.";
  return new SaidsoError(
    'consumer_fenced',
    `You coordinate no run. You are ${describeCaller(call.caller)}.${list && ` Runs with no owner: ${list}.`}`,
    newest ? takeoverAdvice(call, newest) : nearestWorker(call.caller) ? ownTaskAdvice(call) : elsewhere,
  );
}

export function requireOwner(call: Call, runId: string): RunRow {
  const run = call.store.runs.get(runId);
  if (call.caller.runs.includes(runId)) return run;
  if (!run) throw withoutRun(call);
  const isOwned = run.peerId !== null || isOwnerAlive(call.daemon, run);
  const owner = run.peerId === null ? `${run.ownerProgram}, pid ${run.ownerPid}` : 'on another host';
  const mayHaveLostHome = run.peerId !== null && !call.daemon.homes.isAttached(run.peerId) && !nearestWorker(call.caller);
  const ifHomeIsGone = mayHaveLostHome ? ` If its link is gone for good: ${takeoverAdvice(call, run, ' --force')}` : '';
  call.refusedRunId = runId;
  throw new SaidsoError(
    'consumer_fenced',
    `Only the coordinator of run ${run.name} (${owner}${isOwned ? '' : ', now gone'}) can do that. You are ${describeCaller(call.caller)}.`,
    isOwned ? `Run this in the coordinator's pane.${ifHomeIsGone}` : takeoverAdvice(call, run),
  );
}

/** The run that the caller named, or its newest. */
export function ownedRun(call: Call, typed: string | undefined): RunRow {
  const id = typed === undefined ? call.caller.runs[0] : findRun(call, typed).id;
  if (id === undefined) throw withoutRun(call);
  return requireOwner(call, id);
}

/** Anyone may read a run by naming it. Otherwise it is the one that the caller owns, or works in. */
export function readableRun(call: Call, typed: string | undefined): RunRow | undefined {
  if (typed !== undefined) return findRun(call, typed);
  const [id] = ownRuns(call.caller);
  return id === undefined ? undefined : call.store.runs.get(id);
}

function unknownName(call: Call, run: RunRow | undefined, kind: string, name: string): SaidsoError {
  const { store, caller } = call;
  const elsewhere = caller.runs.find((id) => id !== run?.id && store.workers.named(name, id));
  const where = run ? ` in run ${run.name}.${didYouMean(name, store.workers.names(run.id))}` : ', and you are in no run.';
  const next = elsewhere
    ? `Another run of yours has one: add --run ${elsewhere}`
    : `saidso status${run ? runFlag(call, run.id) : ' --all'}`;
  return new SaidsoError('not_found', `There is no ${kind} ${name}${where}`, next);
}

export function workerIn(call: Call, run: RunRow, name: string): WorkerRow {
  const worker = call.store.workers.named(name, run.id);
  if (!worker) throw unknownName(call, run, 'worker', name);
  return worker;
}

export function requirePresent(call: Call, worker: WorkerRow): WorkerRow {
  if (worker.presence === 'present') return worker;
  const next =
    worker.presence === 'exited'
      ? `Hand it to a new process: ${commandOn(call, 'rebind', worker, ' --pid PID')}`
      : 'Adopt it again.';
  throw new SaidsoError(
    'conflict',
    `Worker ${worker.name} has ${worker.presence === 'exited' ? 'exited' : 'been released'}.`,
    next,
  );
}

/** A whole id reaches any run. A name, or a prefix, reaches only `run`. */
export function findDispatch(call: Call, typed: string, run: () => RunRow | undefined): DispatchRow {
  const { dispatches, workers } = call.store;
  const byId = typed.length === ID_LENGTH && dispatches.find(typed.toUpperCase());
  if (byId) return byId;
  const scope = run();
  const worker = scope && workers.named(typed, scope.id);
  if (worker) {
    const newest = dispatches.newestOf(worker.id);
    if (!newest)
      throw new SaidsoError('not_found', `Worker ${typed} has had no dispatch.`, 'Give it one with `saidso dispatch`.');
    return newest;
  }
  const matches = scope ? dispatches.startingWith(typed, scope.id) : [];
  if (matches.length === 0) throw unknownName(call, scope, 'worker or dispatch', typed);
  return onlyMatch(matches, 'dispatch', typed, 'saidso status');
}

export function ownedDispatch(call: Call, typed: string, typedRun: string | undefined): DispatchRow {
  const dispatch = findDispatch(call, typed, () => ownedRun(call, typedRun));
  requireOwner(call, dispatch.runId);
  if (typedRun !== undefined && findRun(call, typedRun).id !== dispatch.runId) {
    throw new SaidsoError('not_found', `Dispatch ${dispatch.id} is not in run ${typedRun}.`, 'Leave out --run.');
  }
  return dispatch;
}
