// Rows as callers see them.

import type { Message, Question, Refusal, Report, Run, Worker } from '../../../protocol/objects.ts';
import type { Worktree } from '../../../protocol/proof.ts';
import type { MessageRow } from '../../store/messages.ts';
import type { OperatorRow } from '../../store/operators.ts';
import type { QuestionRow } from '../../store/questions.ts';
import type { RefusalRow } from '../../store/refusals.ts';
import type { ReportRow } from '../../store/reports.ts';
import type { RunRow } from '../../store/runs.ts';
import type { Store } from '../../store/store.ts';
import type { Form } from '../../store/texts.ts';
import { type WorkerRow, whereIs } from '../../store/workers.ts';
import type { Context } from '../context.ts';

export function iso(at: number): string {
  return new Date(at).toISOString();
}

export function isOwnerAlive(ctx: Context, { owner, ownerPid }: RunRow): boolean {
  return owner !== null && ownerPid !== null && ctx.processes.isAlive(ownerPid, owner);
}

export function liveOperators({ store, processes }: Context, runId: string): OperatorRow[] {
  return store.operators.of(runId).filter(({ pid, incarnation }) => processes.isAlive(pid, incarnation));
}

export function runView(ctx: Context, run: RunRow): Run {
  return {
    id: run.id,
    name: run.name,
    owner: run.ownerPid === null ? null : { pid: run.ownerPid, program: run.ownerProgram ?? '', alive: isOwnerAlive(ctx, run) },
    operators: liveOperators(ctx, run.id).map(({ pid, program }) => ({ pid, program })),
    parentWorker: run.parentWorkerId,
    createdAt: iso(run.createdAt),
  };
}

function agentView({ agents }: Store, workerId: string): Worker['agent'] {
  const agent = agents.of(workerId);
  if (!agent?.name) return null;
  const { name, session, activity } = agent;
  return {
    name,
    session,
    sessionVerified: agent.sessionVerified === 1,
    activity,
    since: iso(agent.activitySince),
    cause: agent.cause ?? undefined,
    detail: agent.detail ?? undefined,
  };
}

/** Whether this host runs the worker, or can reach the one that does. */
export function isInReach(ctx: Context, worker: WorkerRow): boolean {
  const where = whereIs(worker);
  return where.is !== 'far' || ctx.isLinked(where.linkId);
}

export function worktreeView({ worktree }: WorkerRow): Worktree | null {
  return JSON.parse(worktree ?? 'null');
}

export function workerView(ctx: Context, worker: WorkerRow): Worker {
  const { id, runId, name, host, pid, pane, presence, logFile } = worker;
  const isInSight = presence === 'present' && pid !== null && isInReach(ctx, worker);
  const liveness = presence === 'exited' ? 'exited' : isInSight ? 'alive' : 'unverifiable';
  return {
    id,
    run: runId,
    name,
    host,
    pid,
    pane,
    liveness,
    presence: presence === 'exited' && worker.closure === 'closed' ? 'closed' : presence,
    exit: JSON.parse(worker.exit ?? 'null'),
    restart: worker.restart === null ? undefined : JSON.parse(worker.restart),
    launched: worker.launched === 1,
    logFile,
    worktree: worktreeView(worker),
    ...(presence === 'present' && worker.setup === 'running' && { settingUp: true }),
    ...(worker.taskId !== null && { isTask: true }),
    ...(worker.taskId !== null && ctx.store.tasks.find(worker.taskId)?.reviewOf && { isReviewer: true }),
    unread: ctx.store.messages.unreadCount(id),
    agent: agentView(ctx.store, id),
  };
}

export function questionView({ store }: Context, question: QuestionRow, form: Form = 'whole'): Question {
  const { id, dispatchId, text, options, answer, stage } = question;
  return {
    id,
    dispatch: dispatchId,
    worker: store.workers.get(store.dispatches.get(dispatchId).workerId).name,
    text: store.texts.read(text, form),
    options: store.texts.readList(options, form),
    answer: store.texts.read(answer, form),
    open: stage === 'open',
    askedAt: iso(question.askedAt),
  };
}

/** Pass `text` if it is at hand, to save reading it from the store. */
export function messageView({ store }: Context, message: MessageRow, text: string = store.texts.read(message.text)): Message {
  return { id: message.id, worker: store.workers.get(message.workerId).name, text, sentAt: iso(message.sentAt) };
}

export function refusalView({ store: { texts } }: Context, refusal: RefusalRow, form: Form = 'whole'): Refusal {
  const { id, dispatchId, code, method, text, outcome, files, caller, reason, accepted, at } = refusal;
  return {
    id,
    dispatch: dispatchId,
    code,
    method,
    text: texts.read(text, form),
    outcome,
    files: texts.readList(files, form),
    data: texts.readValue(refusal.data, form),
    because: texts.read(refusal.because, form) ?? undefined,
    title: refusal.title ?? undefined,
    caller: JSON.parse(caller),
    reason: reason ?? undefined,
    accepted: accepted === 1,
    at: iso(at),
  };
}

export function reportView(
  { store: { texts } }: Context,
  { outcome, summary, files, data, because, title }: ReportRow,
  form: Form = 'whole',
): Report {
  return {
    outcome,
    summary: texts.read(summary, form),
    files: texts.readList(files, form),
    data: texts.readValue(data, form),
    because: texts.read(because, form) ?? undefined,
    title: title ?? undefined,
  };
}
