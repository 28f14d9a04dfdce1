import type { Database } from './database.ts';
import { prefixRange } from './ids.ts';

export interface QuestionRow {
  id: string;
  dispatchId: string;
  /** `answered` becomes `heard` once the answer has been handed to the worker. */
  stage: 'open' | 'answered' | 'heard' | 'closed';
  askedAt: number;
  options: string;
  text: string;
  answer: string | null;
}

export class Questions {
  readonly #db: Database;

  constructor(db: Database) {
    this.#db = db;
  }

  find(id: string): QuestionRow | undefined {
    return this.#db.get('SELECT * FROM questions WHERE id = ?', id);
  }

  startingWith(prefix: string): QuestionRow[] {
    return this.#db.all('SELECT * FROM questions WHERE id >= ? AND id < ? LIMIT 2', ...prefixRange(prefix));
  }

  of(dispatchId: string): QuestionRow[] {
    return this.#db.all('SELECT * FROM questions WHERE dispatchId = ? ORDER BY rowid', dispatchId);
  }

  openOf(dispatchId: string): QuestionRow[] {
    return this.#db.all("SELECT * FROM questions WHERE dispatchId = ? AND stage = 'open'", dispatchId);
  }

  openIn(runId: string, limit: number): QuestionRow[] {
    return this.#db.all(
      `SELECT questions.* FROM questions INDEXED BY questions_open CROSS JOIN dispatches ON dispatches.id = dispatchId
       WHERE stage = 'open' AND runId = ? LIMIT ?`,
      runId,
      limit,
    );
  }

  /** A question in these words whose answer the worker has not had. */
  unheard(dispatchId: string, text: string): QuestionRow | undefined {
    return this.#db.get(
      "SELECT * FROM questions WHERE dispatchId = ? AND stage IN ('open', 'answered') AND text = ?",
      dispatchId,
      text,
    );
  }

  add(id: string, dispatchId: string, text: string, options: string[]): void {
    this.#db.insert('questions', { id, dispatchId, text, options: JSON.stringify(options), askedAt: Date.now() });
  }

  update(id: string, patch: Partial<QuestionRow>): void {
    this.#db.update('questions', id, patch);
  }

  markHeard(id: string): void {
    this.#db.run("UPDATE questions SET stage = 'heard' WHERE id = ? AND stage = 'answered'", id);
  }

  closeAll(dispatchId: string): void {
    this.#db.run("UPDATE questions SET stage = 'closed' WHERE dispatchId = ? AND stage = 'open'", dispatchId);
  }
}
