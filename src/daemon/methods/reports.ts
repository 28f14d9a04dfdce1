import { SaidsoError } from '../../../protocol/errors.ts';
import { LIMITS } from '../../../protocol/limits.ts';
import type { Report } from '../../../protocol/objects.ts';
import { admitted } from '../admitting.ts';
import type { Call, Handlers } from '../call.ts';
import { record } from '../ledger/record.ts';
import { DELIVERY_MS, whenDelivered } from '../links/remote-workers.ts';
import { storeRefusal } from '../refusing.ts';
import { mishap } from '../salvage.ts';
import { dispatchView } from '../views.ts';

function addsSomething({ store }: Call, dispatchId: string, { summary, files }: Report): boolean {
  const earlier = store.dispatches.reports(dispatchId);
  const hasNewWords = summary !== '' && !earlier.some((report) => report.summary === summary);
  const hasNewFiles = files.some((file) => !earlier.some((report) => report.files.includes(file)));
  if (!hasNewWords && !hasNewFiles) return false;
  if (earlier.length <= LIMITS.amendmentsPerDispatch) return true;
  const message = `This report has been amended ${LIMITS.amendmentsPerDispatch} times, and takes no more.`;
  throw new SaidsoError('limit_exceeded', message, 'The dispatch is settled. For the next task: saidso brief --wait');
}

export const reportHandlers: Handlers<'worker_done' | 'report_damaged' | 'heartbeat' | 'escalation'> = {
  async worker_done(call, params) {
    const { daemon } = call;
    const report = { outcome: params.outcome, summary: params.summary ?? '', files: params.files ?? [] };
    const result = await call.change(() =>
      admitted(
        call,
        params,
        ({ id, workerId, taskDigest }, duplicate) => {
          if (!duplicate || addsSomething(call, id, report)) {
            record(daemon, workerId, { type: 'reported', dispatch: id, report, taskDigest }, call.actor);
          }
          return { dispatch: dispatchView(daemon, id), duplicate, delivered: true };
        },
        report,
      ),
    );
    const peerId = call.store.workers.find(result.dispatch.workerId)?.peerId;
    if (!peerId) return result;
    return { ...result, delivered: await whenDelivered(call, peerId, daemon.homes.isAttached(peerId) ? DELIVERY_MS : 0) };
  },

  report_damaged(call, { outcome, summary = '', files = [], reason, ...claim }) {
    const remains = { report: { outcome, summary, files }, claim };
    return call.change(() => ({ refusal: storeRefusal(call.daemon, mishap(call, remains, 'invalid_params', reason)) }));
  },

  heartbeat(call, params) {
    return call.change(() =>
      admitted(call, params, (dispatch) => {
        call.daemon.signs.noteHeartbeat(dispatch, params.phase);
        return {
          dispatch: { id: dispatch.id, state: dispatch.state },
          unread: call.store.messages.unreadCount(dispatch.workerId),
        };
      }),
    );
  },

  escalation(call, params) {
    return call.change(() =>
      admitted(call, params, ({ id, state, workerId }) => {
        record(call.daemon, workerId, { type: 'escalated', dispatch: id, text: params.text }, call.actor);
        return { dispatch: { id, state } };
      }),
    );
  },
};
