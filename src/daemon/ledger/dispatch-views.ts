// A dispatch as callers see it: with its task, reports, questions and refusals, whole or cut short.

import { LIMITS } from '../../../protocol/limits.ts';
import type { Dispatch } from '../../../protocol/objects.ts';
import type { AlarmRow } from '../../store/alarms.ts';
import type { DispatchRow, ReportRow } from '../../store/dispatches.ts';
import type { QuestionRow } from '../../store/questions.ts';
import type { RefusalRow } from '../../store/refusals.ts';
import type { Store } from '../../store/store.ts';
import { type Form, formThatFits, type Stored } from '../../store/texts.ts';
import { whereIs } from '../../store/workers.ts';
import type { Context } from '../context.ts';
import { iso, questionView, refusalView, reportView } from './views.ts';

/** All the rows of one dispatch. They are small, because long texts are stored apart. */
export interface DispatchRows {
  dispatch: DispatchRow;
  task: Stored;
  reports: ReportRow[];
  questions: QuestionRow[];
  escalations: AlarmRow[];
  refusals: RefusalRow[];
}

const SHORT_ESCALATIONS = 3;

export function rowsOf({ store }: Context, id: string, form: Form): DispatchRows {
  const { dispatches, questions, refusals } = store;
  return {
    dispatch: dispatches.get(id),
    task: dispatches.task(id),
    reports: dispatches.reports(id),
    questions: questions.of(id),
    escalations: store.alarms.escalationsOf(id, form === 'short' ? SHORT_ESCALATIONS : LIMITS.listedEscalations),
    refusals: refusals.of(id),
  };
}

function textsIn({ dispatch, task, reports, questions, escalations, refusals }: DispatchRows): (Stored | null)[] {
  return [
    task,
    dispatch.reason,
    ...reports.flatMap(({ summary, files }) => [summary, files]),
    ...questions.flatMap(({ text, options, answer }) => [text, options, answer]),
    ...escalations.map(({ text }) => text),
    ...refusals.flatMap(({ text, files }) => [text, files]),
  ];
}

export function fittingForm(all: DispatchRows[], wanted: Form): Form {
  return wanted === 'short' ? wanted : formThatFits(all.flatMap(textsIn), wanted);
}

/** A dispatch names the same run on both ends of a link. */
function homeRunId({ workers, runs }: Store, { runId, workerId }: DispatchRow): string {
  return whereIs(workers.get(workerId)).is === 'guest' ? (runs.get(runId).homeRunId ?? runId) : runId;
}

/** `core` is the form of the task and of the first report. */
export function viewOf(ctx: Context, rows: DispatchRows, form: Form, core: Form = form): Dispatch {
  const { store, heartbeats } = ctx;
  const { dispatch } = rows;
  const { phase, lastHeartbeatAt, lastCallAt } = heartbeats.of(dispatch);
  const [report, ...amendments] = rows.reports;
  return {
    id: dispatch.id,
    run: homeRunId(store, dispatch),
    worker: store.workers.get(dispatch.workerId).name,
    workerId: dispatch.workerId,
    state: dispatch.state,
    task: store.texts.read(rows.task, core),
    taskDigest: dispatch.taskDigest,
    attempt: dispatch.attempt,
    phase,
    lastHeartbeatAt: lastHeartbeatAt === null ? null : iso(lastHeartbeatAt),
    lastCallAt: lastCallAt === null ? null : iso(lastCallAt),
    silent: heartbeats.isSilent(dispatch),
    report: report ? reportView(ctx, report, core) : null,
    amendments: amendments.map((amendment) => reportView(ctx, amendment, form)),
    unreadAtReport: dispatch.unreadAtReport,
    settledBy: dispatch.settledBy,
    reason: store.texts.read(dispatch.reason, form),
    questions: rows.questions.map((question) => questionView(ctx, question, form)),
    escalations: rows.escalations.map(({ text, at }) => ({ text: store.texts.read(text, form), at: iso(at) })),
    refusals: rows.refusals.map((refusal) => refusalView(ctx, refusal, form)),
    createdAt: iso(dispatch.createdAt),
    changedAt: iso(dispatch.changedAt),
    ...(form === 'short' && { abridged: true }),
  };
}

export function dispatchView(ctx: Context, id: string, wanted: Form = 'whole'): Dispatch {
  const rows = rowsOf(ctx, id, wanted);
  return viewOf(ctx, rows, fittingForm([rows], wanted), wanted);
}
