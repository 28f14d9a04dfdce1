import type { Report } from '../../protocol/objects.ts';
import type { Outcome } from '../../protocol/states.ts';
import type { DispatchFacts } from '../rules/admission.ts';
import { Cache } from './cache.ts';
import type { Database } from './database.ts';
import { prefixRange } from './ids.ts';

export interface DispatchRow extends DispatchFacts {
  runId: string;
  firstAttempt: string;
  attempt: number;
  startTimeoutMs: number;
  silentAfterMs: number;
  phase: string | null;
  lastHeartbeatAt: number | null;
  lastCallAt: number | null;
  /** When `silent` was last raised. It holds until a later call. */
  silentSince: number | null;
  reason: string | null;
  unreadAtReport: number;
  createdAt: number;
  changedAt: number;
  endedAt: number | null;
}

type NewDispatch = Pick<
  DispatchRow,
  'id' | 'runId' | 'workerId' | 'taskDigest' | 'firstAttempt' | 'attempt' | 'startTimeoutMs' | 'silentAfterMs'
>;

export class Dispatches {
  readonly #db: Database;
  readonly #byId: Cache<DispatchRow | undefined>;
  /** The ids of a worker's two newest. */
  readonly #latest: Cache<string[]>;

  constructor(db: Database) {
    this.#db = db;
    this.#byId = new Cache(db, (id) => db.get<DispatchRow>('SELECT * FROM dispatches WHERE id = ?', id));
    this.#latest = new Cache(db, (workerId) =>
      db
        .all<{ id: string }>('SELECT id FROM dispatches WHERE workerId = ? ORDER BY rowid DESC LIMIT 2', workerId)
        .map(({ id }) => id),
    );
  }

  find(id: string): DispatchRow | undefined {
    return this.#byId.get(id);
  }

  get(id: string): DispatchRow {
    return this.find(id) as DispatchRow;
  }

  /** Up to two, which is enough to tell whether a prefix is unique. */
  startingWith(prefix: string, runId?: string): DispatchRow[] {
    const sql = 'SELECT * FROM dispatches WHERE id >= ? AND id < ? AND +runId = coalesce(?, runId) LIMIT 2';
    return this.#db.all(sql, ...prefixRange(prefix), runId ?? null);
  }

  newestOf(workerId: string): DispatchRow | undefined {
    const [id] = this.#latest.get(workerId);
    return id === undefined ? undefined : this.find(id);
  }

  activeOf(workerId: string): DispatchRow | undefined {
    const newest = this.newestOf(workerId);
    return newest?.endedAt === null ? newest : undefined;
  }

  hasSeveral(workerId: string): boolean {
    return this.#latest.get(workerId).length > 1;
  }

  active(runId?: string): DispatchRow[] {
    if (runId === undefined) return this.#db.all('SELECT * FROM dispatches INDEXED BY dispatches_by_end WHERE endedAt IS NULL');
    return this.#db.all('SELECT * FROM dispatches WHERE runId = ? AND endedAt IS NULL', runId);
  }

  /** The last to end come first. */
  finished(limit: number, runId?: string): DispatchRow[] {
    if (runId === undefined)
      return this.#db.all('SELECT * FROM dispatches WHERE endedAt IS NOT NULL ORDER BY endedAt DESC LIMIT ?', limit);
    return this.#db.all(
      'SELECT * FROM dispatches WHERE runId = ? AND endedAt IS NOT NULL ORDER BY endedAt DESC LIMIT ?',
      runId,
      limit,
    );
  }

  attemptsAt(firstAttempt: string): DispatchRow[] {
    return this.#db.all('SELECT * FROM dispatches WHERE firstAttempt = ?', firstAttempt);
  }

  task(id: string): string {
    return (this.#db.get('SELECT text FROM tasks WHERE dispatchId = ?', id) as { text: string }).text;
  }

  reports(id: string): Report[] {
    const sql = 'SELECT outcome, summary, files FROM reports WHERE dispatchId = ? ORDER BY rowid';
    const rows = this.#db.all<{ outcome: Outcome; summary: string; files: string }>(sql, id);
    return rows.map((row) => ({ ...row, files: JSON.parse(row.files) }));
  }

  add(dispatch: NewDispatch, task: string): DispatchRow {
    const now = Date.now();
    this.#db.insert('dispatches', { ...dispatch, state: 'starting', createdAt: now, changedAt: now });
    this.#db.run('INSERT INTO tasks VALUES (?, ?)', dispatch.id, task);
    this.#latest.forget(dispatch.workerId);
    return this.get(dispatch.id);
  }

  addReport(id: string, { outcome, summary, files }: Report): void {
    this.#db.run('INSERT INTO reports VALUES (?, ?, ?, ?)', id, outcome, summary, JSON.stringify(files));
  }

  update(id: string, patch: Partial<DispatchRow>): void {
    this.#db.update('dispatches', id, patch);
    this.#byId.forget(id);
  }
}
