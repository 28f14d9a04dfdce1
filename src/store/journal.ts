import type { Event, LogEntry } from '../../protocol/events.ts';
import { LIMITS } from '../../protocol/limits.ts';
import type { Actor } from '../../protocol/objects.ts';
import type { Alarms } from './alarms.ts';
import type { Database } from './database.ts';
import { type Form, sizeOfJson, TableWithTexts, type Texts } from './texts.ts';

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

export class Journal extends TableWithTexts {
  /** The run of the latest entry. A receipt belongs to the run that its change was written in. */
  latestRunId: string | null = null;
  readonly #alarms: Alarms;

  constructor(db: Database, texts: Texts, alarms: Alarms) {
    super(db, texts);
    this.#alarms = alarms;
  }

  add({ runId, action, dispatchId, worker, actor, detail }: NewEntry, isEvent: boolean): void {
    this.latestRunId = runId;
    const { lastInsertRowid } = this.db.run(
      'INSERT INTO journal (runId, isEvent, at, action, dispatchId, worker, actor, detail) VALUES (?, ?, ?, ?, ?, ?, ?, ?)',
      runId,
      Number(isEvent),
      Date.now(),
      action,
      dispatchId ?? null,
      worker ?? null,
      actor && JSON.stringify(actor),
      this.texts.putJson(runId, detail ?? {}),
    );
    this.#alarms.noteEntry(Number(lastInsertRowid), action);
  }

  events(runId: string, after: number, form: Form = 'whole'): Event[] {
    const rows = this.#page(
      form,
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
      ...this.texts.readJson<object>(detail, form),
    })) as Event[];
  }

  /** The next page of entries of one run, or of all runs. */
  entries(runId: string | undefined, after: number, form: Form): LogEntry[] {
    const half = 'SELECT * FROM journal WHERE runId = ? AND seq > ? AND isEvent =';
    const rows =
      runId === undefined
        ? this.#page(form, 'SELECT * FROM journal WHERE seq > ? ORDER BY seq LIMIT ?', after)
        : this.#page(form, `${half} 0 UNION ALL ${half} 1 ORDER BY seq LIMIT ?`, runId, after, runId, after);
    return rows.map((row) => {
      const actor: Actor | null = JSON.parse(row.actor ?? 'null');
      return {
        seq: row.seq,
        at: new Date(row.at).toISOString(),
        run: row.runId,
        action: row.action,
        dispatch: row.dispatchId,
        worker: row.worker,
        by: actor?.role ?? 'daemon',
        actor,
        detail: this.texts.readJson(row.detail, form),
      };
    });
  }

  lastSeq(): number {
    return this.db.count('SELECT max(seq) AS n FROM journal');
  }

  lastEventSeq(runId: string): number {
    return this.db.count('SELECT max(seq) AS n FROM journal WHERE runId = ? AND isEvent = 1', runId);
  }

  lastActivityAt(runId: string): number {
    const last = 'SELECT max(seq) FROM journal WHERE runId = ? AND isEvent =';
    return this.db.count(`SELECT max(at) AS n FROM journal WHERE seq IN ((${last} 0), (${last} 1))`, runId, runId);
  }

  #page(form: Form, sql: string, ...values: (string | number)[]): Row[] {
    return this.db.page<Row>(
      LIMITS.pageBytes,
      ({ detail }) => (form === 'whole' ? sizeOfJson(detail) : detail.length),
      sql,
      ...values,
      LIMITS.pageItems,
    );
  }
}
