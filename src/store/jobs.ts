import type { Database } from './database.ts';

/** The first process of a check or a set-up. */
export interface JobRow {
  id: string;
  workerId: string;
  pid: number;
  incarnation: string;
  /** When it was last known to live, by the kernel's clock. */
  aliveAt: number;
}

export class Jobs {
  readonly #db: Database;

  constructor(db: Database) {
    this.#db = db;
  }

  all(): JobRow[] {
    return this.#db.all('SELECT * FROM jobs');
  }

  add(job: JobRow): void {
    this.#db.insert('jobs', { ...job });
  }

  remove(id: string): void {
    this.#db.run('DELETE FROM jobs WHERE id = ?', id);
  }
}
