import { SaidsoError } from '../../../protocol/errors.ts';
import { DEFAULTS } from '../../../protocol/limits.ts';
import type { reportMethods } from '../../../protocol/methods/reports.ts';
import type { Result } from '../../../protocol/methods.ts';
import type { ClaimRow } from '../../store/claims.ts';
import { hasFeature } from '../../store/remotes.ts';
import { whereIs } from '../../store/workers.ts';
import { withWarning } from '../../text/warning.ts';
import { admitted } from '../access/admission.ts';
import { storeRefusal } from '../access/refusals.ts';
import { mishap } from '../access/salvage.ts';
import { answerWithFailure, errorForClaim, receiveReport } from '../checks/reporting.ts';
import { escalate } from '../dispatches/reports.ts';
import { isChecked, takesClaims } from '../ledger/claim-rows.ts';
import { dispatchView } from '../ledger/dispatch-views.ts';
import { whenDelivered } from '../links/delivery.ts';
import type { Call, Handlers } from '../rpc/call.ts';

type Done = Result<'worker_done'>;
type Pending = { claim: string };

const SETTLED =
  'Your earlier report settled this dispatch. Whatever you have edited since is not checked, and is not in its snapshot.';
const OLD_HOME = "The coordinator's host runs a release that knows no data, so only this host keeps it.";

async function awaitVerdict(call: Call, claimId: string, timeoutMs: number | undefined): Promise<Done> {
  const { ctx } = call;
  const { claims, dispatches, texts } = ctx.store;
  const current = (): ClaimRow => {
    const claim = claims.find(claimId);
    if (!claim) throw new SaidsoError('not_found', 'The run of that report has been pruned.', 'saidso whoami');
    return claim;
  };
  const dispatch = dispatches.get(current().dispatchId);
  const hasCheck = isChecked(dispatch, current());
  // A short timeout is meant for a check, and a snapshot is soon taken.
  const waitMs = timeoutMs === undefined || hasCheck ? timeoutMs : Math.max(timeoutMs, DEFAULTS.deliveryMs);
  return call.until<Done>([dispatch.workerId], waitMs, (actor, isLast) => {
    const claim = current();
    if (claim.state === 'failed' || claim.state === 'ended') return errorForClaim(ctx, actor, claim);
    if (claim.state === 'open' && !isLast) return undefined;
    const result = { dispatch: dispatchView(ctx, dispatch.id, call.form), duplicate: false, delivered: true };
    if (claim.state === 'open') return { ...result, checking: true };
    return withWarning(result, hasCheck ? undefined : texts.read(claim.tail) || undefined);
  });
}

export const reportHandlers: Handlers<keyof typeof reportMethods> = {
  async worker_done(call, params) {
    const { ctx, method } = call;
    const report = { outcome: params.outcome, summary: params.summary ?? '', files: params.files ?? [], data: params.data };
    const attempt = { method, claim: params, report };
    const taken = await call.change((actor) =>
      admitted<Done | Pending>(
        ctx,
        actor,
        attempt,
        (dispatch, duplicate) => {
          const claim = receiveReport(ctx, actor, attempt, dispatch);
          if (claim instanceof SaidsoError) return claim;
          if (claim !== null) return { claim };
          const done = { dispatch: dispatchView(ctx, dispatch.id, call.form), duplicate, delivered: true };
          return withWarning(done, duplicate && takesClaims(ctx, dispatch) ? SETTLED : undefined);
        },
        (dispatch) => (dispatch.settledBy === 'check' ? answerWithFailure(ctx, actor, attempt, dispatch) : undefined),
      ),
    );
    const result = 'claim' in taken ? withWarning(await awaitVerdict(call, taken.claim, params.timeoutMs), taken.warning) : taken;
    const worker = ctx.store.workers.find(result.dispatch.workerId);
    const where = worker && whereIs(worker);
    if (where?.is !== 'guest') return result;
    const home = ctx.store.remotes.find(where.homeId);
    const isDataDropped = report.data !== undefined && home !== undefined && !hasFeature(home, 'data');
    return withWarning({ ...result, delivered: await whenDelivered(ctx, where.homeId) }, isDataDropped ? OLD_HOME : undefined);
  },

  report_damaged(call, { outcome, summary = '', files = [], data, reason, ...claim }) {
    const remains = { report: { outcome, summary, files, data }, claim };
    return call.change((actor) => ({
      refusal: storeRefusal(call.ctx, mishap(call.ctx, actor, remains, 'invalid_params', reason)),
    }));
  },

  heartbeat(call, params) {
    const { ctx, method } = call;
    return call.change((actor) =>
      admitted(ctx, actor, { method, claim: params, beat: params }, ({ id, state, workerId }) => ({
        dispatch: { id, state },
        unread: ctx.store.messages.unreadCount(workerId),
      })),
    );
  },

  escalation(call, params) {
    const { ctx, method } = call;
    return call.change((actor) =>
      admitted(ctx, actor, { method, claim: params }, (dispatch) => {
        escalate(ctx, actor, dispatch, params.text);
        return { dispatch: { id: dispatch.id, state: dispatch.state } };
      }),
    );
  },
};
