import { isDeepStrictEqual } from 'node:util';
import { RUN_TERM_LIST, type RunOptions } from '../../protocol/run-terms.ts';
import type { Pause, Pauses } from '../rules/pauses.ts';
import type { Clock } from '../rules/spending.ts';
import { type Database, existing, Table } from './database.ts';
import { prefixRange } from './ids.ts';
import type { PinIndex } from './pins.ts';

/** A run's clock advances while the run has unfinished work. */
export interface RunRow extends Clock {
  id: string;
  name: string;
  owner: string | null;
  ownerPid: number | null;
  ownerProgram: string | null;
  /** The coordinating agent's session, as last reported by its hooks. */
  ownerSession: string | null;
  parentWorkerId: string | null;
  remoteId: string | null;
  homeRunId: string | null;
  cursor: number;
  createdAt: number;
  /** As JSON: the options that have been set, and those that a plan file last gave. */
  options: string;
  plannedOptions: string;
  /** The id of the saved environment of whoever set `land-check`, or else `land`. */
  environment: string | null;
  /** The clock's reading when the time limit was set. */
  timedFromMs: number;
  /** The tokens that earlier plans used, which do not count towards the token limit. */
  countedFrom: number;
  /** `usage` and `pauses` are JSON. */
  usage: string | null;
  pauses: string;
  /** Set when the run's coordinating worker has been stopped or closed: `due` until the run's work is cancelled, then `done`. */
  cancellation: 'due' | 'done' | null;
}

type RunOwner = Pick<RunRow, 'owner' | 'ownerPid' | 'ownerProgram' | 'parentWorkerId'>;

export type RunSettings = { [Name in keyof RunOptions]-?: Exclude<RunOptions[Name], undefined> };

export const DEFAULT_RUN_SETTINGS = Object.fromEntries(
  RUN_TERM_LIST.map(([name, term]) => [name, term.default ?? null]),
) as RunSettings;

export class Runs extends Table {
  readonly #pins: PinIndex;

  constructor(db: Database, pins: PinIndex) {
    super(db);
    this.#pins = pins;
  }

  /** Undefined for a pruned run. */
  find(id: string): RunRow | undefined {
    return this.db.get('SELECT * FROM runs WHERE id = ? AND NOT isPruned', id);
  }

  get(id: string): RunRow {
    return existing(this.db.get<RunRow>('SELECT * FROM runs WHERE id = ?', id));
  }

  /** By name, or else by a prefix of the id. */
  matching(given: string): RunRow[] {
    const named = this.db.all<RunRow>('SELECT * FROM runs WHERE name = ? AND NOT isPruned ORDER BY rowid DESC', given);
    return named.length > 0
      ? named
      : this.db.all('SELECT * FROM runs WHERE id >= ? AND id < ? AND NOT isPruned LIMIT 10', ...prefixRange(given));
  }

  /** Newest first. */
  list(): RunRow[] {
    return this.db.all('SELECT * FROM runs WHERE NOT isPruned ORDER BY rowid DESC');
  }

  coordinatedBy(workerId: string): RunRow[] {
    return this.db.all('SELECT * FROM runs WHERE parentWorkerId = ? ORDER BY rowid', workerId);
  }

  ofHome(remoteId: string, homeRunId: string): RunRow | undefined {
    return this.db.get('SELECT * FROM runs WHERE remoteId = ? AND homeRunId = ?', remoteId, homeRunId);
  }

  /** Newest first. */
  ofSession(session: string): RunRow[] {
    return this.db.all('SELECT * FROM runs WHERE ownerSession = ? AND NOT isPruned ORDER BY rowid DESC', session);
  }

  nextDefaultName(): string {
    return `run-${this.db.count('SELECT max(rowid) AS n FROM runs') + 1}`;
  }

  add(run: Pick<RunRow, 'id' | 'name'> & Partial<Pick<RunRow, 'remoteId' | 'homeRunId'>>): void {
    this.db.insert('runs', { ...run, ownedSince: 0, createdAt: Date.now() });
  }

  /** The run becomes its owner's newest. */
  setOwner(id: string, owner: RunOwner): void {
    this.db.update('runs', id, {
      ...owner,
      ownerSession: null,
      cancellation: null,
      ownedSince: this.#pins.nextRank(owner.owner ?? ''),
    });
    this.#pins.invalidate();
  }

  /** Makes another home's run, and its workers, this home's own. */
  detachFromHome(id: string): void {
    this.db.update('runs', id, { remoteId: null, homeRunId: null });
    this.db.run('UPDATE workers SET remoteId = NULL WHERE runId = ?', id);
    this.db.forgetCached();
  }

  setSession(id: string, ownerSession: string): void {
    this.db.update('runs', id, { ownerSession });
  }

  /** The run's options, with defaults for those that are not set. */
  settingsOf(id: string): RunSettings {
    const { options = '{}' } = this.db.get<Pick<RunRow, 'options'>>('SELECT options FROM runs WHERE id = ?', id) ?? {};
    return { ...DEFAULT_RUN_SETTINGS, ...JSON.parse(options) };
  }

  setOptions(id: string, column: 'options' | 'plannedOptions', options: RunOptions): void {
    this.db.run(`UPDATE runs SET ${column} = json_patch(${column}, ?) WHERE id = ?`, JSON.stringify(options), id);
  }

  setEnvironment(id: string, environment: string | null): void {
    this.db.update('runs', id, { environment });
  }

  update(id: string, patch: Partial<Pick<RunRow, keyof Clock | 'timedFromMs' | 'countedFrom' | 'usage' | 'cancellation'>>): void {
    this.db.update('runs', id, patch);
  }

  /** The runs that have unfinished work, or are due to be cancelled. */
  atWork(): RunRow[] {
    return this.db.all("SELECT * FROM runs WHERE (workingSince IS NOT NULL OR cancellation = 'due') AND NOT isPruned");
  }

  pausesOf(id: string): Pauses {
    return JSON.parse(this.db.get<Pick<RunRow, 'pauses'>>('SELECT pauses FROM runs WHERE id = ?', id)?.pauses ?? '{}');
  }

  /** Returns whether the pause changed. */
  setPause(id: string, agent: string, pause: Pause | undefined): boolean {
    const pauses = this.pausesOf(id);
    if (isDeepStrictEqual(pauses[agent], pause)) return false;
    this.db.update('runs', id, { pauses: JSON.stringify({ ...pauses, [agent]: pause }) });
    return true;
  }

  usesEnvironment(id: string): boolean {
    return this.db.get('SELECT 1 FROM runs WHERE environment = ?', id) !== undefined;
  }

  advanceCursor(id: string, cursor: number): void {
    this.db.run('UPDATE runs SET cursor = ? WHERE id = ? AND cursor < ?', cursor, id, cursor);
  }
}
