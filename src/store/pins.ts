import type { Pins, WorkerRef } from '../rules/caller.ts';
import { type Database, Table } from './database.ts';
import { UNPRUNED } from './pruning.ts';

/** Answers "what is this process pinned as?" */
export class PinIndex extends Table {
  /** Rises whenever a pin may have changed, so that a connection knows when to identify its caller again. */
  version = 0;

  constructor(db: Database) {
    super(db);
    db.addCache(() => this.invalidate());
  }

  invalidate(): void {
    this.version++;
  }

  /** Give `pane` if the process is a pane's root. A respawned pane has a new root, but is still the worker's pane. */
  of(incarnation: string, pane?: { server: string; id: string }): Pins {
    const db = this.db;
    const runs = this.#runsOf(incarnation);
    return {
      worker: db.get<WorkerRef>('SELECT id, name, runId FROM workers WHERE incarnation = ?', incarnation) ?? null,
      runs: runs.map(({ id }) => id),
      operates: runs.filter(({ isJoined }) => isJoined).map(({ id }) => id),
      intrudes: db.all<WorkerRef>(
        `SELECT id, name, runId FROM workers
         WHERE (paneRoot = ? OR (paneServer = ? AND pane = ?) OR id IN (SELECT workerId FROM formerPins WHERE incarnation = ?))
           AND ${UNPRUNED}
         ORDER BY rowid DESC`,
        incarnation,
        pane?.server ?? null,
        pane?.id ?? null,
        incarnation,
      ),
    };
  }

  /** The rank that makes a run the newest of all that the process owns or has joined. */
  nextRank(incarnation: string): number {
    return (this.#runsOf(incarnation)[0]?.rank ?? 0) + 1;
  }

  #runsOf(incarnation: string): { id: string; rank: number; isJoined: number }[] {
    return this.db.all(
      `SELECT id, ownedSince AS rank, 0 AS isJoined FROM runs WHERE owner = ?
       UNION ALL SELECT runId, since, 1 FROM operators WHERE incarnation = ? ORDER BY rank DESC`,
      incarnation,
      incarnation,
    );
  }

  hasWorkersIn(paneServer: string): boolean {
    return this.db.get('SELECT 1 FROM workers WHERE paneServer = ?', paneServer) !== undefined;
  }
}
