// Resolves the names and ids in a request to rows, and refuses access to runs that the caller does not own.

import { type Advice, saidso } from '../../../protocol/commands.ts';
import type { SaidsoError } from '../../../protocol/errors.ts';
import { nearestWorker, ownRuns } from '../../rules/caller.ts';
import type { DispatchRow } from '../../store/dispatches.ts';
import type { QuestionRow } from '../../store/questions.ts';
import type { RunRow } from '../../store/runs.ts';
import type { TaskRow } from '../../store/tasks.ts';
import type { WorkerRow } from '../../store/workers.ts';
import { didYouMean } from '../../text/suggest.ts';
import type { Actor, Context, Requester } from '../context.ts';
import { isOwnerAlive } from '../views/rows.ts';
import { dispatchErrors } from '../wording/dispatches.ts';
import { requestErrors } from '../wording/requests.ts';
import { runErrors } from '../wording/runs.ts';
import { taskErrors } from '../wording/tasks.ts';
import { workerErrors } from '../wording/workers.ts';
import { adviceForWorker, joinCommand, takeoverAdvice } from './advice.ts';
import { listOtherRuns } from './other-runs.ts';
import { inRun } from './refusals.ts';

const ID_LENGTH = 26;

type Named = { name: string; run?: string | undefined };

export function onlyMatch<Row extends { id: string }>(rows: Row[], kind: string, given: string, advice: Advice): Row {
  const [row, other] = rows;
  if (!row) throw requestErrors.noMatch(kind, given, advice);
  if (other) throw requestErrors.ambiguous(kind, given, [row.id, other.id]);
  return row;
}

export function findRun({ store }: Context, { caller }: Requester, given: string): RunRow {
  const matches = store.runs.matching(given);
  if (matches.length === 0)
    throw runErrors.unknown(
      given,
      store.runs.list().map(({ name }) => name),
    );
  const own = ownRuns(caller).flatMap((id) => matches.filter((run) => run.id === id && run.name === given));
  return own[0] ?? onlyMatch(matches, 'run', given, saidso('run list'));
}

function noRunError(ctx: Context, actor: Requester): SaidsoError {
  const ownerless: RunRow[] = [];
  const runs = ctx.store.runs.list();
  for (const run of runs) {
    if (ownerless.length < 5 && run.remoteId === null && !isOwnerAlive(ctx, run)) ownerless.push(run);
  }
  const [[newest], [only, other]] = [ownerless, runs];
  const otherwise = newest ? takeoverAdvice(ctx, actor, newest) : nearestWorker(actor.caller) && adviceForWorker(ctx, actor);
  return runErrors.noneOwned(actor, ownerless, other !== undefined, {
    otherwise,
    join: only && !other ? joinCommand(ctx, actor, only) : undefined,
  });
}

export function requireOwner(ctx: Context, actor: Requester, runId: string): RunRow {
  const run = ctx.store.runs.find(runId);
  if (!run) throw noRunError(ctx, actor);
  if (actor.caller.runs.includes(runId)) return run;
  const isOwned = run.remoteId !== null || isOwnerAlive(ctx, run);

  const mayHaveLostHome = run.remoteId !== null && !ctx.isLinked(run.remoteId) && !nearestWorker(actor.caller);
  const alternatives = isOwned ? { join: joinCommand(ctx, actor, run) } : { otherwise: takeoverAdvice(ctx, actor, run) };
  throw inRun(
    runId,
    runErrors.notOwner(actor, run, isOwned, alternatives, mayHaveLostHome && takeoverAdvice(ctx, actor, run, '--force')),
  );
}

/** The run that the caller named, or else the caller's newest run. */
export function ownedRun(ctx: Context, actor: Requester, given: string | undefined): RunRow {
  const id = given === undefined ? actor.caller.runs[0] : findRun(ctx, actor, given).id;
  if (id === undefined) throw noRunError(ctx, actor);
  return requireOwner(ctx, actor, id);
}

/** Anyone may read a run by naming it. The default is the run that the caller owns or works in. */
export function readableRun(ctx: Context, actor: Requester, given: string | undefined): RunRow | undefined {
  if (given !== undefined) return findRun(ctx, actor, given);
  const [id] = ownRuns(actor.caller);
  return id === undefined ? undefined : ctx.store.runs.get(id);
}

function unknownNameError(ctx: Context, actor: Requester, run: RunRow | undefined, kind: string, name: string): SaidsoError {
  const { store } = ctx;
  const { caller } = actor;
  const task = run && store.tasks.named(name, run.id);
  if (task) return taskErrors.noWorkerYet(actor, task);
  const others = run ? caller.runs : store.runs.list().map(({ id }) => id);
  const elsewhere = others.find((id) => id !== run?.id && store.workers.named(name, id));
  return workerErrors.unknown(actor, kind, name, run, run ? store.workers.names(run.id) : [], elsewhere);
}

export function workerIn(ctx: Context, actor: Requester, run: RunRow, name: string): WorkerRow {
  const worker = ctx.store.workers.named(name, run.id);
  if (!worker) throw unknownNameError(ctx, actor, run, 'worker', name);
  return worker;
}

export function requireOpen(actor: Actor, worker: WorkerRow): WorkerRow {
  if (worker.closure !== 'closing') return worker;
  throw workerErrors.closing(actor, worker);
}

export function requirePresent(actor: Actor, worker: WorkerRow): WorkerRow {
  if (requireOpen(actor, worker).presence === 'present') return worker;
  throw worker.presence === 'exited' ? workerErrors.exited(actor, worker) : workerErrors.released(worker);
}

/** Anyone may read a worker, in the named run or else in the caller's run. */
export function readableWorker(ctx: Context, actor: Requester, { name, run }: Named): WorkerRow {
  const scope = readableRun(ctx, actor, run);
  if (!scope) throw unknownNameError(ctx, actor, scope, 'worker', name);
  return workerIn(ctx, actor, scope, name);
}

export function requireIdle({ store }: Context, worker: WorkerRow): WorkerRow {
  const active = store.dispatches.activeOf(worker.id);
  if (!active) return worker;
  throw workerErrors.busy(worker, active);
}

export function ownedWorker(ctx: Context, actor: Requester, { name, run }: Named): WorkerRow {
  return workerIn(ctx, actor, ownedRun(ctx, actor, run), name);
}

/** A full id is looked up in every run. A worker's name or an id prefix is looked up only in `run`. */
export function findDispatch(ctx: Context, actor: Requester, given: string, run: () => RunRow | undefined): DispatchRow {
  const { dispatches, workers } = ctx.store;
  const byId = given.length === ID_LENGTH && dispatches.find(given.toUpperCase());
  if (byId && ctx.store.runs.find(byId.runId)) return byId;
  const scope = run();
  const worker = scope && workers.named(given, scope.id);
  if (worker) {
    const newest = dispatches.newestOf(worker.id);
    if (!newest) throw workerErrors.neverDispatched(actor, worker);
    return newest;
  }
  const matches = scope ? dispatches.startingWith(given, scope.id) : [];
  if (matches.length === 0) throw unknownNameError(ctx, actor, scope, 'worker or dispatch', given);
  return onlyMatch(matches, 'dispatch', given, saidso('status'));
}

export function ownedDispatch(
  ctx: Context,
  actor: Requester,
  { dispatch: given, run: givenRun }: { dispatch: string; run?: string | undefined },
): DispatchRow {
  const dispatch = findDispatch(ctx, actor, given, () => ownedRun(ctx, actor, givenRun));
  requireOwner(ctx, actor, dispatch.runId);
  if (givenRun !== undefined && findRun(ctx, actor, givenRun).id !== dispatch.runId) throw runErrors.notInRun(dispatch, givenRun);
  return dispatch;
}

/** Finds a question by id, or by the name of a worker with one open question. A name wins over an id prefix. */
export function findQuestion(ctx: Context, actor: Requester, given: string, givenRun: string | undefined): QuestionRow {
  const { questions, workers, dispatches } = ctx.store;
  const matches = questions.startingWith(given);
  const run = readableRun(ctx, actor, givenRun);
  const worker = run && matches[0]?.id.length !== given.length ? workers.named(given, run.id) : undefined;
  if (!worker) {
    if (!run && matches.length === 0 && given.length < ID_LENGTH) throw noRunError(ctx, actor);
    const suggestion = run ? didYouMean(given, workers.names(run.id)) : '';
    return onlyMatch(matches, 'question or worker', given, [
      `${suggestion} To list the open ones:`.trimStart(),
      saidso('status'),
    ]);
  }
  requireOwner(ctx, actor, worker.runId);
  const dispatch = dispatches.activeOf(worker.id);
  const [question, ...others] = dispatch ? questions.at('open', dispatch.id) : [];
  if (!question) throw dispatchErrors.noOpenQuestion(actor, worker);
  if (others.length === 0) return question;
  throw dispatchErrors.severalQuestions(
    worker,
    [question, ...others].map(({ id }) => id),
  );
}

/** `verb` is the command that the error suggests repeating with --run. */
export function requireReadableRun(ctx: Context, actor: Requester, given: string | undefined, verb: string): RunRow {
  const run = readableRun(ctx, actor, given);
  if (!run) throw runErrors.inNoRun(listOtherRuns(ctx, actor), verb);
  return run;
}

/** Finds a planned task by name. Otherwise `given` is a dispatch id or a worker's name, and means that dispatch's task. */
export function ownedTask(ctx: Context, actor: Requester, given: string, run: string | undefined): TaskRow {
  const { tasks, dispatches, workers } = ctx.store;
  if (!dispatches.find(given.toUpperCase())) {
    const scope = ownedRun(ctx, actor, run);
    const planned = tasks.named(given, scope.id);
    if (planned) return planned;
    if (!workers.named(given, scope.id) && dispatches.startingWith(given, scope.id).length === 0)
      throw taskErrors.unknown(actor, given, scope, [...tasks.names(scope.id), ...workers.names(scope.id)]);
  }
  return tasks.get(ownedDispatch(ctx, actor, { dispatch: given, run }).taskId);
}
