import { Cache } from './cache.ts';
import { type Database, existing, Table } from './database.ts';
import type { PinIndex } from './pins.ts';
import { UNPRUNED } from './pruning.ts';

export interface WorkerPin {
  incarnation: string;
  paneRoot: string | null;
  paneServer: string | null;
  paneServerPid: number | null;
}

export interface WorkerRow {
  id: string;
  runId: string;
  name: string;
  remoteId: string | null;
  host: string | null;
  incarnation: string | null;
  pid: number | null;
  pane: string | null;
  paneRoot: string | null;
  paneServer: string | null;
  paneServerPid: number | null;
  launched: number;
  logFile: string | null;
  presence: 'present' | 'exited' | 'released';
  /** Set while a far host has yet to say how a start, adopt or rebind went. */
  placing: number;
  placementError: string | null;
  /** `exit`, `worktree` and `restart` are JSON. */
  exit: string | null;
  worktree: string | null;
  restart: string | null;
  closure: 'closing' | 'closed' | null;
  /** Null if the worker has no set-up, or the set-up has passed. */
  setup: 'running' | 'failed' | null;
  /** When the worker's process was last known to be alive, by the kernel's clock. */
  aliveAt: number | null;
  /** Describes the processes that survived the last attempt to end the worker's process tree. */
  survivors: string | null;
  /** The worker's files were written from inside a sandbox, or began from such files. Never cleared. */
  isSandboxed: number;
  /** The run's last event when mail was last sent to this worker alone. */
  toldAtSeq: number;
  /** The planned task that owns the worker. Only the run's home knows. */
  taskId: string | null;
}

/** A `far` worker belongs to a run of this home and runs behind a link. A `guest` runs here for another home's run. */
export type Whereabouts = { is: 'local' } | { is: 'far'; linkId: string } | { is: 'guest'; homeId: string };

export function whereIs({ remoteId, host }: Pick<WorkerRow, 'remoteId' | 'host'>): Whereabouts {
  if (remoteId === null) return { is: 'local' };
  return host === null ? { is: 'guest', homeId: remoteId } : { is: 'far', linkId: remoteId };
}

export class Workers extends Table {
  readonly #byId = new Cache<WorkerRow | undefined>(this.db, (id) =>
    this.db.get<WorkerRow>('SELECT * FROM workers WHERE id = ?', id),
  );
  readonly #pins: PinIndex;

  constructor(db: Database, pins: PinIndex) {
    super(db);
    this.#pins = pins;
  }

  find(id: string): WorkerRow | undefined {
    return this.#byId.get(id);
  }

  get(id: string): WorkerRow {
    return existing(this.find(id));
  }

  /** The run's newest worker with this name. */
  named(name: string, runId: string): WorkerRow | undefined {
    return this.db.get('SELECT * FROM workers WHERE name = ? AND runId = ? ORDER BY rowid DESC', name, runId);
  }

  isNameKnown(name: string): boolean {
    return (
      this.db.get(
        `SELECT 1 FROM workers WHERE name = ? AND ${UNPRUNED} UNION ALL SELECT 1 FROM distantNames WHERE name = ? AND ${UNPRUNED}`,
        name,
        name,
      ) !== undefined
    );
  }

  /** The run's 1,000 newest distinct worker names. */
  names(runId: string): string[] {
    const rows = this.db.all<{ name: string }>(
      'SELECT name FROM workers WHERE runId = ? GROUP BY name ORDER BY max(rowid) DESC LIMIT 1000',
      runId,
    );
    return rows.map(({ name }) => name);
  }

  pinnedTo(incarnation: string): WorkerRow | undefined {
    return this.db.get('SELECT * FROM workers WHERE incarnation = ?', incarnation);
  }

  /**
   * This host's workers with an active dispatch and one of these pids or this pane, newest first. Pids and panes may be reused.
   */
  lastSeenAt(pids: number[], pane: { id: string; serverPid: number | null } | undefined): WorkerRow[] {
    return this.db.all(
      `SELECT workers.* FROM dispatches INDEXED BY dispatches_by_end CROSS JOIN workers ON workers.id = workerId
       WHERE endedAt IS NULL AND host IS NULL
         AND (pid IN (SELECT value FROM json_each(?)) OR (pane = ? AND paneServerPid IS ?))
       ORDER BY workers.rowid DESC`,
      JSON.stringify(pids),
      pane?.id ?? null,
      pane?.serverPid ?? null,
    );
  }

  wasPinnedTo(id: string, incarnation: string): boolean {
    return this.db.get('SELECT 1 FROM formerPins WHERE incarnation = ? AND workerId = ?', incarnation, id) !== undefined;
  }

  /** The workers that are not known to have exited, in one run or in all. */
  present(runId?: string): WorkerRow[] {
    if (runId === undefined)
      return this.db.all("SELECT * FROM workers INDEXED BY workers_present WHERE presence = 'present' ORDER BY rowid");
    return this.db.all("SELECT * FROM workers WHERE runId = ? AND presence = 'present' ORDER BY rowid", runId);
  }

  launchedHere(): WorkerRow[] {
    return this.db.all(
      "SELECT * FROM workers INDEXED BY workers_present WHERE presence = 'present' AND launched AND host IS NULL",
    );
  }

  /** This host's live workers that have an active dispatch. */
  atWorkHere(): WorkerRow[] {
    return this.db.all(`SELECT workers.* FROM dispatches INDEXED BY dispatches_by_end CROSS JOIN workers ON workers.id = workerId
       WHERE endedAt IS NULL AND host IS NULL AND presence = 'present'`);
  }

  latestExited(runId: string, limit: number): string[] {
    const sql = "SELECT id FROM workers WHERE runId = ? AND presence = 'exited' ORDER BY rowid DESC LIMIT ?";
    return this.db.all<{ id: string }>(sql, runId, limit).map(({ id }) => id);
  }

  presentAt(remoteId: string): WorkerRow[] {
    return this.db.all("SELECT * FROM workers WHERE remoteId = ? AND presence = 'present'", remoteId);
  }

  /** The links that have a live worker of this run behind them. */
  linksOf(runId: string): string[] {
    const sql =
      "SELECT DISTINCT remoteId FROM workers INDEXED BY workers_present WHERE presence = 'present' AND remoteId > '' AND runId = ?";
    return this.db.all<{ remoteId: string }>(sql, runId).map(({ remoteId }) => remoteId);
  }

  inRun(runId: string): WorkerRow[] {
    return this.db.all('SELECT * FROM workers WHERE runId = ? ORDER BY rowid', runId);
  }

  /** This host's workers that are being closed, or will be once their dispatch is final. */
  dueToClose(): WorkerRow[] {
    return this.db.all(
      `SELECT workers.* FROM workers LEFT JOIN launches ON workerId = id
       WHERE host IS NULL AND (closure = 'closing' OR (closure IS NULL AND launch ->> '$.closeOnDone')) AND ${UNPRUNED}`,
    );
  }

  add(worker: Pick<WorkerRow, 'id' | 'runId' | 'name' | 'remoteId' | 'host'>): WorkerRow {
    this.db.insert('workers', worker);
    return this.get(worker.id);
  }

  addDistantName(name: string, runId: string): void {
    this.db.run('INSERT OR IGNORE INTO distantNames VALUES (?, ?)', name, runId);
  }

  update(id: string, patch: Partial<WorkerRow>): void {
    this.db.update('workers', id, patch);
    this.#byId.forget(id);
  }

  /** The worker's previous process, if any, becomes an intruder. */
  pin(worker: WorkerRow, pin: WorkerPin): void {
    if (worker.incarnation) this.db.run('INSERT OR IGNORE INTO formerPins VALUES (?, ?)', worker.incarnation, worker.id);
    this.update(worker.id, pin);
    this.#pins.invalidate();
  }

  /** Forgets the worker's pane, so that processes in the pane stop counting as intruders. */
  leavePane(id: string): void {
    this.update(id, { paneRoot: null, paneServer: null });
    this.#pins.invalidate();
  }

  unpin(id: string): void {
    this.db.run('DELETE FROM formerPins WHERE workerId = ?', id);
    this.update(id, { incarnation: null, paneRoot: null, paneServer: null, presence: 'released' });
    this.#pins.invalidate();
  }

  hasSandboxed(runId: string): boolean {
    return this.db.get('SELECT 1 FROM workers INDEXED BY sandboxed_workers WHERE runId = ? AND isSandboxed', runId) !== undefined;
  }

  /** The run's workers that coordinate an uncancelled run of their own. */
  subCoordinatorsIn(runId: string): WorkerRow[] {
    const sql =
      'SELECT workers.* FROM runs CROSS JOIN workers ON workers.id = parentWorkerId WHERE runId = ? AND cancellation IS NULL';
    return this.db.all(sql, runId);
  }
}
