import { Table } from './database.ts';
import { NO_RUN } from './texts.ts';

/** A condition on any table that has a runId. */
export const UNPRUNED = 'runId NOT IN (SELECT id FROM runs WHERE isPruned)';

/** Rows deleted in one step. Few, because a row may be a megabyte, or cascade to many others. */
const ROWS = 16;
const SCANNED_ROWS = 200;
const PAGES = 128;

export class Pruning extends Table {
  /** Hides a run and detaches its owner and operators. `deleteRun` deletes the rows later. */
  mark(runId: string): void {
    this.db.run('UPDATE runs SET parentWorkerId = NULL WHERE parentWorkerId IN (SELECT id FROM workers WHERE runId = ?)', runId);
    this.db.run('DELETE FROM operators WHERE runId = ?', runId);
    this.db.update('runs', runId, { isPruned: 1, owner: null, parentWorkerId: null, homeRunId: null });
    this.db.forgetCached();
  }

  marked(): string[] {
    return this.db.all<{ id: string }>('SELECT id FROM runs WHERE isPruned').map(({ id }) => id);
  }

  /** Scans all receipts once. They have no index by run, because that would slow every change. */
  *deleteReceipts(runIds: string[]): Generator<void> {
    const sql = 'DELETE FROM receipts WHERE rowid >= ? AND rowid < ? AND runId IN (SELECT value FROM json_each(?))';
    const last = this.db.count('SELECT max(rowid) AS n FROM receipts');
    for (let from = this.db.count('SELECT min(rowid) AS n FROM receipts'); from <= last; from += SCANNED_ROWS) {
      this.db.run(sql, from, from + SCANNED_ROWS, JSON.stringify(runIds));
      yield;
    }
  }

  /** Deletes each row before the rows that it refers to, so that no reader meets a dangling reference between steps. */
  *deleteRun(runId: string): Generator<void> {
    yield* this.#deleteAll('journal', 'runId = ?', runId);
    yield* this.#deleteAll('tasks', 'runId = ?', runId);
    const workers = this.db.all<{ id: string }>('SELECT id FROM workers WHERE runId = ?', runId);
    for (const { id } of workers) {
      yield* this.#deleteAll('messages', 'workerId = ?', id);
      yield* this.#deleteAll('dispatches', 'workerId = ?', id);
      this.db.run('DELETE FROM workers WHERE id = ?', id);
    }
    yield* this.#deleteAll('texts', 'runId = ?', runId);
    // Again, for any entries that a late change from a far host has added meanwhile.
    this.db.run('DELETE FROM journal WHERE runId = ?', runId);
    this.db.run('DELETE FROM runs WHERE id = ?', runId);
  }

  /** Deletes old rows that belong to no run. Refused reports stay, and so does the newest entry, so that no seq is reused. */
  *deleteRunless(before: number): Generator<void> {
    yield* this.#deleteAll('refusals', 'dispatchId IS NULL AND outcome IS NULL AND at <= ?', before);
    yield* this.#deleteAll('journal', 'runId IS NULL AND at <= ? AND seq < (SELECT max(seq) FROM journal)', before);
    const isUnused =
      "NOT EXISTS (SELECT 1 FROM refusals WHERE outcome NOTNULL AND instr(refusals.text || files || coalesce(data, '') || coalesce(because, ''), digest))";
    yield* this.#deleteAll('texts', `runId = ? AND ${isUnused}`, NO_RUN);
  }

  /** Gives free pages back to the file system. The file shrinks at the next checkpoint. */
  *shrink(): Generator<void> {
    for (let left = this.db.freePages(); left > 0; left -= PAGES) {
      this.db.releasePages(PAGES);
      yield;
    }
  }

  *#deleteAll(table: string, condition: string, value: string | number): Generator<void> {
    const sql = `DELETE FROM ${table} WHERE rowid IN (SELECT rowid FROM ${table} WHERE ${condition} LIMIT ${ROWS})`;
    for (let deleted = ROWS; deleted === ROWS; yield) deleted = this.db.run(sql, value).changes;
  }
}
