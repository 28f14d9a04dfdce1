// A dispatch as callers see it: with its task, reports, questions and refusals, whole or cut short.

import { LIMITS } from '../../../protocol/limits.ts';
import type { Dispatch } from '../../../protocol/objects.ts';
import { isInReview } from '../../rules/review.ts';
import type { AlarmRow } from '../../store/alarms.ts';
import type { DispatchRow } from '../../store/dispatches.ts';
import type { QuestionRow } from '../../store/questions.ts';
import { usageOf } from '../../store/readings.ts';
import type { RefusalRow } from '../../store/refusals.ts';
import type { ReportRow } from '../../store/reports.ts';
import type { SnapshotRow } from '../../store/snapshots.ts';
import type { Store } from '../../store/store.ts';
import type { SubmissionRow } from '../../store/submissions.ts';
import { type Form, formThatFits, type Stored } from '../../store/texts.ts';
import { whereIs } from '../../store/workers.ts';
import type { Context } from '../context.ts';
import { earlierSuccessOf, taskStateOf } from './attempts.ts';
import { landingView } from './landings.ts';
import { changesView, checkTermsOf, checkView, heldView } from './proof.ts';
import { reviewReportOf, reviewView } from './reviews.ts';
import { iso, questionView, refusalView, reportView } from './rows.ts';
import { spendingOf } from './spending.ts';
import { checksOf, takesSubmissions } from './submissions.ts';

/** All the rows of one dispatch. They are small, because long texts are stored apart. */
export interface DispatchRows {
  dispatch: DispatchRow;
  task: Stored;
  reports: ReportRow[];
  questions: QuestionRow[];
  escalations: AlarmRow[];
  refusals: RefusalRow[];
  checks: SubmissionRow[];
  snapshot: SnapshotRow | undefined;
  review: ReportRow | undefined;
}

const SHORT_ESCALATIONS = 3;

export function rowsOf(ctx: Context, id: string, form: Form): DispatchRows {
  const { store } = ctx;
  const { dispatches, questions, refusals } = store;
  const dispatch = dispatches.get(id);
  const hasProof = takesSubmissions(ctx, dispatch);
  return {
    dispatch,
    task: dispatches.task(id),
    reports: dispatches.reports(id),
    questions: questions.of(id),
    escalations: store.alarms.escalationsOf(id, form === 'short' ? SHORT_ESCALATIONS : LIMITS.listedEscalations),
    refusals: refusals.of(id),
    checks: hasProof ? checksOf(ctx, dispatch) : [],
    snapshot: hasProof ? store.snapshots.of(id) : undefined,
    review: reviewReportOf(ctx, dispatch),
  };
}

function textsIn({
  dispatch,
  task,
  reports,
  questions,
  escalations,
  refusals,
  checks,
  snapshot,
  review,
}: DispatchRows): (Stored | null)[] {
  return [
    task,
    dispatch.reason,
    ...reports.flatMap(({ summary, files, data, because }) => [summary, files, data, because]),
    dispatch.checkCommand,
    dispatch.dataSchema,
    dispatch.note,
    dispatch.handover,
    ...checks.flatMap(({ summary, tail }) => [summary, tail]),
    ...(snapshot ? [snapshot.files, snapshot.unchanged, snapshot.nested] : []),
    ...(review ? [review.summary, review.data] : []),
    ...questions.flatMap(({ text, options, answer }) => [text, options, answer]),
    ...escalations.map(({ text }) => text),
    ...refusals.flatMap(({ text, files, data, because }) => [text, files, data, because]),
  ];
}

export function formThatFitsRows(all: DispatchRows[], wanted: Form): Form {
  return wanted === 'short' ? wanted : formThatFits(all.flatMap(textsIn), wanted);
}

/** The run's id at its home, so that a dispatch names the same run at both ends of a link. */
function homeRunId({ workers, runs }: Store, { runId, workerId }: DispatchRow): string {
  return whereIs(workers.get(workerId)).is === 'guest' ? (runs.get(runId).homeRunId ?? runId) : runId;
}

/** `core` is the form for the main texts, such as the task and the first report. `form` is for the rest. */
export function viewOf(ctx: Context, rows: DispatchRows, form: Form, core: Form = form): Dispatch {
  const { store, heartbeats } = ctx;
  const { dispatch } = rows;
  const { phase, lastHeartbeatAt, lastCallAt } = heartbeats.of(dispatch);
  const [report, ...amendments] = rows.reports;
  const worker = store.workers.get(dispatch.workerId);
  // Saves the query for the task where it could add nothing: a first, unplanned attempt with no change, hold or limit.
  const isPlain = !(worker.taskId || rows.snapshot || dispatch.isUnapproved || dispatch.attempt > 1 || dispatch.limitMet);
  const task = isPlain ? undefined : store.tasks.find(dispatch.taskId);
  return {
    id: dispatch.id,
    run: homeRunId(store, dispatch),
    worker: worker.name,
    workerId: dispatch.workerId,
    state: dispatch.state,
    taskState: taskStateOf(task, dispatch),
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
    note: store.texts.read(dispatch.note, core) ?? undefined,
    handover: store.texts.read(dispatch.handover, core) ?? undefined,
    schema: store.texts.readValue(dispatch.dataSchema, core),
    check: checkTermsOf(ctx, dispatch, core),
    checks: rows.checks.map((submission) => checkView(ctx, submission, form)),
    changes: rows.snapshot ? changesView(ctx, rows.snapshot, core) : null,
    held: heldView(ctx, dispatch, core) ?? undefined,
    inReview: (task?.dispatchId === dispatch.id && isInReview(task)) || undefined,
    review: rows.review && reviewView(ctx, rows.review, form),
    landing: (task && landingView(ctx, task, dispatch.id)) ?? undefined,
    earlierSuccess: earlierSuccessOf(ctx, task, dispatch),
    usage: usageOf(dispatch) ?? undefined,
    total: (dispatch.attempt > 1 || dispatch.limitMet) && task?.dispatchId === dispatch.id ? spendingOf(ctx, task) : undefined,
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
  return viewOf(ctx, rows, formThatFitsRows([rows], wanted), wanted);
}
