import { SaidsoError } from '../../../protocol/errors.ts';
import { DEFAULTS } from '../../../protocol/limits.ts';
import type { reportMethods } from '../../../protocol/methods/reports.ts';
import type { Result } from '../../../protocol/methods.ts';
import type { Dispatch } from '../../../protocol/objects.ts';
import { listSome } from '../../git/paths.ts';
import type { SubmissionRow } from '../../store/submissions.ts';
import { whereIs } from '../../store/workers.ts';
import { joinWarnings, withWarning } from '../../text/warning.ts';
import { admitted } from '../access/admission.ts';
import { storeRefusal } from '../access/refusals.ts';
import { unreadReportRejection } from '../access/salvage.ts';
import type { Context } from '../context.ts';
import { escalate } from '../dispatches/reports.ts';
import { whenDelivered } from '../links/delivery.ts';
import type { Call, Handlers } from '../rpc/call.ts';
import { reviewCommentError } from '../verify/comments.ts';
import { noteLaterEdits } from '../verify/later-edits.ts';
import { answerWithFailure, errorForSubmission, receiveReport } from '../verify/reporting.ts';
import { dispatchView } from '../views/dispatches.ts';
import { workOptionsOf } from '../views/proof.ts';
import { isChecked } from '../views/submissions.ts';
import { reportErrors } from '../wording/dispatches.ts';

type Done = Result<'worker_done'>;
type Pending = { submission: string };

function describeOutcome(ctx: Context, { id, state, changes, held }: Dispatch): string | undefined {
  const isReviewed = state === 'succeeded' && workOptionsOf(ctx, ctx.store.dispatches.get(id)).review;
  return joinWarnings(
    isReviewed
      ? 'A reviewer reads your work next. If it asks for changes, you get a new dispatch. You have nothing more to do now.'
      : held && 'Your work is held until the coordinator approves your reason. You have nothing more to do.',
    changes?.ignored.length
      ? `These paths are ignored by git, so they are not part of your change: ${listSome(changes.ignored)}. If one should be, tell the coordinator.`
      : undefined,
    changes?.nested.length
      ? `Your edits in ${listSome(changes.nested)} are in another repository, so they are not part of your change. Tell the coordinator.`
      : undefined,
  );
}

async function awaitVerdict(call: Call, submissionId: string, timeoutMs: number | undefined): Promise<Done> {
  const { ctx } = call;
  const { submissions, dispatches, workers, texts } = ctx.store;
  const current = (): SubmissionRow => {
    const submission = submissions.find(submissionId);
    if (!submission) throw reportErrors.pruned();
    return submission;
  };
  const dispatch = dispatches.get(current().dispatchId);
  const hasCheck = isChecked(dispatch, current());
  // A short timeout applies only to the check. Returning before the candidate is made would let later edits into it.
  const snapshotWaitMs = timeoutMs === undefined ? undefined : Math.max(timeoutMs, DEFAULTS.deliveryMs);
  const hasCandidateOrVerdict = ({ state, candidate }: SubmissionRow): boolean => state !== 'open' || candidate !== null;
  if (hasCheck && timeoutMs !== undefined && workers.get(dispatch.workerId).worktree !== null)
    await call.until(
      [dispatch.workerId],
      snapshotWaitMs,
      (_actor, isLast) => isLast || hasCandidateOrVerdict(current()) || undefined,
    );
  const waitMs = hasCheck ? timeoutMs : snapshotWaitMs;
  return call.until<Done>([dispatch.workerId], waitMs, (actor, isLast) => {
    const submission = current();
    if (submission.state === 'failed' || submission.state === 'ended') return errorForSubmission(ctx, actor, submission);
    if (submission.state === 'open' && !isLast) return undefined;
    const result = { dispatch: dispatchView(ctx, dispatch.id, call.form), duplicate: false, delivered: true };
    if (submission.state === 'open') return { ...result, checking: true };
    return withWarning(result, joinWarnings(!hasCheck && texts.read(submission.tail), describeOutcome(ctx, result.dispatch)));
  });
}

export const reportHandlers: Handlers<keyof typeof reportMethods> = {
  async worker_done(call, params) {
    const { ctx, method } = call;
    const report = {
      outcome: params.outcome,
      summary: params.summary ?? '',
      files: params.files ?? [],
      data: params.data,
      because: params.because?.trim() || undefined,
      title: params.title?.trim() || undefined,
    };
    const request = { method, stated: params, report };
    const commentCheck = reviewCommentError(ctx, call.actor.caller.worker?.id ?? '', report.data);
    // Only a review with comments awaits here. Any other report is admitted at once, while its caller's identity is fresh.
    const commentError = commentCheck && (await commentCheck);
    const received = await call.change((actor) =>
      admitted<Done | Pending>(
        ctx,
        actor,
        request,
        (dispatch, duplicate) => {
          const submission = receiveReport(ctx, actor, request, dispatch, commentError);
          if (submission instanceof SaidsoError) return submission;
          if (submission !== null) return { submission };
          return { dispatch: dispatchView(ctx, dispatch.id, call.form), duplicate, delivered: true };
        },
        (dispatch) => (dispatch.settledBy === 'check' ? answerWithFailure(ctx, actor, request, dispatch) : undefined),
      ),
    );
    const result =
      'submission' in received
        ? withWarning(await awaitVerdict(call, received.submission, params.timeoutMs), received.warning)
        : withWarning(
            received,
            received.duplicate ? await noteLaterEdits(ctx, call.actor, received.dispatch.id, report) : undefined,
          );
    const worker = ctx.store.workers.find(result.dispatch.workerId);
    const where = worker && whereIs(worker);
    if (where?.is !== 'guest') return result;
    return { ...result, delivered: await whenDelivered(ctx, where.homeId) };
  },

  report_damaged(call, { outcome, summary = '', files = [], data, because, title, reason, ...stated }) {
    const salvaged = { report: { outcome, summary, files, data, because, title }, stated };
    return call.change((actor) => ({
      refusal: storeRefusal(call.ctx, unreadReportRejection(call.ctx, actor, salvaged, 'invalid_params', reason)),
    }));
  },

  heartbeat(call, params) {
    const { ctx, method } = call;
    return call.change((actor) =>
      admitted(ctx, actor, { method, stated: params, beat: params }, ({ id, state, workerId }) => ({
        dispatch: { id, state },
        unread: ctx.store.messages.unreadCount(workerId),
      })),
    );
  },

  escalation(call, params) {
    const { ctx, method } = call;
    return call.change((actor) =>
      admitted(ctx, actor, { method, stated: params }, (dispatch) => {
        escalate(ctx, actor, dispatch, params.text);
        return { dispatch: { id: dispatch.id, state: dispatch.state } };
      }),
    );
  },
};
