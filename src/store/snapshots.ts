import type { Changes } from '../../protocol/proof.ts';
import { type Stored, TableWithTexts } from './texts.ts';

export interface SnapshotRow {
  /** All of `Changes` but its lists, as JSON. */
  totals: string;
  files: Stored;
  unchanged: Stored;
  nested: Stored;
}

/** What git saw when each dispatch was settled. */
export class Snapshots extends TableWithTexts {
  of(dispatchId: string): SnapshotRow | undefined {
    return this.db.get('SELECT * FROM snapshots WHERE dispatchId = ?', dispatchId);
  }

  latestCommit(workerId: string): string | undefined {
    const sql = `SELECT totals ->> '$.commit' AS id FROM dispatches JOIN snapshots ON dispatchId = dispatches.id
      WHERE workerId = ? ORDER BY dispatches.rowid DESC`;
    return this.db.get<{ id: string }>(sql, workerId)?.id;
  }

  /** A retried task can move to a newer base. An earlier snapshot keeps its own. */
  baseOf(workerId: string, commit: string): string | undefined {
    const sql = `SELECT totals ->> '$.base' AS base FROM dispatches JOIN snapshots ON dispatchId = dispatches.id
      WHERE workerId = ? AND totals ->> '$.commit' = ? ORDER BY dispatches.rowid DESC`;
    return this.db.get<{ base: string }>(sql, workerId, commit)?.base;
  }

  /** The worker's snapshots from before a dispatch, newest first. */
  before(workerId: string, dispatchId: string): { commit: string; head: string; firstAttempt: string }[] {
    const sql = `SELECT totals ->> '$.commit' AS "commit", totals ->> '$.head' AS head, firstAttempt
      FROM dispatches JOIN snapshots ON dispatchId = dispatches.id
      WHERE workerId = ? AND dispatches.rowid < (SELECT rowid FROM dispatches WHERE id = ?) ORDER BY dispatches.rowid DESC`;
    return this.db.all(sql, workerId, dispatchId);
  }

  add(runId: string, dispatchId: string, { files, unchanged, nested, ...totals }: Changes): void {
    const lists = [files, unchanged, nested].map((list) => this.texts.put(runId, JSON.stringify(list)));
    this.db.run('INSERT INTO snapshots VALUES (?, ?, ?, ?, ?)', dispatchId, JSON.stringify(totals), ...lists);
  }
}
