import { refusalView } from '../views.ts';
import type { Appliers } from './entry.ts';

export const reportAppliers: Appliers<'reported' | 'refused'> = {
  reported(entry, { dispatch, report, taskDigest }) {
    const { dispatches, messages } = entry.store;
    const unread = messages.unreadCount(entry.worker.id);
    dispatches.addReport(dispatch, report);
    // A far host admitted it before it knew of any stop that is in flight here.
    const input = `${entry.worker.host === null ? 'reported' : 'accepted'}_${report.outcome}` as const;
    if (entry.move(dispatch, input, { settledBy: 'worker', unreadAtReport: unread })) {
      entry.raise('worker_done', dispatch, { report, taskDigest, unread });
    } else entry.raise('report_amended', dispatch, { report, taskDigest });
  },

  refused(entry, { dispatch, refusal: id, code, method, report, caller, callerKey, reason = null }) {
    const { refusals } = entry.store;
    const isNews =
      dispatch !== null && report !== null && code !== 'consumer_fenced' && !refusals.wasAnnounced(dispatch, report.summary);
    const row = refusals.add({ id, dispatchId: dispatch, callerKey, code, method, caller, reason }, report);
    if (isNews) entry.raise('report_refused', dispatch, { refusal: refusalView(row) });
    else entry.note('refused', dispatch, { refusal: id, code, method });
  },
};
