import type { reportMethods } from '../../../protocol/methods/reports.ts';
import { whereIs } from '../../store/workers.ts';
import { admitted } from '../access/admission.ts';
import { storeRefusal } from '../access/refusals.ts';
import { mishap } from '../access/salvage.ts';
import { escalate, takeReport } from '../dispatches/reports.ts';
import { dispatchView } from '../ledger/dispatch-views.ts';
import { whenDelivered } from '../links/delivery.ts';
import type { Handlers } from '../rpc/call.ts';

export const reportHandlers: Handlers<keyof typeof reportMethods> = {
  async worker_done(call, params) {
    const { ctx, method } = call;
    const report = { outcome: params.outcome, summary: params.summary ?? '', files: params.files ?? [] };
    const result = await call.change((actor) =>
      admitted(ctx, actor, { method, claim: params, report }, (dispatch, duplicate) => {
        takeReport(ctx, actor, dispatch, report);
        return { dispatch: dispatchView(ctx, dispatch.id, call.form), duplicate, delivered: true };
      }),
    );
    const worker = ctx.store.workers.find(result.dispatch.workerId);
    const where = worker && whereIs(worker);
    return where?.is === 'guest' ? { ...result, delivered: await whenDelivered(ctx, where.homeId) } : result;
  },

  report_damaged(call, { outcome, summary = '', files = [], reason, ...claim }) {
    const remains = { report: { outcome, summary, files }, claim };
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
