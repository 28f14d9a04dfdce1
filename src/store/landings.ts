import type { ErrorData } from '../../protocol/errors.ts';
import type { Build, CheckFailure } from '../rules/landing.ts';
import { Table } from './database.ts';
import { UNPRUNED } from './pruning.ts';

/** A branch, and the user's checkout whose hooks and settings apply to it. */
export interface LandingTarget {
  /** A whole ref, or HEAD for a checkout that is on no branch. */
  ref: string;
  directory: string;
  gitDir: string;
  commonDir: string;
}

/** What `merge` may ask for in place of the usual. */
export interface LandingTerms {
  /** Null for no check. */
  check?: string | null | undefined;
  noVerify?: true | undefined;
}

/** Why work waits, or has not landed. `tip` is where the branch was, and `since` names the tasks that had landed meanwhile. */
export type Setback =
  | { is: 'clash'; tip: string; paths: string[]; since: string[] }
  | { is: 'check'; tip: string; failure: CheckFailure; isTipFailing: boolean; since: string[] }
  | { is: 'edits'; tip: string; commit: string; paths: string[]; checkout: string }
  | { is: 'busy'; operation: string }
  | { is: 'error'; error: ErrorData; retryAt: number; delayMs: number }
  | { is: 'follows'; dispatchId: string; cause: Setback }
  | { is: 'withdrawn' };

/** One dispatch's work, on its way to one branch. */
export interface LandingRow {
  id: string;
  runId: string;
  taskId: string;
  dispatchId: string;
  /** The same for all work that goes to one branch. */
  queue: string;
  /** Orders the queue. Work that was sent back keeps the place that it had. */
  place: string;
  target: LandingTarget;
  terms: LandingTerms;
  /** The saved environment of whoever ran `merge`, until this has ended. */
  environment: string | null;
  /** The landings that must come first. */
  follows: string[];
  /** The landing of the later task that resolved its clash. The two are one commit. */
  partOf: string | null;
  /** The run's `land` queued it. Such work waits or is sent back, where a `merge` is refused. */
  isAuto: number;
  state: 'queued' | 'checking' | 'blocked' | 'landed' | 'failed';
  setback: Setback | null;
  commitId: string | null;
  /** saidso made that commit. One that it found on the branch may have the user's edits too. */
  isMade: number;
  /** The last commit of its batch, if checks passed on that. */
  checkedAt: string | null;
  /** 0 until a `merge` has been told how it ended. */
  isShown: number;
}

export interface BuildRow extends Build {
  /** The commit of each member. Null for one that changes nothing. */
  commits: (string | null)[];
  /** For each member, the candidates that its commit applies. */
  candidates: string[][];
  isChecked: boolean;
  failure?: CheckFailure | undefined;
}

const OPEN = "state IN ('queued', 'checking', 'blocked')";
const JSON_COLUMNS = ['target', 'terms', 'follows', 'setback'] as const;

export function queueOf({ ref, gitDir, commonDir }: LandingTarget): string {
  return `${ref} ${ref === 'HEAD' ? gitDir : commonDir}`;
}

export function lastCommitOf({ commits, tip }: BuildRow): string {
  return commits.findLast(Boolean) ?? tip;
}

export function isOpen({ state }: LandingRow): boolean {
  return state !== 'landed' && state !== 'failed';
}

function columnsOf(row: Partial<LandingRow>): Record<string, string | number | null> {
  const json = JSON_COLUMNS.flatMap((column) => (row[column] ? [[column, JSON.stringify(row[column])]] : []));
  return { ...row, ...Object.fromEntries(json) };
}

export class Landings extends Table {
  find(id: string): LandingRow | undefined {
    return this.#where('id = ?', id)[0];
  }

  of(dispatchId: string, queue: string): LandingRow | undefined {
    return this.#where('dispatchId = ? AND queue = ?', dispatchId, queue)[0];
  }

  /** Oldest first. */
  ofTask(taskId: string): LandingRow[] {
    return this.#where('taskId = ? ORDER BY rowid', taskId);
  }

  /** Those that have not ended, in their order. */
  inQueue(queue: string): LandingRow[] {
    return this.#where(`queue = ? AND ${OPEN} AND ${UNPRUNED} ORDER BY place`, queue);
  }

  /** The open ones that land in the same commit as this one. */
  partsOf({ id, queue }: LandingRow): LandingRow[] {
    return this.#where(`partOf = ? AND queue = ? AND ${OPEN} ORDER BY place`, id, queue);
  }

  inRun(runId: string, state: LandingRow['state']): LandingRow[] {
    return this.#where('runId = ? AND state = ? ORDER BY place', runId, state);
  }

  /** Those with work that waits, or with a move that the last daemon may not have finished. */
  queues(): string[] {
    const sql = `SELECT queue FROM landings INDEXED BY open_landings WHERE ${OPEN} UNION SELECT queue FROM builds`;
    return this.db.all<{ queue: string }>(sql).map(({ queue }) => queue);
  }

  /** How many can still end by themselves. */
  countAtWork(runId: string): number {
    return this.db.count("SELECT count(*) AS n FROM landings WHERE runId = ? AND state IN ('queued', 'checking')", runId);
  }

  isAtWork(id: string): boolean {
    return this.db.get("SELECT 1 FROM landings WHERE id = ? AND state IN ('queued', 'checking')", id) !== undefined;
  }

  usesEnvironment(id: string): boolean {
    return this.db.get('SELECT 1 FROM landings WHERE environment = ?', id) !== undefined;
  }

  /** It replaces an earlier landing of the same work on the same branch, as the task's newest. */
  put(row: LandingRow): void {
    this.remove(row.id);
    this.db.insert('landings', columnsOf(row));
  }

  update(id: string, patch: Partial<LandingRow>): void {
    this.db.update('landings', id, columnsOf(patch));
  }

  remove(id: string): void {
    this.db.run('DELETE FROM landings WHERE id = ?', id);
  }

  /** Marks these as checking, with those that are part of them, and the rest of the queue as queued. */
  markChecking(queue: string, ids: string[]): void {
    const state = "iif(coalesce(partOf, id) IN (SELECT value FROM json_each(?)), 'checking', 'queued')";
    this.db.run(
      `UPDATE landings SET state = ${state} WHERE queue = ? AND ${OPEN} AND state != 'blocked'`,
      JSON.stringify(ids),
      queue,
    );
  }

  #where(condition: string, ...values: string[]): LandingRow[] {
    return this.db.all<Record<string, string>>(`SELECT * FROM landings WHERE ${condition}`, ...values).map((row) => ({
      ...row,
      ...Object.fromEntries(JSON_COLUMNS.map((column) => [column, JSON.parse(row[column] ?? 'null')])),
    })) as unknown as LandingRow[];
  }
}

/** What each queue has tried on its branch's tip. A queue keeps only a few, so each is one JSON value. */
export class Builds extends Table {
  /** Oldest first. */
  of(queue: string): BuildRow[] {
    return this.db
      .all<{ build: string }>('SELECT build FROM builds WHERE queue = ? ORDER BY id', queue)
      .map(({ build }) => JSON.parse(build));
  }

  has(id: string): boolean {
    return this.db.get('SELECT 1 FROM builds WHERE id = ?', id) !== undefined;
  }

  put(queue: string, build: BuildRow): void {
    this.db.run('INSERT OR REPLACE INTO builds VALUES (?, ?, ?)', build.id, queue, JSON.stringify(build));
  }

  remove(id: string): void {
    this.db.run('DELETE FROM builds WHERE id = ?', id);
  }
}
