import type { Changes } from '../../protocol/proof.ts';
import { type Stored, TableWithTexts } from './texts.ts';

export interface SnapshotRow {
  /** `Changes` without its lists, as JSON. */
  totals: string;
  files: Stored;
  unchanged: Stored;
  nested: Stored;
  ignored: Stored;
  tests: Stored;
  later: Stored | null;
  isMerged: number;
}

/** A candidate, without its lists. */
export interface VersionRow extends Pick<Changes, 'base' | 'commit' | 'head'> {
  dispatchId: string;
  firstAttempt: string;
  /** Whether the candidate has been merged into any checkout. */
  isMerged: number;
}

/** The change that each dispatch was settled with. */
export class Snapshots extends TableWithTexts {
  of(dispatchId: string): SnapshotRow | undefined {
    return this.db.get('SELECT * FROM snapshots WHERE dispatchId = ?', dispatchId);
  }

  hasUnmergedChange(dispatchId: string): boolean {
    const snapshot = this.of(dispatchId);
    return snapshot?.isMerged === 0 && JSON.parse(snapshot.totals).fileCount > 0;
  }

  /** Oldest first. */
  versionsOf(workerId: string): VersionRow[] {
    const sql = `SELECT totals ->> '$.base' AS base, totals ->> '$.commit' AS "commit", totals ->> '$.head' AS head,
      dispatchId, firstAttempt, isMerged FROM dispatches JOIN snapshots ON dispatchId = dispatches.id
      WHERE workerId = ? ORDER BY dispatches.rowid`;
    return this.db.all(sql, workerId);
  }

  /** Replaces the dispatch's earlier snapshot, if any, which also resets `isMerged`. */
  add(runId: string, dispatchId: string, { files, unchanged, nested, ignored, tests, later: _later, ...totals }: Changes): void {
    const lists = Object.entries({ files, unchanged, nested, ignored, tests }).map(([name, list]) => [
      name,
      this.texts.put(runId, JSON.stringify(list)),
    ]);
    this.db.run('DELETE FROM snapshots WHERE dispatchId = ?', dispatchId);
    this.db.insert('snapshots', { dispatchId, totals: JSON.stringify(totals), ...Object.fromEntries(lists) });
  }

  setLater(runId: string, dispatchId: string, paths: string[]): void {
    this.db.run(
      'UPDATE snapshots SET later = ? WHERE dispatchId = ?',
      paths.length > 0 ? this.texts.put(runId, JSON.stringify(paths)) : null,
      dispatchId,
    );
  }

  markMerged(dispatchId: string): void {
    this.db.run('UPDATE snapshots SET isMerged = 1 WHERE dispatchId = ?', dispatchId);
  }
}
