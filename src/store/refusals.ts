import type { Actor, Report } from '../../protocol/objects.ts';
import type { Outcome } from '../../protocol/states.ts';
import { existing } from './database.ts';
import { prefixRange } from './ids.ts';
import { type ReportRow, reportColumns, rowsHolding } from './reports.ts';
import { NO_RUN, type Stored, storedAs, TableWithTexts } from './texts.ts';

const UNANNOUNCED = ['consumer_fenced', 'check_failed'];

/** Whether a report that is refused with this code raises an event. */
export function isAnnounced(code: string): boolean {
  return !UNANNOUNCED.includes(code);
}

export interface RefusalRow {
  id: string;
  dispatchId: string | null;
  /** Groups the refusals of one caller, for the limit `refusalsPerCaller`. */
  callerKey: string;
  code: string;
  method: string;
  accepted: number;
  at: number;
  caller: string;
  /** Set, with `text`, for a refused report. */
  outcome: Outcome | null;
  files: Stored;
  text: Stored | null;
  data: Stored | null;
  because: Stored | null;
  title: string | null;
  reason: string | null;
}

export class Refusals extends TableWithTexts {
  get(id: string): RefusalRow {
    return existing(this.db.get<RefusalRow>('SELECT * FROM refusals WHERE id = ?', id));
  }

  startingWith(prefix: string): RefusalRow[] {
    return this.db.all('SELECT * FROM refusals WHERE id >= ? AND id < ? LIMIT 2', ...prefixRange(prefix));
  }

  of(dispatchId: string): RefusalRow[] {
    return this.db.all('SELECT * FROM refusals WHERE dispatchId = ? ORDER BY rowid', dispatchId);
  }

  /** The latest refused reports that named no dispatch, oldest first. */
  unattributed(limit: number): RefusalRow[] {
    const sql = 'SELECT * FROM refusals WHERE dispatchId IS NULL AND outcome IS NOT NULL ORDER BY rowid DESC LIMIT ?';
    return this.db.all<RefusalRow>(sql, limit).reverse();
  }

  /** Reports are counted separately, so that refused heartbeats cannot crowd out a report. */
  countBy(callerKey: string, dispatchId: string | null, isReport: boolean, since: number): number {
    const sql =
      'SELECT count(*) AS n FROM refusals WHERE dispatchId IS ? AND callerKey = ? AND (outcome IS NOT NULL) = ? AND at >= ?';
    return this.db.count(sql, dispatchId, callerKey, Number(isReport), since);
  }

  /** Whether this text has raised an event on this dispatch. */
  wasAnnounced(dispatchId: string, text: string): boolean {
    const sql = 'SELECT DISTINCT code FROM refusals WHERE dispatchId = ? AND text = ?';
    return this.db.all<{ code: string }>(sql, dispatchId, storedAs(text)).some(({ code }) => isAnnounced(code));
  }

  /** The refusals that hold exactly this report. */
  withReport(dispatchId: string | null, report: Report): Pick<RefusalRow, 'id' | 'code'>[] {
    const sql =
      'SELECT id, code, outcome, text AS summary, files, data, because, title FROM refusals WHERE dispatchId IS ? AND outcome = ? AND text = ?';
    const rows = this.db.all<ReportRow & Pick<RefusalRow, 'id' | 'code'>>(
      sql,
      dispatchId,
      report.outcome,
      storedAs(report.summary),
    );
    return rowsHolding(rows, report);
  }

  /** `runId` is the run of the refusal's dispatch. A refusal with no dispatch outlives every run. */
  add(
    runId: string | null,
    refusal: Pick<RefusalRow, 'id' | 'dispatchId' | 'callerKey' | 'code' | 'method' | 'reason'> & { caller: Actor },
    report: Report | null,
  ): void {
    const { summary: text = null, ...columns } = report
      ? reportColumns(this.texts, (refusal.dispatchId && runId) ?? NO_RUN, report)
      : { files: '[]' };
    this.db.insert('refusals', { ...refusal, ...columns, text, caller: JSON.stringify(refusal.caller), at: Date.now() });
  }

  markAccepted(id: string, dispatchId: string): void {
    this.db.update('refusals', id, { accepted: 1, dispatchId });
  }
}
