import type { ErrorData } from '../../protocol/errors.ts';
import type { Build, CheckFailure } from '../rules/landing.ts';
import { Table } from './database.ts';
import { UNPRUNED } from './pruning.ts';

/** A branch, and the user's checkout whose hooks and settings apply to it. */
export interface LandingTarget {
  /** A full ref, or "HEAD" for a detached checkout. */
  ref: string;
  directory: string;
  gitDir: string;
  commonDir: string;
}

/** The overrides that `merge` may give. */
export interface LandingTerms {
  /** Null for no check. */
  check?: string | null | undefined;
  noVerify?: true | undefined;
}

/** Why work waits, or has not landed. `tip` is where the branch was, and `since` names the tasks that had landed meanwhile. */
export type Setback =
  /** `isFree` is set when the task is sent back, if that does not count towards its limit. */
  | { is: 'clash'; tip: string; paths: string[]; since: string[]; isFree?: boolean }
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
  /** The sort key within the queue. Work that was sent back keeps its earlier place. */
  place: string;
  target: LandingTarget;
  terms: LandingTerms;
  /** The saved environment of whoever ran `merge`, until the landing ends. */
  environment: string | null;
  /** The landings that must come first. */
  follows: string[];
  /** The landing of the later task that resolved this work's clash. The two land as one commit. */
  partOf: string | null;
  /** Queued by the run's `land`. On a setback such work waits or is sent back, whereas a `merge` is refused. */
  isAuto: number;
  state: 'queued' | 'checking' | 'blocked' | 'landed' | 'failed';
  setback: Setback | null;
  commitId: string | null;
  /** Whether saidso made `commitId`. A commit that saidso only found on the branch may include the user's edits. */
  isMade: number;
  /** The last commit of the batch, if the checks passed on that commit. */
  checkedAt: string | null;
  /** 0 until a `merge` command has been told the outcome. */
  isShown: number;
}

export interface BuildRow extends Build {
  /** The commit of each member. Null for a member that changes nothing. */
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

  /** The queue's open landings, in order. */
  inQueue(queue: string): LandingRow[] {
    return this.#where(`queue = ? AND ${OPEN} AND ${UNPRUNED} ORDER BY place`, queue);
  }

  /** The open landings that share this landing's commit. */
  partsOf({ id, queue }: LandingRow): LandingRow[] {
    return this.#where(`partOf = ? AND queue = ? AND ${OPEN} ORDER BY place`, id, queue);
  }

  inRun(runId: string, state: LandingRow['state']): LandingRow[] {
    return this.#where('runId = ? AND state = ? ORDER BY place', runId, state);
  }

  /** The queues that have open landings, or a branch move that the last daemon may not have finished. */
  queues(): string[] {
    const sql = `SELECT queue FROM landings INDEXED BY open_landings WHERE ${OPEN} UNION SELECT queue FROM builds`;
    return this.db.all<{ queue: string }>(sql).map(({ queue }) => queue);
  }

  /** Counts the run's landings that can still end without a person's help. */
  countAtWork(runId: string): number {
    return this.db.count("SELECT count(*) AS n FROM landings WHERE runId = ? AND state IN ('queued', 'checking')", runId);
  }

  isAtWork(id: string): boolean {
    return this.db.get("SELECT 1 FROM landings WHERE id = ? AND state IN ('queued', 'checking')", id) !== undefined;
  }

  usesEnvironment(id: string): boolean {
    return this.db.get('SELECT 1 FROM landings WHERE environment = ?', id) !== undefined;
  }

  /** Replaces any landing with the same id, so that the row becomes its task's newest. */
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

  /** Marks these landings and their parts as checking, and the queue's other unblocked landings as queued. */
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
