import { whereIs } from '../../store/workers.ts';
import type { Appliers } from './entry.ts';
import { refusalView } from './views.ts';

export const reportAppliers: Appliers<'reported' | 'refused'> = {
  reported(entry, { dispatch, report, taskDigest }) {
    const { dispatches, messages } = entry.store;
    const unread = messages.unreadCount(entry.worker.id);
    dispatches.addReport(dispatch, report);
    // A far host may have admitted it before it heard of a stop, so here it also ends a dispatch that is `stopping`.
    const input = `${whereIs(entry.worker).is === 'far' ? 'accepted' : 'reported'}_${report.outcome}` as const;
    if (entry.move(dispatch, input, { settledBy: 'worker', unreadAtReport: unread })) {
      entry.raise('worker_done', dispatch, { report, taskDigest, unread });
    } else entry.raise('report_amended', dispatch, { report, taskDigest });
  },

  refused(entry, { dispatch, refusal: id, code, method, report, caller, callerKey, reason = null }) {
    const { refusals } = entry.store;
    const isNews =
      dispatch !== null && report !== null && code !== 'consumer_fenced' && !refusals.wasAnnounced(dispatch, report.summary);
    refusals.add(entry.worker.runId, { id, dispatchId: dispatch, callerKey, code, method, caller, reason }, report);
    if (isNews) entry.raise('report_refused', dispatch, { refusal: refusalView(entry.ctx, refusals.get(id)) });
    else entry.note('refused', dispatch, { refusal: id, code, method });
  },
};
