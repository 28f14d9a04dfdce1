// Records a report or an escalation that has passed admission.

import { LIMITS } from '../../../protocol/limits.ts';
import type { Report } from '../../../protocol/objects.ts';
import type { DispatchRow } from '../../store/dispatches.ts';
import { isSameData } from '../../store/reports.ts';
import type { Actor, Context } from '../context.ts';
import { record } from '../ledger/record.ts';
import { reportErrors } from '../wording/dispatches.ts';

function addsSomething({ store }: Context, dispatchId: string, report: Report): boolean {
  const earlier = store.dispatches.reports(dispatchId);
  const known = new Set(report.files.length > 0 ? earlier.flatMap(({ files }) => store.texts.readList(files)) : []);
  const hasNewWords = report.summary !== '' && !store.dispatches.hasReportWithSummary(dispatchId, report);
  const hasNewData = report.data !== undefined && !earlier.some(({ data }) => isSameData(data, report));
  if (!hasNewWords && !hasNewData && report.files.every((file) => known.has(file))) return false;
  if (earlier.length <= LIMITS.amendmentsPerDispatch) return true;
  throw reportErrors.amendedTooOften();
}

/** Settles the dispatch. If its worker has settled it already, new words, files or data are kept as an amendment. */
export function takeReport(ctx: Context, actor: Actor, { id, workerId, taskDigest, endedAt }: DispatchRow, report: Report): void {
  if (endedAt === null || addsSomething(ctx, id, report))
    record(ctx, actor, workerId, { type: 'reported', dispatch: id, report, taskDigest });
}

export function escalate(ctx: Context, actor: Actor, { id, workerId }: DispatchRow, text: string): void {
  record(ctx, actor, workerId, { type: 'escalated', dispatch: id, text });
}
