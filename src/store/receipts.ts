import { LIMITS } from '../../protocol/limits.ts';
import type { Database } from './database.ts';

export interface Receipt {
  digest: string;
  result: string;
}

// The oldest go in handfuls, which spares most commits a visit to the far end of the table.
const TRIM_EVERY = 1000;

/** The first result of each change that carried a request id. */
export class Receipts {
  readonly #db: Database;

  constructor(db: Database) {
    this.#db = db;
  }

  find(requestId: string, party: string): Receipt | undefined {
    return this.#db.get('SELECT digest, result FROM receipts WHERE requestId = ? AND party = ?', requestId, party);
  }

  add(requestId: string, party: string, { digest, result }: Receipt): void {
    const rowid = Number(
      this.#db.run('INSERT OR REPLACE INTO receipts VALUES (?, ?, ?, ?)', requestId, party, digest, result).lastInsertRowid,
    );
    if (rowid % TRIM_EVERY === 0) this.#db.run('DELETE FROM receipts WHERE rowid <= ?', rowid - LIMITS.receipts);
  }

  /** Results quote tasks and reports, so a pruned run's receipts go with it. */
  removeMentioning(runId: string): void {
    this.#db.run('DELETE FROM receipts WHERE instr(result, ?) > 0', runId);
  }
}
