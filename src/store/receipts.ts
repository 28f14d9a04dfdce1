import { LIMITS } from '../../protocol/limits.ts';
import { TableWithTexts } from './texts.ts';

export interface Receipt {
  requestId: string;
  party: string;
  /** The digest of the request's content. */
  digest: string;
  runId: string | null;
}

// Old receipts are deleted in batches, so that most commits do not touch the oldest pages of the table.
const TRIM_EVERY = 1000;

/** The result of each change that carried a request id, for replay if the request is sent again. */
export class Receipts extends TableWithTexts {
  find(requestId: string, party: string): { digest: string; result: unknown } | undefined {
    const sql = 'SELECT digest, result FROM receipts WHERE requestId = ? AND party = ?';
    const row = this.db.get<{ digest: string; result: string }>(sql, requestId, party);
    return row && { digest: row.digest, result: this.texts.readJson(row.result) };
  }

  /** `json` is `result`, already serialised. */
  add({ requestId, party, digest, runId }: Receipt, result: unknown, json: string): void {
    const stored = this.texts.putJson(runId, result, json);
    const sql = 'INSERT OR REPLACE INTO receipts VALUES (?, ?, ?, ?, ?)';
    const rowid = Number(this.db.run(sql, requestId, party, digest, stored, runId).lastInsertRowid);
    if (rowid % TRIM_EVERY === 0) this.db.run('DELETE FROM receipts WHERE rowid <= ?', rowid - LIMITS.receipts);
  }
}
