// An index of the journal's "alarms": escalations and failures. Updating an index by dispatch with each entry would dirty a page
// for every worker in every commit. So the index is written a block at a time, and the open block is cached in memory.

import { type Database, Table } from './database.ts';
import type { Stored } from './texts.ts';

/** Part of the database's format. */
const BLOCK = 1000;
const IS_ALARM =
  "(action IN ('escalation', 'check_failed') OR (action = 'worker_done' AND detail ->> '$.report.outcome' = 'failed'))";
const IN_RANGE = `SELECT seq, action, runId, dispatchId FROM journal WHERE seq > ? AND ${IS_ALARM}`;

export const ALARM_ACTIONS = ['escalation', 'worker_done', 'check_failed'] as const;
export type AlarmAction = (typeof ALARM_ACTIONS)[number];

interface Key {
  seq: number;
  action: AlarmAction;
  runId: string;
  dispatchId: string;
}

export interface AlarmRow extends Key {
  at: number;
  text: Stored;
}

export class Alarms extends Table {
  /** The alarms of the open block, up to the seq `#readUpTo`. */
  #recent: Key[] = [];
  #readUpTo: number | undefined;
  #isBehind = true;

  constructor(db: Database) {
    super(db);
    db.addCache(() => this.#forget());
  }

  /** Must be called for every new journal entry. */
  noteEntry(seq: number, action: string): void {
    if (ALARM_ACTIONS.includes(action as AlarmAction)) this.#isBehind = true;
    if (seq % BLOCK !== 0) return;
    this.db.run(`INSERT OR IGNORE INTO alarms ${IN_RANGE}`, seq - BLOCK);
    this.#forget();
  }

  escalationsOf(dispatchId: string, limit: number): AlarmRow[] {
    return this.#latest('dispatchId', dispatchId, 'escalation', 0, limit);
  }

  after(seq: number, runId: string, action: AlarmAction, limit: number): AlarmRow[] {
    return this.#latest('runId', runId, action, seq, limit);
  }

  /** Oldest first. */
  #latest(column: 'runId' | 'dispatchId', id: string, action: AlarmAction, after: number, limit: number): AlarmRow[] {
    const sql = `SELECT seq FROM alarms WHERE ${column} = ? AND action = ? AND seq > ? ORDER BY seq DESC LIMIT ?`;
    const indexed = this.db.all<Pick<Key, 'seq'>>(sql, id, action, after, limit).reverse();
    const recent = this.#openBlock().filter((key) => key[column] === id && key.action === action && key.seq > after);
    return [...indexed, ...recent].slice(-limit).flatMap(({ seq }) => this.#read(seq));
  }

  #read(seq: number): AlarmRow[] {
    const sql = 'SELECT seq, action, runId, dispatchId, at, detail FROM journal WHERE seq = ?';
    return this.db.all<Omit<AlarmRow, 'text'> & { detail: string }>(sql, seq).map(({ detail, ...row }) => {
      const { text, reason, report } = JSON.parse(detail);
      return { ...row, text: text ?? reason ?? report.summary };
    });
  }

  #openBlock(): Key[] {
    if (!this.#isBehind) return this.#recent;
    const last = this.db.count('SELECT max(seq) AS n FROM journal');
    this.#recent.push(...this.db.all<Key>(IN_RANGE, this.#readUpTo ?? last - (last % BLOCK)));
    this.#readUpTo = last;
    this.#isBehind = false;
    return this.#recent;
  }

  #forget(): void {
    this.#recent = [];
    this.#readUpTo = undefined;
    this.#isBehind = true;
  }
}
