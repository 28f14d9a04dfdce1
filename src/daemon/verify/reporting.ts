// Handles a report that has passed admission. The report settles its dispatch, waits as a submission, or is refused.

import type { SaidsoError } from '../../../protocol/errors.ts';
import { LIMITS } from '../../../protocol/limits.ts';
import type { Report } from '../../../protocol/objects.ts';
import type { DispatchRow } from '../../store/dispatches.ts';
import { newId } from '../../store/ids.ts';
import { isSameReport } from '../../store/reports.ts';
import type { SubmissionRow } from '../../store/submissions.ts';
import { salvageText } from '../../text/salvage.ts';
import { refuseAdmittedReport, rejectionOf, storeRefusal, type WorkerCall } from '../access/refusals.ts';
import { readUsage } from '../agents/usage.ts';
import type { Context, Requester } from '../context.ts';
import { describeFailure, markShown, unshownFailure } from '../dispatches/failed-checks.ts';
import { takeReport } from '../dispatches/reports.ts';
import { record } from '../ledger/record.ts';
import { isChecked, openSubmissionOf } from '../views/submissions.ts';
import { reportErrors } from '../wording/dispatches.ts';
import { schemaMismatchOf } from './schemas.ts';

type ReportCall = WorkerCall & { report: Report };

/** Answers a report of success with a failed check that the worker has not been shown, even one that ended the dispatch. */
export function answerWithFailure(
  ctx: Context,
  actor: Requester,
  request: ReportCall,
  dispatch: DispatchRow,
): SaidsoError | undefined {
  const failure = request.report.outcome === 'succeeded' && unshownFailure(ctx, dispatch);
  if (!failure) return undefined;
  markShown(ctx, dispatch.workerId, [failure.id]);
  const error = describeFailure(ctx, failure);
  if (isSameReport(failure, request.report)) return error;
  const id = storeRefusal(ctx, {
    ...rejectionOf(ctx, actor, request, error.code, dispatch),
    reason: 'It was answered with the failure of an earlier report.',
  });
  return reportErrors.earlierCheckFailed(error, id);
}

/** An amendment need not repeat the data. */
function schemaFault(
  { store }: Context,
  { dataSchema, endedAt }: DispatchRow,
  { outcome, data }: Report,
): SaidsoError | undefined {
  if (dataSchema === null || outcome !== 'succeeded' || (endedAt !== null && data === undefined)) return undefined;
  const misfit = schemaMismatchOf(store.texts.read(dataSchema), data);
  return misfit === undefined ? undefined : reportErrors.schemaMismatch(misfit);
}

/**
 * Returns the id of the report's submission, null if the report was accepted at once, or the error that refuses it.
 * `commentFault` is any error that was found in a reviewer's comments.
 */
export function receiveReport(
  ctx: Context,
  actor: Requester,
  request: ReportCall,
  dispatch: DispatchRow,
  commentFault?: SaidsoError,
): string | null | SaidsoError {
  const { report } = request;
  const { id, workerId, endedAt } = dispatch;
  // Read the usage first, so that whoever is told of the report also sees its cost.
  readUsage(ctx, workerId);
  const open = openSubmissionOf(ctx, dispatch);
  if (open && isSameReport(open, report)) return open.id;
  if (open && (report.outcome === 'succeeded' || !isChecked(dispatch, open)))
    return refuseAdmittedReport(ctx, actor, request, dispatch, reportErrors.verdictPending());
  if (open)
    record(ctx, actor, workerId, {
      type: 'judged',
      dispatch: id,
      claim: open.id,
      verdict: 'ended',
      exit: null,
      tail: '',
      reason: 'The worker reported failure before this had its verdict.',
    });
  const failure = answerWithFailure(ctx, actor, request, dispatch);
  if (failure) return failure;
  const fault = schemaFault(ctx, dispatch, report) ?? (report.outcome === 'succeeded' ? commentFault : undefined);
  if (fault) return refuseAdmittedReport(ctx, actor, request, dispatch, fault);
  if (endedAt !== null || !(isChecked(dispatch, report) || ctx.store.workers.get(workerId).worktree)) {
    takeReport(ctx, actor, dispatch, report);
    return null;
  }
  const [submission, { cwd }] = [newId(), ctx.processes.kernel.details(actor.pid)];
  record(ctx, actor, workerId, {
    type: 'claimed',
    dispatch: id,
    claim: submission,
    report,
    cwd: cwd && salvageText(cwd, LIMITS.labelBytes),
  });
  return submission;
}

/** What the worker is told of a submission that did not pass. */
export function errorForSubmission(ctx: Context, actor: Requester, submission: SubmissionRow): SaidsoError {
  if (submission.state === 'ended') {
    return reportErrors.noVerdict(ctx.store.refusals.get(submission.id));
  }
  markShown(ctx, actor.caller.worker?.id ?? '', [submission.id]);
  return describeFailure(ctx, submission);
}
