import type { Actor, Report } from '../../protocol/objects.ts';
import type { Outcome } from '../../protocol/states.ts';
import { type Database, existing } from './database.ts';
import { prefixRange } from './ids.ts';
import { reportColumns } from './reports.ts';
import { NO_RUN, type Stored, storedAs, type Texts } from './texts.ts';

export interface RefusalRow {
  id: string;
  dispatchId: string | null;
  /** Groups the refusals of one caller, for the limit. */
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
  reason: string | null;
}

export class Refusals {
  readonly #db: Database;
  readonly #texts: Texts;

  constructor(db: Database, texts: Texts) {
    this.#db = db;
    this.#texts = texts;
  }

  get(id: string): RefusalRow {
    return existing(this.#db.get<RefusalRow>('SELECT * FROM refusals WHERE id = ?', id));
  }

  startingWith(prefix: string): RefusalRow[] {
    return this.#db.all('SELECT * FROM refusals WHERE id >= ? AND id < ? LIMIT 2', ...prefixRange(prefix));
  }

  of(dispatchId: string): RefusalRow[] {
    return this.#db.all('SELECT * FROM refusals WHERE dispatchId = ? ORDER BY rowid', dispatchId);
  }

  /** The latest refused reports that named no dispatch, oldest first. */
  unattributed(limit: number): RefusalRow[] {
    const sql = 'SELECT * FROM refusals WHERE dispatchId IS NULL AND outcome IS NOT NULL ORDER BY rowid DESC LIMIT ?';
    return this.#db.all<RefusalRow>(sql, limit).reverse();
  }

  /** Reports are counted apart, so that refused heartbeats cannot crowd one out. */
  countBy(callerKey: string, dispatchId: string | null, isReport: boolean, since: number): number {
    const sql =
      'SELECT count(*) AS n FROM refusals WHERE dispatchId IS ? AND callerKey = ? AND (outcome IS NOT NULL) = ? AND at >= ?';
    return this.#db.count(sql, dispatchId, callerKey, Number(isReport), since);
  }

  /** Whether this text has raised an event on this dispatch. */
  wasAnnounced(dispatchId: string, text: string): boolean {
    return (
      this.#db.get(
        "SELECT 1 FROM refusals WHERE dispatchId = ? AND code NOT IN ('consumer_fenced', 'check_failed') AND text = ?",
        dispatchId,
        storedAs(text),
      ) !== undefined
    );
  }

  /** The id of a refused report in these very words. */
  withReport(dispatchId: string | null, { outcome, summary }: Report): string | undefined {
    const sql = 'SELECT id FROM refusals WHERE dispatchId IS ? AND outcome = ? AND text = ?';
    return this.#db.get<{ id: string }>(sql, dispatchId, outcome, storedAs(summary))?.id;
  }

  /** `runId` is that of its dispatch. With no dispatch it outlives every run. */
  add(
    runId: string | null,
    refusal: Pick<RefusalRow, 'id' | 'dispatchId' | 'callerKey' | 'code' | 'method' | 'reason'> & { caller: Actor },
    report: Report | null,
  ): void {
    const { summary: text = null, ...columns } = report
      ? reportColumns(this.#texts, (refusal.dispatchId && runId) ?? NO_RUN, report)
      : { files: '[]' };
    this.#db.insert('refusals', { ...refusal, ...columns, text, caller: JSON.stringify(refusal.caller), at: Date.now() });
  }

  markAccepted(id: string, dispatchId: string): void {
    this.#db.update('refusals', id, { accepted: 1, dispatchId });
  }
}
