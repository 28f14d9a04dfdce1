import type { SessionName } from '../../protocol/placement.ts';
import { TASK_STATES, type TaskCause, type TaskState, UNFINISHED_TASK_STATES } from '../../protocol/states.ts';
import type { TaskCounts } from '../../protocol/tasks.ts';
import type { TaskOptions } from '../../protocol/terms.ts';
import type { Standing } from '../rules/tasks.ts';
import { Cache } from './cache.ts';
import { existing } from './database.ts';
import { UNPRUNED } from './pruning.ts';
import { type Stored, TableWithTexts } from './texts.ts';

export interface TaskRow extends Standing {
  id: string;
  runId: string;
  /** That of its worker. Among a run's planned tasks it is unique. */
  name: string;
  /** Read it with `policyOf`. Lookups by name, state or turn, and the counts, cover only planned tasks. */
  isPlanned: number;
  /** Rises when a planned task is added, changes state or `landing`, or has its failures set. It orders the queue. 0 for the others. */
  turn: number;
  /** The name of its link. Empty for this host. */
  host: string;
  /** Empty for a command, and for a task that is not planned. */
  agent: string;
  hasWorktree: number;
  retries: number;
  /** Since it was added, or last retried by hand. */
  failures: number;
  /** How often the daemon has sent it back since it last landed, or was retried by hand. */
  sendBacks: number;
  /** How many reviews have asked for changes since its work was last approved, or retried by hand. */
  rounds: number;
  /** For a reviewer's task: the id of the task whose work it reads. */
  reviewOf: string | null;
  /** These two are of its newest attempt. */
  workerId: string | null;
  dispatchId: string | null;
  /** Whether its state still follows that dispatch. */
  isAttemptOpen: number;
  wasAskedToStop: number;
  /** What its next attempt gets in place of the last one's worker and session: a `fresh` session, or a `new` worker. */
  nextWorker: 'fresh' | 'new' | null;
  /** The id of its saved environment. */
  environment: string | null;
  /** A TaskOrigin, as JSON. */
  origin: string;
  cause: TaskCause | null;
  /** Of all that it was given, to tell whether a plan has changed it. */
  digest: string;
  gate: Stored | null;
  /** Not null once the gate is open. */
  approval: Stored | null;
  note: Stored | null;
  /** Why its last attempt failed, or it was cancelled. */
  reason: Stored | null;
  text: Stored;
  /** As JSON. One that was given by hand has only those of the work, because its worker was launched apart from it. */
  options: Stored;
}

/** What was found when a planned task was added, because a later launch cannot ask the caller: its folder, its HEAD and its session. */
export interface TaskOrigin {
  cwd?: string | undefined;
  base?: string | undefined;
  place?: SessionName | undefined;
  /** Set by `retry --onto`, until the next launch: what the task's change is to be put on top of. */
  onto?: string | undefined;
  /** For a worktree task on another host: the caller's folder on this one, if that is in a checkout. */
  checkout?: string | undefined;
  /** That checkout's HEAD. It is the base only if the task's `cwd` turns out to be a clone of the same repository. */
  head?: string | undefined;
  /** For work given by hand: the dispatch with which a review last sent it back to a process that was still alive. */
  sentToLive?: string | undefined;
  /** The real path of the plan file that gave the task. */
  planFile?: string | undefined;
  /** For a reviewer's task: the dispatch whose work it reads. */
  reviews?: string | undefined;
}

const IN_REVIEW = "tasks INDEXED BY tasks_in_review WHERE state = 'running' AND NOT isAttemptOpen";
const QUEUED_UNPLANNED = "tasks INDEXED BY queued_unplanned_tasks WHERE state = 'queued' AND NOT isPlanned";
const TEXT_COLUMNS = ['gate', 'approval', 'note', 'reason', 'text', 'options'] as const;

export type TaskPatch = Partial<
  Omit<TaskRow, (typeof TEXT_COLUMNS)[number] | 'turn'> & Record<(typeof TEXT_COLUMNS)[number], string | null>
>;

export class Tasks extends TableWithTexts {
  readonly #byId = new Cache<TaskRow | undefined>(this.db, (id) => this.db.get('SELECT * FROM tasks WHERE id = ?', id));
  readonly #counts = new Cache<TaskCounts>(this.db, (runId) => {
    const rows = this.db.all<{ state: TaskState; n: number }>('SELECT state, n FROM taskCounts WHERE runId = ? AND n > 0', runId);
    rows.sort((a, b) => TASK_STATES.indexOf(a.state) - TASK_STATES.indexOf(b.state));
    return Object.fromEntries(rows.map(({ state, n }) => [state, n]));
  });

  find(id: string): TaskRow | undefined {
    return this.#byId.get(id);
  }

  get(id: string): TaskRow {
    return existing(this.find(id));
  }

  named(name: string, runId: string): TaskRow | undefined {
    return this.db.get('SELECT * FROM tasks WHERE runId = ? AND name = ? AND isPlanned', runId, name);
  }

  names(runId: string): string[] {
    return this.db.all<{ name: string }>('SELECT name FROM tasks WHERE runId = ? AND isPlanned', runId).map(({ name }) => name);
  }

  /** The planned ones, in the order in which they were added. */
  inRun(runId: string): TaskRow[] {
    return this.db.all('SELECT * FROM tasks WHERE runId = ? AND isPlanned ORDER BY id', runId);
  }

  byHand(runId: string): TaskRow[] {
    return this.db.all('SELECT * FROM tasks WHERE runId = ? AND turn = 0 AND reviewOf IS NULL ORDER BY id', runId);
  }

  /** The task of its reviewer, from its first review on. */
  reviewerOf(id: string): TaskRow | undefined {
    return this.db.get('SELECT * FROM tasks WHERE reviewOf = ?', id);
  }

  optionsOf({ options }: TaskRow): TaskOptions {
    return this.texts.readValue(options) as TaskOptions;
  }

  inState(runId: string, state: TaskState, limit = -1): TaskRow[] {
    return this.db.all(
      'SELECT * FROM tasks WHERE runId = ? AND isPlanned AND state = ? ORDER BY host, turn LIMIT ?',
      runId,
      state,
      limit,
    );
  }

  changedSince(runId: string, turn: number): TaskRow[] {
    return this.db.all('SELECT * FROM tasks WHERE runId = ? AND turn > ? ORDER BY turn', runId, turn);
  }

  lastTurn(runId: string): number {
    return this.db.count('SELECT max(turn) AS n FROM tasks WHERE runId = ?', runId);
  }

  /** The first few that are queued for each host and agent. It steps through the index, and reads no queue to its end. */
  frontOfQueues(runId: string, limit: number): TaskRow[] {
    type Lane = Pick<TaskRow, 'host' | 'agent'>;
    const queued = "FROM tasks INDEXED BY queued_tasks WHERE runId = ? AND isPlanned AND state = 'queued' AND";
    const laneAfter = ({ host, agent }: Lane): Lane | undefined =>
      this.db.get(`SELECT host, agent ${queued} host = ? AND agent > ? ORDER BY agent`, runId, host, agent) ??
      this.db.get(`SELECT host, agent ${queued} host > ? ORDER BY host, agent`, runId, host);
    const front: TaskRow[] = [];
    for (let lane: Lane | undefined = { host: '', agent: '' }; lane; lane = laneAfter(lane))
      front.push(
        ...this.db.all<TaskRow>(
          `SELECT * ${queued} host = ? AND agent = ? ORDER BY turn LIMIT ?`,
          runId,
          lane.host,
          lane.agent,
          limit,
        ),
      );
    return front.sort((a, b) => a.turn - b.turn);
  }

  /** Those with a task that has neither succeeded nor been cancelled. */
  runsWithTasksLeft(): string[] {
    const sql = `SELECT runId FROM taskCounts WHERE n > 0 AND state NOT IN ('succeeded', 'cancelled') AND ${UNPRUNED}
      UNION SELECT runId FROM ${IN_REVIEW} UNION SELECT runId FROM ${QUEUED_UNPLANNED}`;
    return this.db.all<{ runId: string }>(sql).map(({ runId }) => runId);
  }

  /** Only the states that some task is in. */
  counts(runId: string): TaskCounts {
    return this.#counts.get(runId);
  }

  count(runId: string, states: readonly TaskState[] = TASK_STATES): number {
    const counts = this.counts(runId);
    return states.reduce((sum, state) => sum + (counts[state] ?? 0), 0);
  }

  countUnfinished(runId: string): number {
    return this.count(runId, UNFINISHED_TASK_STATES);
  }

  /** Planned or not. */
  inReview(runId: string): TaskRow[] {
    return this.db.all(`SELECT * FROM ${IN_REVIEW} AND runId = ?`, runId);
  }

  /** Reviewers, and work given by hand that a review has sent back. They need no place of their own. */
  queuedUnplanned(runId: string): TaskRow[] {
    return this.db.all(`SELECT * FROM ${QUEUED_UNPLANNED} AND runId = ?`, runId);
  }

  /** How many of those given by hand have no active dispatch, and go on by themselves because of a review. */
  countBetweenAttempts(runId: string): number {
    return [...this.inReview(runId), ...this.queuedUnplanned(runId)].filter((task) => !task.isPlanned && !task.reviewOf).length;
  }

  hasUnfinishedOn(host: string): boolean {
    const sql = "SELECT 1 FROM tasks WHERE host = ? AND state IN ('waiting', 'gated', 'queued', 'running', 'blocked')";
    return this.db.get(sql, host) !== undefined;
  }

  /** Those whose work waits for approval, planned or not. */
  held(runId: string): TaskRow[] {
    return this.db.all('SELECT * FROM tasks INDEXED BY held_tasks WHERE runId = ? AND isHeld', runId);
  }

  /** The planned ones whose work is on its way to the run's branch, or cannot get there. */
  atLanding(runId: string, landing: 'pending' | 'blocked', limit = -1): TaskRow[] {
    return this.db.all(
      'SELECT * FROM tasks INDEXED BY landing_tasks WHERE runId = ? AND landing = ? AND isPlanned LIMIT ?',
      runId,
      landing,
      limit,
    );
  }

  /** Whether a planned task can still end, or land. */
  isAtWork(runId: string): boolean {
    return this.countUnfinished(runId) > 0 || this.atLanding(runId, 'pending', 1).length > 0;
  }

  /** Those that the daemon has sent back, and that are about to run or are running. */
  sentBack(): TaskRow[] {
    return this.db.all("SELECT * FROM tasks INDEXED BY sent_back_tasks WHERE sendBacks > 0 AND state IN ('queued', 'running')");
  }

  /** The worktree tasks that still have their saved environment, but none while one of them has not been merged. */
  allMerged(runId: string): TaskRow[] {
    const kept = 'FROM tasks LEFT JOIN snapshots USING (dispatchId) WHERE runId = ? AND hasWorktree AND environment IS NOT NULL';
    const hasOthers = this.db.get(`SELECT 1 ${kept} AND (state != 'succeeded' OR isMerged IS NOT 1)`, runId);
    return hasOthers ? [] : this.db.all(`SELECT tasks.* ${kept}`, runId);
  }

  /** Those that it is directly after, in the order in which they were given. */
  before(id: string): TaskRow[] {
    return this.db.all('SELECT tasks.* FROM taskEdges JOIN tasks ON id = afterId WHERE taskId = ? ORDER BY taskEdges.rowid', id);
  }

  /** The ids of those that are directly after it. */
  followers(id: string): string[] {
    const sql = 'SELECT taskId FROM taskEdges WHERE afterId = ? ORDER BY rowid';
    return this.db.all<{ taskId: string }>(sql, id).map(({ taskId }) => taskId);
  }

  /** Directly or not. */
  allBefore(id: string): TaskRow[] {
    return this.#reachable(id, 'taskId', 'afterId');
  }

  allAfter(id: string): TaskRow[] {
    return this.#reachable(id, 'afterId', 'taskId');
  }

  usesEnvironment(id: string): boolean {
    return this.db.get('SELECT 1 FROM tasks WHERE environment = ?', id) !== undefined;
  }

  add(task: TaskPatch & Pick<TaskRow, 'id' | 'runId' | 'name' | 'state' | 'isPlanned'>): void {
    const turn = task.isPlanned ? this.lastTurn(task.runId) + 1 : 0;
    this.db.insert('tasks', { ...this.#columns(task.runId, task), turn });
    if (task.isPlanned) this.#addToCount(task.runId, task.state, 1);
  }

  setAfter(id: string, afterIds: string[]): void {
    this.db.run('DELETE FROM taskEdges WHERE taskId = ?', id);
    for (const afterId of afterIds) this.db.run('INSERT INTO taskEdges VALUES (?, ?)', id, afterId);
  }

  /** A task that stays in the queue keeps its place there. */
  update({ id, runId, isPlanned }: TaskRow, patch: TaskPatch): void {
    // Read again, because the counts must hold even if the caller's row is out of date.
    const { state: was, landing: wasLanding } = this.get(id);
    const { state = was, landing = wasLanding } = patch;
    const hasMoved = isPlanned === 1 && (state !== was || landing !== wasLanding || patch.failures !== undefined);
    this.db.update('tasks', id, { ...this.#columns(runId, patch), ...(hasMoved && { turn: this.lastTurn(runId) + 1 }) });
    this.#byId.forget(id);
    if (state === was || !isPlanned) return;
    this.#addToCount(runId, was, -1);
    this.#addToCount(runId, state, 1);
  }

  /** Not a trigger: that gives each statement a journal, and inside a savepoint each then costs as much as all before it wrote. */
  #addToCount(runId: string, state: TaskState, n: number): void {
    this.db.run('INSERT INTO taskCounts VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET n = n + excluded.n', runId, state, n);
    this.#counts.forget(runId);
  }

  #columns(runId: string, patch: TaskPatch): Record<string, string | number | null> {
    const columns = { ...patch };
    for (const column of TEXT_COLUMNS) {
      const text = patch[column];
      if (text) columns[column] = this.texts.put(runId, text);
    }
    return columns;
  }

  #reachable(id: string, from: string, to: string): TaskRow[] {
    return this.db.all(
      `WITH RECURSIVE reached (id) AS (
         SELECT ${to} FROM taskEdges WHERE ${from} = ? UNION SELECT ${to} FROM reached JOIN taskEdges ON ${from} = reached.id
       )
       SELECT tasks.* FROM reached CROSS JOIN tasks USING (id) ORDER BY id`,
      id,
    );
  }
}
