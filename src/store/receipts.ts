import { LIMITS } from '../../protocol/limits.ts';
import { TableWithTexts } from './texts.ts';

export interface Receipt {
  requestId: string;
  party: string;
  /** Of the request's content. */
  digest: string;
  runId: string | null;
}

// The oldest go in handfuls, which spares most commits a visit to the far end of the table.
const TRIM_EVERY = 1000;

/** The first result of each change that carried a request id. */
export class Receipts extends TableWithTexts {
  find(requestId: string, party: string): { digest: string; result: unknown } | undefined {
    const sql = 'SELECT digest, result FROM receipts WHERE requestId = ? AND party = ?';
    const row = this.db.get<{ digest: string; result: string }>(sql, requestId, party);
    return row && { digest: row.digest, result: this.texts.readJson(row.result) };
  }

  /** `json` is that of `result`. */
  add({ requestId, party, digest, runId }: Receipt, result: unknown, json: string): void {
    const stored = this.texts.putJson(runId, result, json);
    const sql = 'INSERT OR REPLACE INTO receipts VALUES (?, ?, ?, ?, ?)';
    const rowid = Number(this.db.run(sql, requestId, party, digest, stored, runId).lastInsertRowid);
    if (rowid % TRIM_EVERY === 0) this.db.run('DELETE FROM receipts WHERE rowid <= ?', rowid - LIMITS.receipts);
  }
}
