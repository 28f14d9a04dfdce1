// Rows as callers see them.

import type { Dispatch, Message, Question, Refusal, Run, Worker } from '../../protocol/objects.ts';
import type { DispatchRow } from '../store/dispatches.ts';
import type { MessageRow } from '../store/messages.ts';
import type { QuestionRow } from '../store/questions.ts';
import type { RefusalRow } from '../store/refusals.ts';
import type { RunRow } from '../store/runs.ts';
import type { Store } from '../store/store.ts';
import type { WorkerRow } from '../store/workers.ts';
import type { Daemon } from './daemon.ts';

function iso(at: number): string {
  return new Date(at).toISOString();
}

export function isOwnerAlive(daemon: Daemon, { owner, ownerPid }: RunRow): boolean {
  return owner !== null && ownerPid !== null && daemon.processes.isAlive(ownerPid, owner);
}

export function runView(daemon: Daemon, run: RunRow): Run {
  return {
    id: run.id,
    name: run.name,
    owner:
      run.ownerPid === null ? null : { pid: run.ownerPid, program: run.ownerProgram ?? '', alive: isOwnerAlive(daemon, run) },
    parentWorker: run.parentWorkerId,
    createdAt: iso(run.createdAt),
  };
}

function agentView({ agents }: Store, workerId: string): Worker['agent'] {
  const agent = agents.of(workerId);
  if (!agent?.name) return null;
  const { name, session, activity } = agent;
  return { name, session, sessionVerified: agent.sessionVerified === 1, activity, since: iso(agent.activitySince) };
}

export function workerView(daemon: Daemon, worker: WorkerRow): Worker {
  const { id, runId, name, host, pid, pane, presence, logFile } = worker;
  const isInSight = presence === 'present' && (host === null || (pid !== null && daemon.links.isUp(worker.peerId)));
  const liveness = presence === 'exited' ? 'exited' : isInSight ? 'alive' : 'unverifiable';
  return {
    id,
    run: runId,
    name,
    host,
    pid,
    pane,
    liveness,
    launched: worker.launched === 1,
    logFile,
    unread: daemon.store.messages.unreadCount(id),
    agent: agentView(daemon.store, id),
  };
}

export function questionView({ store }: Daemon, question: QuestionRow): Question {
  const { id, dispatchId, text, answer, stage } = question;
  const worker = store.workers.get(store.dispatches.get(dispatchId).workerId).name;
  return {
    id,
    dispatch: dispatchId,
    worker,
    text,
    options: JSON.parse(question.options),
    answer,
    open: stage === 'open',
    askedAt: iso(question.askedAt),
  };
}

export function messageView({ store }: Daemon, { id, workerId, text, sentAt }: MessageRow): Message {
  return { id, worker: store.workers.get(workerId).name, text, sentAt: iso(sentAt) };
}

export function refusalView(refusal: RefusalRow): Refusal {
  const { id, dispatchId, code, method, text, outcome, files, caller, reason, accepted, at } = refusal;
  return {
    id,
    dispatch: dispatchId,
    code,
    method,
    text,
    outcome,
    files: JSON.parse(files),
    caller: JSON.parse(caller),
    reason: reason ?? undefined,
    accepted: accepted === 1,
    at: iso(at),
  };
}

/** A dispatch names the same run on both ends of a link. */
function homeRunId({ workers, runs }: Store, { runId, workerId }: DispatchRow): string {
  return workers.get(workerId).peerId === null ? runId : (runs.get(runId).homeRunId ?? runId);
}

export function dispatchView(daemon: Daemon, id: string): Dispatch {
  const { store, signs } = daemon;
  const dispatch: DispatchRow = store.dispatches.get(id);
  const { phase, lastHeartbeatAt, lastCallAt } = signs.of(dispatch);
  const [report = null, ...amendments] = store.dispatches.reports(id);
  return {
    id,
    run: homeRunId(store, dispatch),
    worker: store.workers.get(dispatch.workerId).name,
    workerId: dispatch.workerId,
    state: dispatch.state,
    task: store.dispatches.task(id),
    taskDigest: dispatch.taskDigest,
    attempt: dispatch.attempt,
    phase,
    lastHeartbeatAt: lastHeartbeatAt === null ? null : iso(lastHeartbeatAt),
    lastCallAt: lastCallAt === null ? null : iso(lastCallAt),
    silent: signs.isSilent(dispatch),
    report,
    amendments,
    unreadAtReport: dispatch.unreadAtReport,
    settledBy: dispatch.settledBy,
    reason: dispatch.reason,
    questions: store.questions.of(id).map((question) => questionView(daemon, question)),
    refusals: store.refusals.of(id).map(refusalView),
    createdAt: iso(dispatch.createdAt),
    changedAt: iso(dispatch.changedAt),
  };
}
