import { existing } from './database.ts';
import { prefixRange } from './ids.ts';
import { type Stored, storedAs, TableWithTexts } from './texts.ts';

export interface QuestionRow {
  id: string;
  dispatchId: string;
  /** `answered` becomes `heard` once the answer has been written out for the worker. */
  stage: 'open' | 'answered' | 'heard' | 'closed';
  askedAt: number;
  options: Stored;
  text: Stored;
  answer: Stored | null;
}

export class Questions extends TableWithTexts {
  find(id: string): QuestionRow | undefined {
    return this.db.get('SELECT * FROM questions WHERE id = ?', id);
  }

  get(id: string): QuestionRow {
    return existing(this.find(id));
  }

  startingWith(prefix: string): QuestionRow[] {
    return this.db.all('SELECT * FROM questions WHERE id >= ? AND id < ? LIMIT 2', ...prefixRange(prefix));
  }

  of(dispatchId: string): QuestionRow[] {
    return this.db.all('SELECT * FROM questions WHERE dispatchId = ? ORDER BY rowid', dispatchId);
  }

  at(stage: QuestionRow['stage'], dispatchId: string): QuestionRow[] {
    return this.db.all('SELECT * FROM questions WHERE dispatchId = ? AND stage = ? ORDER BY rowid', dispatchId, stage);
  }

  openIn(runId: string, limit: number): QuestionRow[] {
    return this.db.all(
      `SELECT questions.* FROM questions INDEXED BY questions_open CROSS JOIN dispatches ON dispatches.id = dispatchId
       WHERE stage = 'open' AND runId = ? LIMIT ?`,
      runId,
      limit,
    );
  }

  /** A question with this text whose answer the worker has not yet received. */
  unheard(dispatchId: string, text: string): QuestionRow | undefined {
    const sql = "SELECT * FROM questions WHERE dispatchId = ? AND stage IN ('open', 'answered') AND text = ?";
    return this.db.get(sql, dispatchId, storedAs(text));
  }

  add(
    runId: string,
    { id, dispatchId, text, options }: { id: string; dispatchId: string; text: string; options: string[] },
  ): void {
    const texts = { text: this.texts.put(runId, text), options: this.texts.put(runId, JSON.stringify(options)) };
    this.db.insert('questions', { id, dispatchId, ...texts, askedAt: Date.now() });
  }

  answer(runId: string, id: string, answer: string): void {
    this.db.update('questions', id, { answer: this.texts.put(runId, answer), stage: 'answered' });
  }

  markHeard(id: string): void {
    this.db.run("UPDATE questions SET stage = 'heard' WHERE id = ? AND stage = 'answered'", id);
  }

  closeAll(dispatchId: string): void {
    this.db.run("UPDATE questions SET stage = 'closed' WHERE dispatchId = ? AND stage = 'open'", dispatchId);
  }
}
