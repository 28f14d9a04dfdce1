import type { Changes } from '../../protocol/proof.ts';
import type { Database } from './database.ts';
import type { Stored, Texts } from './texts.ts';
export interface SnapshotRow {
  /** All of `Changes` but its lists, as JSON. */
  totals: string;
  files: Stored;
  unchanged: Stored;
  nested: Stored;
}

/** What git saw when each dispatch was settled. */
export class Snapshots {
  readonly #db: Database;
  readonly #texts: Texts;

  constructor(db: Database, texts: Texts) {
    this.#db = db;
    this.#texts = texts;
  }

  of(dispatchId: string): SnapshotRow | undefined {
    return this.#db.get('SELECT * FROM snapshots WHERE dispatchId = ?', dispatchId);
  }

  /** The worker's latest snapshot, or its latest that succeeded. */
  latest(workerId: string, state?: 'succeeded'): { commit: string; head: string; firstAttempt: string } | undefined {
    const sql = `SELECT totals ->> '$.commit' AS "commit", totals ->> '$.head' AS head, firstAttempt
      FROM dispatches JOIN snapshots ON dispatchId = dispatches.id
      WHERE workerId = ? AND state = coalesce(?, state) ORDER BY dispatches.rowid DESC`;
    return this.#db.get(sql, workerId, state ?? null);
  }

  add(runId: string, dispatchId: string, { files, unchanged, nested, ...totals }: Changes): void {
    const lists = [files, unchanged, nested].map((list) => this.#texts.put(runId, JSON.stringify(list)));
    this.#db.run('INSERT INTO snapshots VALUES (?, ?, ?, ?, ?)', dispatchId, JSON.stringify(totals), ...lists);
  }
}
