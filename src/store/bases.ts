import { Table } from './database.ts';

/** A base commit of planned tasks, which a ref keeps reachable for as long as their run lasts. */
export interface BaseRow {
  id: string;
  runId: string;
  commonDir: string;
  base: string;
  /** What git needs of the caller's environment, as JSON. None of it is secret. */
  variables: string;
}

export class Bases extends Table {
  add({ id, runId, commonDir, base, variables }: BaseRow): void {
    this.db.run('INSERT OR IGNORE INTO bases VALUES (?, ?, ?, ?, ?)', id, runId, commonDir, base, variables);
  }

  of(runId: string): BaseRow[] {
    return this.db.all('SELECT * FROM bases WHERE runId = ?', runId);
  }

  pruned(): BaseRow[] {
    return this.db.all('SELECT * FROM bases WHERE runId NOT IN (SELECT id FROM runs WHERE NOT isPruned)');
  }

  remove(id: string): void {
    this.db.run('DELETE FROM bases WHERE id = ?', id);
  }
}
