import type { Event, LogEntry } from '../../protocol/events.ts';
import { LIMITS } from '../../protocol/limits.ts';
import type { Actor } from '../../protocol/objects.ts';
import type { Database } from './database.ts';

export interface NewEntry {
  runId: string | null;
  action: string;
  dispatchId?: string | null | undefined;
  worker?: string | null | undefined;
  actor: Actor | null;
  detail?: object;
}

interface Row {
  seq: number;
  runId: string | null;
  at: number;
  action: string;
  dispatchId: string | null;
  worker: string | null;
  actor: string | null;
  detail: string;
}

export class Journal {
  readonly #db: Database;

  constructor(db: Database) {
    this.#db = db;
  }

  add({ runId, action, dispatchId, worker, actor, detail }: NewEntry, isEvent: boolean): void {
    this.#db.run(
      'INSERT INTO journal (runId, isEvent, at, action, dispatchId, worker, actor, detail) VALUES (?, ?, ?, ?, ?, ?, ?, ?)',
      runId,
      Number(isEvent),
      Date.now(),
      action,
      dispatchId ?? null,
      worker ?? null,
      actor && JSON.stringify(actor),
      JSON.stringify(detail ?? {}),
    );
  }

  events(runId: string, after: number): Event[] {
    const rows = this.#page(
      'SELECT * FROM journal WHERE runId = ? AND isEvent = 1 AND seq > ? ORDER BY seq LIMIT ?',
      runId,
      after,
    );
    return rows.map(({ seq, action, at, dispatchId, worker, detail }) => ({
      seq,
      type: action,
      at: new Date(at).toISOString(),
      dispatch: dispatchId,
      worker,
      ...JSON.parse(detail),
    }));
  }

  /** Of one run, or of all. */
  entries(runId: string | undefined, after: number): LogEntry[] {
    const half = 'SELECT * FROM journal WHERE runId = ? AND seq > ? AND isEvent =';
    const rows =
      runId === undefined
        ? this.#page('SELECT * FROM journal WHERE seq > ? ORDER BY seq LIMIT ?', after)
        : this.#page(`${half} 0 UNION ALL ${half} 1 ORDER BY seq LIMIT ?`, runId, after, runId, after);
    return rows.map((row) => ({
      seq: row.seq,
      at: new Date(row.at).toISOString(),
      run: row.runId,
      action: row.action,
      dispatch: row.dispatchId,
      worker: row.worker,
      actor: JSON.parse(row.actor ?? 'null'),
      detail: JSON.parse(row.detail),
    }));
  }

  lastEventSeq(runId: string): number {
    return this.#db.count('SELECT max(seq) AS n FROM journal WHERE runId = ? AND isEvent = 1', runId);
  }

  lastActivityAt(runId: string): number {
    const last = 'SELECT max(seq) FROM journal WHERE runId = ? AND isEvent =';
    return this.#db.count(`SELECT max(at) AS n FROM journal WHERE seq IN ((${last} 0), (${last} 1))`, runId, runId);
  }

  /** Entries of no run. The newest always stays, so that no seq is used twice. */
  removeStray(before: number): void {
    this.#db.run('DELETE FROM journal WHERE runId IS NULL AND at <= ? AND seq < (SELECT max(seq) FROM journal)', before);
  }

  #page(sql: string, ...values: (string | number)[]): Row[] {
    return this.#db.page<Row>(LIMITS.pageBytes, (row) => row.detail.length, sql, ...values, LIMITS.pageItems);
  }
}
