import { isAnnounced } from '../../store/refusals.ts';
import { whereIs } from '../../store/workers.ts';
import { proofView } from '../views/proof.ts';
import { refusalView } from '../views/rows.ts';
import { takesSubmissions } from '../views/submissions.ts';
import type { Appliers } from './entry.ts';

export const reportAppliers: Appliers<'reported' | 'edited_later' | 'refused'> = {
  reported(entry, { dispatch, report, taskDigest, changes, held }) {
    const { dispatches, messages } = entry.store;
    const unread = messages.unreadCount(entry.worker.id);
    dispatches.addReport(dispatch, report);
    const row = dispatches.get(dispatch);
    // A report admitted before a stop still counts: it was waiting for its verdict, or a remote host admitted it before learning
    // of the stop.
    const input =
      `${row.state === 'stopping' || whereIs(entry.worker).is === 'far' ? 'accepted' : 'reported'}_${report.outcome}` as const;
    if (entry.move(dispatch, input, { settledBy: 'worker', unreadAtReport: unread })) {
      if (changes) entry.store.snapshots.add(row.runId, dispatch, changes);
      if (held) dispatches.hold(dispatch, held);
      const proof = takesSubmissions(entry.ctx, row) ? proofView(entry.ctx, row, changes) : undefined;
      const needsReview = (row.isUnapproved === 1 && report.outcome === 'succeeded') || undefined;
      entry.raise('worker_done', dispatch, { report, taskDigest, unread, proof: proof && { ...proof, needsReview } });
    } else
      entry.raise('report_amended', dispatch, { report, taskDigest, unproven: takesSubmissions(entry.ctx, row) || undefined });
  },

  edited_later(entry, { dispatch, paths }) {
    entry.store.snapshots.setLater(entry.worker.runId, dispatch, paths);
    entry.note('edited_later', dispatch, { count: paths.length });
  },

  refused(entry, { dispatch, refusal: id, code, method, report, caller, callerKey, reason = null }) {
    const { refusals } = entry.store;
    const isNews = dispatch !== null && report !== null && isAnnounced(code) && !refusals.wasAnnounced(dispatch, report.summary);
    refusals.add(entry.worker.runId, { id, dispatchId: dispatch, callerKey, code, method, caller, reason }, report);
    if (isNews) entry.raise('report_refused', dispatch, { refusal: refusalView(entry.ctx, refusals.get(id)) });
    else entry.note('refused', dispatch, { refusal: id, code, method });
  },
};
