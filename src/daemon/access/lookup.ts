// Turns what a coordinator typed into rows, and fences off what is not its own.

import { SaidsoError } from '../../../protocol/errors.ts';
import { describeCaller, nearestWorker, ownRuns } from '../../rules/caller.ts';
import type { DispatchRow } from '../../store/dispatches.ts';
import type { QuestionRow } from '../../store/questions.ts';
import type { RunRow } from '../../store/runs.ts';
import type { WorkerRow } from '../../store/workers.ts';
import { didYouMean } from '../../text/suggest.ts';
import type { Actor, Context, Requester } from '../context.ts';
import { isOwnerAlive } from '../ledger/views.ts';
import { commandOn, joinCommand, ownTaskAdvice, runFlag, takeoverAdvice } from './advice.ts';
import { inRun } from './refusals.ts';

const ID_LENGTH = 26;

export function onlyMatch<Row extends { id: string }>(rows: Row[], kind: string, given: string, next: string): Row {
  const [row, other] = rows;
  if (!row) throw new SaidsoError('not_found', `There is no ${kind} ${given || 'with an empty id'}.`, next);
  if (other)
    throw new SaidsoError('not_found', `${given} fits more than one ${kind}: ${row.id}, ${other.id}.`, 'Give the whole id.');
  return row;
}

export function findRun({ store }: Context, { caller }: Requester, given: string): RunRow {
  const matches = store.runs.matching(given);
  if (matches.length === 0) {
    const names = store.runs.list().map(({ name }) => name);
    throw new SaidsoError('not_found', `There is no run ${given}.${didYouMean(given, names)}`, 'saidso run list');
  }
  const own = ownRuns(caller).flatMap((id) => matches.filter((run) => run.id === id && run.name === given));
  return own[0] ?? onlyMatch(matches, 'run', given, 'saidso run list');
}

function joinAdvice(ctx: Context, actor: Requester, run: RunRow | undefined): string | undefined {
  const command = run && joinCommand(ctx, actor, run);
  return command && `To act beside its coordinator: ${command}`;
}

function withoutRun(ctx: Context, actor: Requester): SaidsoError {
  const ownerless: RunRow[] = [];
  const runs = ctx.store.runs.list();
  for (const run of runs) {
    if (ownerless.length < 5 && run.remoteId === null && !isOwnerAlive(ctx, run)) ownerless.push(run);
  }
  const list = ownerless.map(({ id, name }) => `${name} (${id})`).join(', ');
  const [newest] = ownerless;
  const elsewhere =
    runs.length > 1
      ? 'Find the run with `saidso run list`, then join it with `saidso run join RUN`.'
      : (joinAdvice(ctx, actor, runs[0]) ?? "Run this in the coordinator's pane, or begin a run with `saidso start`.");
  return new SaidsoError(
    'consumer_fenced',
    `You coordinate no run. You are ${describeCaller(actor.caller)}.${list && ` Runs with no owner: ${list}.`}`,
    newest ? takeoverAdvice(ctx, actor, newest) : nearestWorker(actor.caller) ? ownTaskAdvice(ctx, actor) : elsewhere,
  );
}

export function requireOwner(ctx: Context, actor: Requester, runId: string): RunRow {
  const run = ctx.store.runs.find(runId);
  if (!run) throw withoutRun(ctx, actor);
  if (actor.caller.runs.includes(runId)) return run;
  const isOwned = run.remoteId !== null || isOwnerAlive(ctx, run);
  const owner = run.remoteId === null ? `${run.ownerProgram}, pid ${run.ownerPid}` : 'on another host';
  const mayHaveLostHome = run.remoteId !== null && !ctx.isLinked(run.remoteId) && !nearestWorker(actor.caller);
  const ifHomeIsGone = mayHaveLostHome ? ` If its link is gone for good: ${takeoverAdvice(ctx, actor, run, ' --force')}` : '';
  const error = new SaidsoError(
    'consumer_fenced',
    `Only the coordinator of run ${run.name} (${owner}${isOwned ? '' : ', now gone'}) can do that. You are ${describeCaller(actor.caller)}.`,
    isOwned
      ? (joinAdvice(ctx, actor, run) ?? `Run this in the coordinator's pane.${ifHomeIsGone}`)
      : takeoverAdvice(ctx, actor, run),
  );
  throw inRun(runId, error);
}

/** The run that the caller named, or its newest. */
export function ownedRun(ctx: Context, actor: Requester, given: string | undefined): RunRow {
  const id = given === undefined ? actor.caller.runs[0] : findRun(ctx, actor, given).id;
  if (id === undefined) throw withoutRun(ctx, actor);
  return requireOwner(ctx, actor, id);
}

/** Anyone may read a run by naming it. Otherwise it is the one that the caller owns, or works in. */
export function readableRun(ctx: Context, actor: Requester, given: string | undefined): RunRow | undefined {
  if (given !== undefined) return findRun(ctx, actor, given);
  const [id] = ownRuns(actor.caller);
  return id === undefined ? undefined : ctx.store.runs.get(id);
}

function unknownName(ctx: Context, actor: Requester, run: RunRow | undefined, kind: string, name: string): SaidsoError {
  const { store } = ctx;
  const { caller } = actor;
  const task = run && store.tasks.named(name, run.id);
  if (task) {
    const message = `Task ${name} is ${task.state}, and has had no worker.`;
    return new SaidsoError('not_found', message, `To see why: saidso task list${runFlag(actor, task.runId)}`);
  }
  const others = run ? caller.runs : store.runs.list().map(({ id }) => id);
  const elsewhere = others.find((id) => id !== run?.id && store.workers.named(name, id));
  const where = run ? ` in run ${run.name}.${didYouMean(name, store.workers.names(run.id))}` : ', and you are in no run.';
  const next = elsewhere
    ? `${run ? 'Another run of yours' : 'A run'} has one: add --run ${elsewhere}`
    : `saidso status${run ? runFlag(actor, run.id) : ' --all'}`;
  return new SaidsoError('not_found', `There is no ${kind} ${name}${where}`, next);
}

export function workerIn(ctx: Context, actor: Requester, run: RunRow, name: string): WorkerRow {
  const worker = ctx.store.workers.named(name, run.id);
  if (!worker) throw unknownName(ctx, actor, run, 'worker', name);
  return worker;
}

export function requireOpen(actor: Actor, worker: WorkerRow): WorkerRow {
  if (worker.closure !== 'closing') return worker;
  throw new SaidsoError(
    'conflict',
    `Worker ${worker.name} is being closed.`,
    `To wait for that: ${commandOn(actor, 'close', worker)}`,
  );
}

export function requirePresent(actor: Actor, worker: WorkerRow): WorkerRow {
  if (requireOpen(actor, worker).presence === 'present') return worker;
  const next =
    worker.presence === 'exited'
      ? worker.launched
        ? `To launch it again: ${commandOn(actor, worker.taskId === null ? 'restart' : 'task retry', worker)}`
        : `Hand it to a new process: ${commandOn(actor, 'rebind', worker, ' --pid PID')}`
      : 'Adopt it again.';
  throw new SaidsoError(
    'conflict',
    `Worker ${worker.name} has ${worker.presence === 'exited' ? 'exited' : 'been released'}.`,
    next,
  );
}

/** Anyone may read a worker of a run that it names, or is in. */
export function readableWorker(
  ctx: Context,
  actor: Requester,
  { name, run }: { name: string; run?: string | undefined },
): WorkerRow {
  const scope = readableRun(ctx, actor, run);
  if (!scope) throw unknownName(ctx, actor, scope, 'worker', name);
  return workerIn(ctx, actor, scope, name);
}

export function requireIdle({ store }: Context, worker: WorkerRow): WorkerRow {
  const active = store.dispatches.activeOf(worker.id);
  if (!active) return worker;
  const next = `Wait for its report, or: saidso abandon ${active.id}`;
  throw new SaidsoError('conflict', `Worker ${worker.name} still has dispatch ${active.id}, which is ${active.state}.`, next);
}

export function ownedWorker(
  ctx: Context,
  actor: Requester,
  { name, run }: { name: string; run?: string | undefined },
): WorkerRow {
  return workerIn(ctx, actor, ownedRun(ctx, actor, run), name);
}

/** A whole id reaches any run. A name, or a prefix, reaches only `run`. */
export function findDispatch(ctx: Context, actor: Requester, given: string, run: () => RunRow | undefined): DispatchRow {
  const { dispatches, workers } = ctx.store;
  const byId = given.length === ID_LENGTH && dispatches.find(given.toUpperCase());
  if (byId && ctx.store.runs.find(byId.runId)) return byId;
  const scope = run();
  const worker = scope && workers.named(given, scope.id);
  if (worker) {
    const newest = dispatches.newestOf(worker.id);
    if (!newest)
      throw new SaidsoError('not_found', `Worker ${given} has had no dispatch.`, 'Give it one with `saidso dispatch`.');
    return newest;
  }
  const matches = scope ? dispatches.startingWith(given, scope.id) : [];
  if (matches.length === 0) throw unknownName(ctx, actor, scope, 'worker or dispatch', given);
  return onlyMatch(matches, 'dispatch', given, 'saidso status');
}

export function ownedDispatch(
  ctx: Context,
  actor: Requester,
  { dispatch: given, run: givenRun }: { dispatch: string; run?: string | undefined },
): DispatchRow {
  const dispatch = findDispatch(ctx, actor, given, () => ownedRun(ctx, actor, givenRun));
  requireOwner(ctx, actor, dispatch.runId);
  if (givenRun !== undefined && findRun(ctx, actor, givenRun).id !== dispatch.runId) {
    throw new SaidsoError('not_found', `Dispatch ${dispatch.id} is not in run ${givenRun}.`, 'Leave out --run.');
  }
  return dispatch;
}

/** By its id, or by the name of a worker that has one open. A name goes before a prefix of an id. */
export function findQuestion(ctx: Context, actor: Requester, given: string, givenRun: string | undefined): QuestionRow {
  const { questions, workers, dispatches } = ctx.store;
  const matches = questions.startingWith(given);
  const run = readableRun(ctx, actor, givenRun);
  const worker = run && matches[0]?.id.length !== given.length ? workers.named(given, run.id) : undefined;
  if (!worker) {
    if (!run && matches.length === 0 && given.length < ID_LENGTH) throw withoutRun(ctx, actor);
    const suggestion = run ? didYouMean(given, workers.names(run.id)) : '';
    return onlyMatch(matches, 'question or worker', given, `${suggestion} \`saidso status\` lists the open ones.`.trimStart());
  }
  requireOwner(ctx, actor, worker.runId);
  const dispatch = dispatches.activeOf(worker.id);
  const [question, ...others] = dispatch ? questions.at('open', dispatch.id) : [];
  if (!question)
    throw new SaidsoError('not_found', `Worker ${given} has no open question.`, `saidso status${runFlag(actor, worker.runId)}`);
  if (others.length === 0) return question;
  const message = `Worker ${given} has ${others.length + 1} open questions, so its name does not say which.`;
  throw new SaidsoError('conflict', message, `To answer the oldest: saidso reply ${question.id} TEXT`);
}
