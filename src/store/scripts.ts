import { Table } from './database.ts';

/** The first process of a check, a set-up or a teardown. */
export interface ScriptRow {
  id: string;
  /** The worker in whose directory the script runs. Empty in a clean checkout. */
  workerId: string;
  pid: number;
  incarnation: string;
  /** When the process was last known to be alive, by the kernel's clock. */
  aliveAt: number;
}

export class Scripts extends Table {
  all(): ScriptRow[] {
    return this.db.all('SELECT * FROM scripts');
  }

  add(script: ScriptRow): void {
    this.db.insert('scripts', { ...script });
  }

  remove(id: string): void {
    this.db.run('DELETE FROM scripts WHERE id = ?', id);
  }
}
