import { SaidsoError } from '../../../protocol/errors.ts';
import { DEFAULTS } from '../../../protocol/limits.ts';
import type { reportMethods } from '../../../protocol/methods/reports.ts';
import type { Result } from '../../../protocol/methods.ts';
import type { SubmissionRow } from '../../store/submissions.ts';
import { whereIs } from '../../store/workers.ts';
import { withWarning } from '../../text/warning.ts';
import { admitted } from '../access/admission.ts';
import { storeRefusal } from '../access/refusals.ts';
import { unreadReportRejection } from '../access/salvage.ts';
import { escalate } from '../dispatches/reports.ts';
import { whenDelivered } from '../links/delivery.ts';
import type { Call, Handlers } from '../rpc/call.ts';
import { answerWithFailure, errorForSubmission, receiveReport } from '../verify/reporting.ts';
import { dispatchView } from '../views/dispatches.ts';
import { isChecked, takesSubmissions } from '../views/submissions.ts';
import { reportErrors } from '../wording/dispatches.ts';

type Done = Result<'worker_done'>;
type Pending = { submission: string };

const SETTLED =
  'Your earlier report settled this dispatch. Whatever you have edited since is not checked, and is not in its snapshot.';

async function awaitVerdict(call: Call, submissionId: string, timeoutMs: number | undefined): Promise<Done> {
  const { ctx } = call;
  const { submissions, dispatches, texts } = ctx.store;
  const current = (): SubmissionRow => {
    const submission = submissions.find(submissionId);
    if (!submission) throw reportErrors.pruned();
    return submission;
  };
  const dispatch = dispatches.get(current().dispatchId);
  const hasCheck = isChecked(dispatch, current());
  // A short timeout is meant for a check, and a snapshot is soon taken.
  const waitMs = timeoutMs === undefined || hasCheck ? timeoutMs : Math.max(timeoutMs, DEFAULTS.deliveryMs);
  return call.until<Done>([dispatch.workerId], waitMs, (actor, isLast) => {
    const submission = current();
    if (submission.state === 'failed' || submission.state === 'ended') return errorForSubmission(ctx, actor, submission);
    if (submission.state === 'open' && !isLast) return undefined;
    const result = { dispatch: dispatchView(ctx, dispatch.id, call.form), duplicate: false, delivered: true };
    if (submission.state === 'open') return { ...result, checking: true };
    return withWarning(result, hasCheck ? undefined : texts.read(submission.tail) || undefined);
  });
}

export const reportHandlers: Handlers<keyof typeof reportMethods> = {
  async worker_done(call, params) {
    const { ctx, method } = call;
    const report = { outcome: params.outcome, summary: params.summary ?? '', files: params.files ?? [], data: params.data };
    const request = { method, stated: params, report };
    const taken = await call.change((actor) =>
      admitted<Done | Pending>(
        ctx,
        actor,
        request,
        (dispatch, duplicate) => {
          const submission = receiveReport(ctx, actor, request, dispatch);
          if (submission instanceof SaidsoError) return submission;
          if (submission !== null) return { submission };
          const done = { dispatch: dispatchView(ctx, dispatch.id, call.form), duplicate, delivered: true };
          return withWarning(done, duplicate && takesSubmissions(ctx, dispatch) ? SETTLED : undefined);
        },
        (dispatch) => (dispatch.settledBy === 'check' ? answerWithFailure(ctx, actor, request, dispatch) : undefined),
      ),
    );
    const result =
      'submission' in taken ? withWarning(await awaitVerdict(call, taken.submission, params.timeoutMs), taken.warning) : taken;
    const worker = ctx.store.workers.find(result.dispatch.workerId);
    const where = worker && whereIs(worker);
    if (where?.is !== 'guest') return result;
    return { ...result, delivered: await whenDelivered(ctx, where.homeId) };
  },

  report_damaged(call, { outcome, summary = '', files = [], data, reason, ...stated }) {
    const remains = { report: { outcome, summary, files, data }, stated };
    return call.change((actor) => ({
      refusal: storeRefusal(call.ctx, unreadReportRejection(call.ctx, actor, remains, 'invalid_params', reason)),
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
