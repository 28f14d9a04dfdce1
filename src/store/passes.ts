import { Table } from './database.ts';

/** Which checks have passed on which trees, on this host. A row is deleted with the run that first added it. */
export class Passes extends Table {
  has(checkKey: string, tree: string): boolean {
    return this.db.get('SELECT 1 FROM passes WHERE checkKey = ? AND tree = ?', checkKey, tree) !== undefined;
  }

  add(runId: string, checkKey: string, tree: string): void {
    this.db.run('INSERT OR IGNORE INTO passes SELECT ?, ?, id FROM runs WHERE id = ?', checkKey, tree, runId);
  }
}
