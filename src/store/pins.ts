import type { Pins, WorkerRef } from '../rules/caller.ts';
import { type Database, Table } from './database.ts';
import { UNPRUNED } from './pruning.ts';

/** Answers "what is this process pinned as?" */
export class PinIndex extends Table {
  /** Changes whenever an answer might, so that a connection knows how long its caller's role holds. */
  version = 0;

  constructor(db: Database) {
    super(db);
    db.addCache(() => this.invalidate());
  }

  invalidate(): void {
    this.version++;
  }

  /** `pane` is for a pane's root: a respawned pane has a new root, and is still the worker's pane. */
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

  /** For a run that is to be the newest of those that a process owns or has joined. */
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
