import { Table } from './database.ts';

/** Which dispatches each pinned process has had. A row outlasts the worker's name and run, because a late report can too. */
export class Assignments extends Table {
  add(incarnation: string, pid: number, dispatchId: string): void {
    this.db.run(
      `INSERT INTO assignments (incarnation, pid, firstDispatchId) VALUES (?, ?, ?)
       ON CONFLICT DO UPDATE SET hasSeveral = 1 WHERE NOT hasSeveral AND firstDispatchId != excluded.firstDispatchId`,
      incarnation,
      pid,
      dispatchId,
    );
  }

  hasHadAnother(incarnation: string, dispatchId: string): boolean {
    const sql = 'SELECT 1 FROM assignments WHERE incarnation = ? AND (hasSeveral OR firstDispatchId != ?)';
    return this.db.get(sql, incarnation, dispatchId) !== undefined;
  }

  hasHadAny(incarnation: string): boolean {
    return this.db.get('SELECT 1 FROM assignments WHERE incarnation = ?', incarnation) !== undefined;
  }

  /** The processes that no worker is pinned to any more. */
  unpinned(): { incarnation: string; pid: number }[] {
    return this.db.all(
      'SELECT incarnation, pid FROM assignments AS own WHERE NOT EXISTS (SELECT 1 FROM workers WHERE incarnation = own.incarnation)',
    );
  }

  remove(incarnation: string): void {
    this.db.run('DELETE FROM assignments WHERE incarnation = ?', incarnation);
  }
}
