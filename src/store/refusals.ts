import type { Actor, Report } from '../../protocol/objects.ts';
import type { Outcome } from '../../protocol/states.ts';
import type { Database } from './database.ts';
import { prefixRange } from './ids.ts';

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
  files: string;
  text: string | null;
  reason: string | null;
}

export class Refusals {
  readonly #db: Database;

  constructor(db: Database) {
    this.#db = db;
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
      this.#db.get("SELECT 1 FROM refusals WHERE dispatchId = ? AND code != 'consumer_fenced' AND text = ?", dispatchId, text) !==
      undefined
    );
  }

  /** The id of a refused report in these very words. */
  withReport(dispatchId: string | null, { outcome, summary }: Report): string | undefined {
    const sql = 'SELECT id FROM refusals WHERE dispatchId IS ? AND outcome = ? AND text = ?';
    return this.#db.get<{ id: string }>(sql, dispatchId, outcome, summary)?.id;
  }

  add(
    refusal: Pick<RefusalRow, 'id' | 'dispatchId' | 'callerKey' | 'code' | 'method' | 'reason'> & { caller: Actor },
    report: Report | null,
  ): RefusalRow {
    const { outcome = null, summary = null, files = [] } = report ?? {};
    const row = {
      ...refusal,
      caller: JSON.stringify(refusal.caller),
      outcome,
      text: summary,
      files: JSON.stringify(files),
      accepted: 0,
      at: Date.now(),
    };
    this.#db.insert('refusals', row);
    return row;
  }

  markAccepted(id: string, dispatchId: string): void {
    this.#db.update('refusals', id, { accepted: 1, dispatchId });
  }

  /** Of those that belong to no dispatch, keeps only the reports. */
  removeStray(before: number): void {
    this.#db.run('DELETE FROM refusals WHERE dispatchId IS NULL AND outcome IS NULL AND at <= ?', before);
  }
}
