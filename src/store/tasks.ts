import type { SessionName } from '../../protocol/placement.ts';
import { TASK_STATES, type TaskCause, type TaskState, UNFINISHED_TASK_STATES } from '../../protocol/states.ts';
import type { TaskCounts } from '../../protocol/tasks.ts';
import type { TaskOptions } from '../../protocol/terms.ts';
import type { TaskStatus } from '../rules/tasks.ts';
import { Cache } from './cache.ts';
import { existing } from './database.ts';
import { UNPRUNED } from './pruning.ts';
import { type Stored, TableWithTexts } from './texts.ts';

export interface TaskRow extends TaskStatus {
  id: string;
  runId: string;
  /** Also the name of the task's worker. Unique among a run's planned tasks. */
  name: string;
  /** Read it with `policyOf`. Lookups by name, state or turn, and the counts, cover only planned tasks. */
  isPlanned: number;
  /**
   * A sequence number that orders the queue. It is renewed when a planned task is added, changes `state` or `landing`, or has
   * `failures` set. 0 for unplanned tasks.
   */
  turn: number;
  /** The name of the task's link. Empty for this host. */
  host: string;
  /** Empty for a command, and for a task that is not planned. */
  agent: string;
  hasWorktree: number;
  retries: number;
  /** Failed attempts since the task was added, or last retried by hand. */
  failures: number;
  /** How often the daemon has sent the task back since it last landed, or was retried by hand. */
  sendBacks: number;
  /** How many reviews have asked for changes since the work was last approved, or retried by hand. */
  rounds: number;
  /** For a reviewer's task: the id of the task under review. */
  reviewOf: string | null;
  /** The worker and the dispatch of the newest attempt. */
  workerId: string | null;
  dispatchId: string | null;
  /** Whether the task's state still follows that dispatch. */
  isAttemptOpen: number;
  wasAskedToStop: number;
  /** Set if the next attempt must not resume the last one: it gets a `fresh` session, or a `new` worker. */
  nextWorker: 'fresh' | 'new' | null;
  /** The id of the task's saved environment. */
  environment: string | null;
  /** A TaskOrigin, as JSON. */
  origin: string;
  cause: TaskCause | null;
  /** The digest of the task's whole spec, to tell whether a plan has changed it. */
  digest: string;
  gate: Stored | null;
  /** Not null once the gate is open. */
  approval: Stored | null;
  note: Stored | null;
  /** Why the last attempt failed, or the task was cancelled. */
  reason: Stored | null;
  text: Stored;
  /** As JSON. A task given by hand has only the options of the work, because its worker was launched separately. */
  options: Stored;
}

/** The caller's folder, HEAD and session when a planned task was added. Stored because a later launch cannot ask the caller. */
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
  /** For work given by hand: the dispatch with which a review last sent the work back to a live process. */
  sentToLive?: string | undefined;
  /** The real path of the plan file that gave the task. */
  planFile?: string | undefined;
  /** For a reviewer's task: the dispatch under review. */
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

  /** The run's planned tasks, in the order in which they were added. */
  inRun(runId: string): TaskRow[] {
    return this.db.all('SELECT * FROM tasks WHERE runId = ? AND isPlanned ORDER BY id', runId);
  }

  byHand(runId: string): TaskRow[] {
    return this.db.all('SELECT * FROM tasks WHERE runId = ? AND turn = 0 AND reviewOf IS NULL ORDER BY id', runId);
  }

  /** The reviewer's task for this task. It exists from the first review on. */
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

  /** The first `limit` queued tasks of each host and agent. Skips through the index, so that no queue is read to its end. */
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

  /** The ids of the runs with a task that has neither succeeded nor been cancelled. */
  runsWithTasksLeft(): string[] {
    const sql = `SELECT runId FROM taskCounts WHERE n > 0 AND state NOT IN ('succeeded', 'cancelled') AND ${UNPRUNED}
      UNION SELECT runId FROM ${IN_REVIEW} UNION SELECT runId FROM ${QUEUED_UNPLANNED}`;
    return this.db.all<{ runId: string }>(sql).map(({ runId }) => runId);
  }

  /** The number of planned tasks in each state. States with none are left out. */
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

  /** The tasks in review, planned or not. */
  inReview(runId: string): TaskRow[] {
    return this.db.all(`SELECT * FROM ${IN_REVIEW} AND runId = ?`, runId);
  }

  /** Queued reviewers, and tasks given by hand that a review has sent back. Neither kind counts towards `jobs`. */
  queuedUnplanned(runId: string): TaskRow[] {
    return this.db.all(`SELECT * FROM ${QUEUED_UNPLANNED} AND runId = ?`, runId);
  }

  /** Counts the tasks given by hand that have no active dispatch, but will continue because of a review. */
  countBetweenAttempts(runId: string): number {
    return [...this.inReview(runId), ...this.queuedUnplanned(runId)].filter((task) => !task.isPlanned && !task.reviewOf).length;
  }

  hasUnfinishedOn(host: string): boolean {
    const sql = "SELECT 1 FROM tasks WHERE host = ? AND state IN ('waiting', 'gated', 'queued', 'running', 'blocked')";
    return this.db.get(sql, host) !== undefined;
  }

  /** The tasks whose work waits for approval, planned or not. */
  held(runId: string): TaskRow[] {
    return this.db.all('SELECT * FROM tasks INDEXED BY held_tasks WHERE runId = ? AND isHeld', runId);
  }

  heldPlanned(runId: string): TaskRow[] {
    return this.held(runId).filter(({ isPlanned }) => isPlanned);
  }

  /** The planned tasks whose work is on its way to the run's branch (`pending`), or cannot get there (`blocked`). */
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

  /** The queued or running tasks that the daemon has sent back. */
  sentBack(): TaskRow[] {
    return this.db.all("SELECT * FROM tasks INDEXED BY sent_back_tasks WHERE sendBacks > 0 AND state IN ('queued', 'running')");
  }

  /** The worktree tasks that still have a saved environment, once all of them have been merged. Empty until then. */
  allMerged(runId: string): TaskRow[] {
    const kept = 'FROM tasks LEFT JOIN snapshots USING (dispatchId) WHERE runId = ? AND hasWorktree AND environment IS NOT NULL';
    const hasOthers = this.db.get(`SELECT 1 ${kept} AND (state != 'succeeded' OR isMerged IS NOT 1)`, runId);
    return hasOthers ? [] : this.db.all(`SELECT tasks.* ${kept}`, runId);
  }

  /** The task's direct dependencies, in the order in which they were given. */
  before(id: string): TaskRow[] {
    return this.db.all('SELECT tasks.* FROM taskEdges JOIN tasks ON id = afterId WHERE taskId = ? ORDER BY taskEdges.rowid', id);
  }

  /** The ids of the tasks that depend directly on this task. */
  dependentIds(id: string): string[] {
    const sql = 'SELECT taskId FROM taskEdges WHERE afterId = ? ORDER BY rowid';
    return this.db.all<{ taskId: string }>(sql, id).map(({ taskId }) => taskId);
  }

  /** The task's direct and indirect dependencies. */
  allDependencies(id: string): TaskRow[] {
    return this.#reachable(id, 'taskId', 'afterId');
  }

  allDependents(id: string): TaskRow[] {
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

  /**
   * Done here and not in a trigger, which gives each statement its own journal. Inside a savepoint, that makes a change to a
   * whole plan quadratic.
   */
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
