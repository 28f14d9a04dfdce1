import type { ChangeOf } from '../../protocol/changes.ts';
import type { Report } from '../../protocol/objects.ts';
import type { CheckTerms, Held } from '../../protocol/proof.ts';
import type { LimitKind } from '../../protocol/usage.ts';
import type { DispatchFacts } from '../rules/admission.ts';
import type { Budget, Clock } from '../rules/spending.ts';
import { Cache } from './cache.ts';
import { existing } from './database.ts';
import { prefixRange } from './ids.ts';
import { UNPRUNED } from './pruning.ts';
import { type ReportRow, reportColumns } from './reports.ts';
import { type Stored, storedAs, TableWithTexts } from './texts.ts';

export interface DispatchRow extends DispatchFacts, Budget, Clock {
  runId: string;
  taskId: string;
  firstAttempt: string;
  attempt: number;
  startTimeoutMs: number;
  silentAfterMs: number;
  phase: string | null;
  lastHeartbeatAt: number | null;
  lastCallAt: number | null;
  /** When `silent` was last raised. The dispatch counts as silent until a later call. */
  silentSince: number | null;
  reason: Stored | null;
  unreadAtReport: number;
  checkCommand: Stored | null;
  checkTimeoutMs: number | null;
  /** Null only for a dispatch from before release 0.3 that has no check. */
  checkAttempts: number | null;
  /** As JSON. */
  dataSchema: Stored | null;
  note: Stored | null;
  handover: Stored | null;
  /** The commit that the attempt began at, if that commit has conflict markers for the worker to resolve. */
  markedAt: string | null;
  /** Why the work was held, as JSON. The task's `isHeld` says whether it still is. */
  held: Stored | null;
  /** The work needs the approval of a reviewer or a person, and has not had it. */
  isUnapproved: number;
  /** The reviewer's dispatch that gave the verdict on this work. */
  reviewId: string | null;
  /** Where the check runs, if the worker has no worktree. Only the worker's host knows. */
  directory: string | null;
  /** As JSON. */
  usage: string | null;
  /** The limit for which the dispatch is being stopped, or has failed. */
  limitMet: LimitKind | null;
  /** The last thing that went wrong for the worker. With `lastWords`, the end of the worker's output, it explains a failure. */
  lastCause: string | null;
  lastWords: string | null;
  createdAt: number;
  changedAt: number;
  endedAt: number | null;
}

export type DispatchPatch = Partial<
  Omit<DispatchRow, 'reason' | 'checkCommand' | 'dataSchema' | 'note' | 'handover' | 'held'>
> & {
  reason?: string | null;
};

/** An attempt's terms. They are fixed when the attempt begins, even if the task's options change later. */
export interface AttemptTerms
  extends Budget,
    Pick<ChangeOf<'dispatched'>, 'task' | 'firstAttempt' | 'attempt' | 'schema' | 'note' | 'handover' | 'markedAt'> {
  startTimeoutMs: number;
  silentAfterMs: number;
  check: Omit<CheckTerms, 'attempts'> | undefined;
  checkAttempts: number;
}

export class Dispatches extends TableWithTexts {
  readonly #byId = new Cache<DispatchRow | undefined>(this.db, (id) =>
    this.db.get<DispatchRow>('SELECT * FROM dispatches WHERE id = ?', id),
  );
  /** The ids of each worker's two newest dispatches. */
  readonly #latest = new Cache<string[]>(this.db, (workerId) =>
    this.db
      .all<{ id: string }>('SELECT id FROM dispatches WHERE workerId = ? ORDER BY rowid DESC LIMIT 2', workerId)
      .map(({ id }) => id),
  );

  find(id: string): DispatchRow | undefined {
    return this.#byId.get(id);
  }

  get(id: string): DispatchRow {
    return existing(this.find(id));
  }

  /** Returns at most two rows, which is enough to tell whether a prefix is unique. */
  startingWith(prefix: string, runId?: string): DispatchRow[] {
    const sql = 'SELECT * FROM dispatches WHERE id >= ? AND id < ? AND +runId = coalesce(?, runId) LIMIT 2';
    return this.db.all(sql, ...prefixRange(prefix), runId ?? null);
  }

  newestOf(workerId: string): DispatchRow | undefined {
    const [id] = this.#latest.get(workerId);
    return id === undefined ? undefined : this.find(id);
  }

  /** The worker's newest dispatch at that time. */
  currentAt(workerId: string, time: number): DispatchRow | undefined {
    return this.db.get('SELECT * FROM dispatches WHERE workerId = ? AND createdAt <= ? ORDER BY rowid DESC', workerId, time);
  }

  activeOf(workerId: string): DispatchRow | undefined {
    const newest = this.newestOf(workerId);
    return newest?.endedAt === null ? newest : undefined;
  }

  idsOf(workerId: string): string[] {
    return this.db.all<{ id: string }>('SELECT id FROM dispatches WHERE workerId = ?', workerId).map(({ id }) => id);
  }

  hasSeveral(workerId: string): boolean {
    return this.#latest.get(workerId).length > 1;
  }

  active(runId?: string): DispatchRow[] {
    if (runId === undefined) return this.db.all('SELECT * FROM dispatches INDEXED BY dispatches_by_end WHERE endedAt IS NULL');
    return this.db.all('SELECT * FROM dispatches WHERE runId = ? AND endedAt IS NULL', runId);
  }

  /** Whether any dispatch of the run can still end without the coordinator's help. */
  hasAtWork(runId: string): boolean {
    return this.db.get("SELECT 1 FROM dispatches WHERE runId = ? AND endedAt IS NULL AND state != 'exited'", runId) !== undefined;
  }

  /** Counts the dispatches given by hand that can still end without the coordinator's help. */
  countAtWork(runId: string): number {
    return this.db.count(
      `SELECT count(*) AS n FROM dispatches CROSS JOIN workers ON workers.id = workerId
       WHERE dispatches.runId = ? AND endedAt IS NULL AND (state != 'exited' OR placing) AND workers.taskId IS NULL`,
      runId,
    );
  }

  /** Most recently ended first. */
  finished(limit: number, runId?: string): DispatchRow[] {
    if (runId === undefined)
      return this.db.all(
        `SELECT * FROM dispatches WHERE endedAt IS NOT NULL AND ${UNPRUNED} ORDER BY endedAt DESC LIMIT ?`,
        limit,
      );
    return this.db.all(
      'SELECT * FROM dispatches WHERE runId = ? AND endedAt IS NOT NULL ORDER BY endedAt DESC LIMIT ?',
      runId,
      limit,
    );
  }

  attemptsAt(firstAttempt: string): DispatchRow[] {
    return this.db.all('SELECT * FROM dispatches WHERE firstAttempt = ? ORDER BY rowid', firstAttempt);
  }

  /** All of a task's attempts, oldest first. Most tasks have only one, which takes no query. */
  attemptsOfTask({ dispatchId }: { dispatchId: string | null }): DispatchRow[] {
    const newest = this.find(dispatchId ?? '');
    if (!newest) return [];
    return newest.attempt === 1 ? [newest] : this.attemptsAt(newest.firstAttempt);
  }

  task(id: string): Stored {
    return existing(this.db.get<{ text: Stored }>('SELECT text FROM dispatchTexts WHERE dispatchId = ?', id)).text;
  }

  /** The first report settled the dispatch. The rest are amendments. */
  reports(id: string): ReportRow[] {
    return this.db.all(
      'SELECT outcome, summary, files, data, because, title FROM reports WHERE dispatchId = ? ORDER BY rowid',
      id,
    );
  }

  hasReportWithSummary(id: string, { outcome, summary }: Pick<Report, 'outcome' | 'summary'>): boolean {
    const sql = 'SELECT 1 FROM reports WHERE dispatchId = ? AND outcome = ? AND summary = ?';
    return this.db.get(sql, id, outcome, storedAs(summary)) !== undefined;
  }

  add(row: Pick<DispatchRow, 'id' | 'runId' | 'workerId' | 'taskDigest'>, terms: AttemptTerms): void {
    const { task, check, schema, note, handover, markedAt = null, ...numbers } = terms;
    const put = (text: string | undefined): string | null => (text === undefined ? null : this.texts.put(row.runId, text));
    const checked = {
      checkCommand: put(check?.command),
      checkTimeoutMs: check?.timeoutMs ?? null,
    };
    const [texts, now] = [{ dataSchema: put(schema), note: put(note), handover: put(handover), markedAt }, Date.now()];
    this.db.insert('dispatches', {
      ...row,
      ...numbers,
      ...checked,
      ...texts,
      state: 'starting',
      createdAt: now,
      changedAt: now,
    });
    this.db.run('INSERT INTO dispatchTexts VALUES (?, ?)', row.id, put(task));
    this.#latest.forget(row.workerId);
  }

  addReport(id: string, report: Report): void {
    this.db.insert('reports', { dispatchId: id, ...reportColumns(this.texts, this.get(id).runId, report) });
  }

  hold(id: string, held: Held): void {
    this.db.update('dispatches', id, { held: this.texts.put(this.get(id).runId, JSON.stringify(held)), isUnapproved: 1 });
    this.#byId.forget(id);
  }

  update(id: string, patch: DispatchPatch): void {
    this.db.update(
      'dispatches',
      id,
      patch.reason ? { ...patch, reason: this.texts.put(this.get(id).runId, patch.reason) } : patch,
    );
    this.#byId.forget(id);
  }
}
