import { type Database, Table } from './database.ts';
import type { PinIndex } from './pins.ts';

export interface OperatorRow {
  incarnation: string;
  runId: string;
  pid: number;
  program: string;
  cursor: number;
}

/** The processes that have joined a run. */
export class Operators extends Table {
  readonly #pins: PinIndex;

  constructor(db: Database, pins: PinIndex) {
    super(db);
    this.#pins = pins;
  }

  find(incarnation: string, runId: string): OperatorRow | undefined {
    return this.db.get('SELECT * FROM operators WHERE incarnation = ? AND runId = ?', incarnation, runId);
  }

  of(runId: string): OperatorRow[] {
    return this.db.all('SELECT * FROM operators WHERE runId = ? ORDER BY pid', runId);
  }

  /** Makes the run the process's newest. A process that has joined before keeps its cursor. */
  add({ incarnation, runId, pid, program, cursor }: OperatorRow): void {
    const sql = 'INSERT INTO operators VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET since = excluded.since';
    this.db.run(sql, incarnation, runId, pid, program, cursor, this.#pins.nextRank(incarnation));
    this.#pins.invalidate();
  }

  remove(incarnation: string, runId: string): void {
    this.db.run('DELETE FROM operators WHERE incarnation = ? AND runId = ?', incarnation, runId);
    this.#pins.invalidate();
  }

  advanceCursor(incarnation: string, runId: string, cursor: number): void {
    const sql = 'UPDATE operators SET cursor = ? WHERE incarnation = ? AND runId = ? AND cursor < ?';
    this.db.run(sql, cursor, incarnation, runId, cursor);
  }
}
