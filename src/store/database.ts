import { closeSync, fsyncSync, openSync } from 'node:fs';
import type Sqlite from 'better-sqlite3';
import { storageFailure } from './failures.ts';

type Value = string | number | null;
type Effect = () => void;

/** The changes that will share one commit. */
interface Batch {
  size: number;
  effects: Effect[];
  committed: Promise<void>;
  resolve(): void;
  reject(error: unknown): void;
}

const MAX_BATCH = 512;
const MAX_DEFERRALS = 8;

/** Asserts that a row exists. Use it for a row that another row refers to, whose absence breaks an invariant. */
export function existing<Row>(row: Row | undefined): Row {
  if (row === undefined) throw new Error('a row that must exist is missing');
  return row;
}

/** Runs statements, with group commit: all the changes that arrive together share one transaction. */
export class Database {
  /** Counts commits, for readers that wait for any change. */
  commits = 0;
  onCommit: Effect = () => {};
  /** Runs before and after each commit. Returns only if the database's files have not been removed or replaced. */
  requireInPlace: Effect = () => {};
  /** Handles an effect that throws. The change is already on disk, so its reply and the other effects must still follow. */
  onEffectFailure: (error: unknown, effect: Effect) => void = (error) => {
    throw error;
  };
  readonly #sqlite: Sqlite.Database;
  readonly #statements = new Map<string, Sqlite.Statement<Value[]>>();
  readonly #caches: Effect[] = [];
  #batch: Batch | undefined;
  /** Set while `change` runs. */
  #effects: Effect[] | undefined;
  #hasWritten = false;

  constructor(sqlite: Sqlite.Database) {
    this.#sqlite = sqlite;
  }

  get<Row>(sql: string, ...values: Value[]): Row | undefined {
    return this.#statement(sql).get(...values) as Row | undefined;
  }

  all<Row>(sql: string, ...values: Value[]): Row[] {
    return this.#statement(sql).all(...values) as Row[];
  }

  /** Reads rows until their total weight reaches `maxWeight`. Returns at least one row, if any matches. */
  page<Row>(maxWeight: number, weigh: (row: Row) => number, sql: string, ...values: Value[]): Row[] {
    const rows: Row[] = [];
    let weight = 0;
    for (const row of this.#statement(sql).iterate(...values) as Iterable<Row>) {
      rows.push(row);
      weight += weigh(row);
      if (weight >= maxWeight) break;
    }
    return rows;
  }

  /** For a query that selects one column named n. */
  count(sql: string, ...values: Value[]): number {
    return this.get<{ n: number | null }>(sql, ...values)?.n ?? 0;
  }

  run(sql: string, ...values: Value[]): Sqlite.RunResult {
    this.#beginWriting();
    return this.#statement(sql).run(...values);
  }

  insert(table: string, row: Record<string, Value>): void {
    const columns = Object.keys(row);
    this.run(`INSERT INTO ${table} (${columns.join()}) VALUES (${columns.map(() => '?').join()})`, ...Object.values(row));
  }

  update(table: string, id: string, patch: Record<string, Value>): void {
    const columns = Object.keys(patch).map((column) => `${column} = ?`);
    this.run(`UPDATE ${table} SET ${columns.join()} WHERE id = ?`, ...Object.values(patch), id);
  }

  /** Runs `body` atomically. Nothing that it read or wrote may be revealed to anyone until `committed` resolves. */
  change<T>(body: () => T): T {
    if (this.#effects) throw new Error('a change inside a change');
    const effects: Effect[] = [];
    this.#effects = effects;
    let result: T;
    try {
      result = body();
      if (this.#hasWritten) this.#statement('RELEASE change').run();
    } catch (error) {
      throw this.#undo(error);
    } finally {
      this.#effects = undefined;
      this.#hasWritten = false;
    }
    if (this.#batch) this.#batch.effects.push(...effects);
    else this.#apply(effects);
    return result;
  }

  /** Resolves when the open batch is on disk. Undefined if no batch is open. */
  get committed(): Promise<void> | undefined {
    return this.#batch?.committed;
  }

  /** Defers a side effect, such as a signal, a wake-up or a timer, until the change is on disk. */
  afterCommit(effect: Effect): void {
    if (!this.#effects) throw new Error('an effect outside a change');
    this.#effects.push(effect);
  }

  /** Registers a cache to be cleared after a rollback or a cascading delete, which change rows without its knowledge. */
  addCache(forget: Effect): void {
    this.#caches.push(forget);
  }

  forgetCached(): void {
    for (const forget of this.#caches) forget();
  }

  freePages(): number {
    return this.count('SELECT freelist_count AS n FROM pragma_freelist_count');
  }

  /** A write, like `run`. Uses `exec`, because this pragma frees only one page for each row that is read from it. */
  releasePages(count: number): void {
    this.#beginWriting();
    this.#sqlite.exec(`PRAGMA incremental_vacuum(${count})`);
  }

  /** Writes all that is committed to a new file. */
  copyTo(path: string): void {
    const copy = openSync(path, 'w', 0o600);
    try {
      this.#outsideBatch(() => this.#sqlite.prepare('VACUUM INTO ?').run(path));
      fsyncSync(copy);
    } finally {
      closeSync(copy);
    }
  }

  /** Moves all that is committed from the -wal file into the database itself. */
  checkpoint(): void {
    this.#outsideBatch(() => this.#sqlite.pragma('wal_checkpoint(FULL)'));
  }

  /** Checkpoints and truncates the -wal file, so that both files can shrink. Waits for the open batch, if there is one. */
  truncateSoon(): void {
    const truncate = (): unknown => this.#sqlite.pragma('wal_checkpoint(TRUNCATE)');
    if (this.#batch) this.#batch.effects.push(() => this.truncateSoon());
    else this.#outsideBatch(truncate);
  }

  /**
   * Runs `work` outside any transaction. Uncommitted changes are rolled back, which is safe because none has been acknowledged.
   */
  #outsideBatch(work: Effect): void {
    if (this.#sqlite.inTransaction) this.#sqlite.exec('ROLLBACK');
    try {
      work();
    } catch (error) {
      if (this.#batch) this.#abort(this.#batch, error);
      throw storageFailure(this.#sqlite.name, error) ?? error;
    }
  }

  close(): void {
    if (this.#batch) this.#commit(this.#batch);
    this.#sqlite.close();
  }

  #statement(sql: string): Sqlite.Statement<Value[]> {
    let statement = this.#statements.get(sql);
    if (!statement) {
      statement = this.#sqlite.prepare<Value[]>(sql);
      this.#statements.set(sql, statement);
    }
    return statement;
  }

  #beginWriting(): void {
    if (!this.#effects) throw new Error('a write outside a change');
    if (this.#hasWritten) return;
    if (!this.#batch) {
      this.#statement('BEGIN IMMEDIATE').run();
      const batch = { size: 0, effects: [] as Effect[] } as Batch;
      batch.committed = new Promise((resolve, reject) => Object.assign(batch, { resolve, reject }));
      batch.committed.catch(() => {});
      this.#batch = batch;
      this.#commitWhenQuiet(batch, 1, MAX_DEFERRALS);
    }
    this.#batch.size++;
    this.#statement('SAVEPOINT change').run();
    this.#hasWritten = true;
  }

  /** An fsync costs the same for one change as for a hundred, so the commit waits while the batch keeps growing. */
  #commitWhenQuiet(batch: Batch, lastSize: number, deferrals: number): void {
    setImmediate(() => {
      if (batch !== this.#batch) return;
      if (batch.size > lastSize && batch.size < MAX_BATCH && deferrals > 0)
        this.#commitWhenQuiet(batch, batch.size, deferrals - 1);
      else this.#commit(batch);
    });
  }

  #commit(batch: Batch): void {
    try {
      this.requireInPlace();
      this.#statement('COMMIT').run();
      this.requireInPlace();
    } catch (error) {
      this.#abort(batch, error);
      return;
    }
    this.#batch = undefined;
    this.commits++;
    batch.resolve();
    this.#apply(batch.effects);
    this.onCommit();
  }

  #apply(effects: Effect[]): void {
    for (const effect of effects) {
      try {
        effect();
      } catch (error) {
        this.onEffectFailure(error, effect);
      }
    }
  }

  #undo(error: unknown): unknown {
    const failure = storageFailure(this.#sqlite.name, error);
    // After a full disk or an I/O error SQLite may have dropped the whole transaction, and the other changes with it.
    if (this.#batch && (failure || !this.#sqlite.inTransaction)) this.#abort(this.#batch, error);
    else if (this.#hasWritten) {
      this.#sqlite.exec('ROLLBACK TO change; RELEASE change');
      this.forgetCached();
    }
    return failure ?? error;
  }

  #abort(batch: Batch, error: unknown): void {
    this.#batch = undefined;
    if (this.#sqlite.inTransaction) this.#sqlite.exec('ROLLBACK');
    this.forgetCached();
    batch.reject(storageFailure(this.#sqlite.name, error) ?? error);
  }
}

/** The queries on one table, or on a few that belong together. */
export abstract class Table {
  protected readonly db: Database;

  constructor(db: Database) {
    this.db = db;
  }
}
