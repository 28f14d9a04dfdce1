import { closeSync, openSync, statSync } from 'node:fs';
import { SaidsoError } from '../../protocol/errors.ts';
import { storageFailure, unusable } from './failures.ts';
import { runsAndDispatches } from './migrations/001-runs-and-dispatches.ts';
import { longTexts } from './migrations/002-long-texts.ts';
import { workerLives } from './migrations/003-worker-lives.ts';
import { checksAndWorktrees } from './migrations/004-checks-and-worktrees.ts';
import { plans } from './migrations/005-plans.ts';
import { idleCauses } from './migrations/006-idle-causes.ts';
import { taskCounts } from './migrations/007-task-counts.ts';
import { resumedDirectories } from './migrations/008-resumed-directories.ts';
import { attemptsAtTasks } from './migrations/009-attempts-at-tasks.ts';
import { candidates } from './migrations/010-candidates.ts';
import { landings } from './migrations/011-landings.ts';
import { limits } from './migrations/012-limits.ts';
import { reviewsAndArrivals } from './migrations/013-reviews-and-arrivals.ts';
import { openSqlite, type Sqlite } from './sqlite.ts';
import { digestIn, storedAs } from './texts.ts';

/** SQL, or a function that returns a clean-up to run once the migration has been committed. */
type Migration = string | ((sqlite: Sqlite.Database) => () => void);

/** Append only: a released migration never changes. A database's format number is the count of migrations applied to it. */
const MIGRATIONS: Migration[] = [
  runsAndDispatches,
  longTexts,
  workerLives,
  checksAndWorktrees,
  plans,
  idleCauses,
  taskCounts,
  resumedDirectories,
  attemptsAtTasks,
  candidates,
  landings,
  limits,
  reviewsAndArrivals,
];
const APPLICATION_ID = 0x73616964;
/** The -wal file is cut back to this after a large change. */
const WAL_BYTES = 8 * 1024 * 1024;
const CHECKPOINT_PAGES = 1900;

/** Validates the database over a read-only connection, because closing a writable one would checkpoint the file. */
function inspect(path: string): void {
  const sqlite = openSqlite(path, { readonly: true });
  try {
    const format = sqlite.pragma('user_version', { simple: true }) as number;
    const isEmpty = sqlite.prepare('SELECT 1 FROM sqlite_schema').get() === undefined;
    if (format > MIGRATIONS.length) {
      const message = `The database ${path} is from a newer release of saidso: its format is ${format}, and this one reads up to ${MIGRATIONS.length}.`;
      throw new SaidsoError('version_mismatch', message, 'Upgrade saidso. The database was left untouched.');
    }
    if (format < 0 || (format === 0) !== isEmpty) throw unusable(path, "is damaged, or is not saidso's");
    if (!isEmpty && sqlite.pragma('application_id', { simple: true }) !== APPLICATION_ID) throw unusable(path, "is not saidso's");
    if (sqlite.pragma('quick_check(1)', { simple: true }) !== 'ok')
      throw unusable(path, 'is damaged (it fails the integrity check)');
  } finally {
    sqlite.close();
  }
}

function migrate(sqlite: Sqlite.Database): void {
  sqlite.function('stored_as', (text: string | null) => text && storedAs(text));
  sqlite.function('digest_in', (stored: string | null) => stored && digestIn(stored));
  for (let format = sqlite.pragma('user_version', { simple: true }) as number; format < MIGRATIONS.length; format++) {
    const migration = MIGRATIONS[format] as Migration;
    const tidyUp = sqlite.transaction(() => {
      const afterwards = typeof migration === 'string' ? void sqlite.exec(migration) : migration(sqlite);
      sqlite.pragma(`application_id = ${APPLICATION_ID}`);
      sqlite.pragma(`user_version = ${format + 1}`);
      return afterwards;
    })();
    tidyUp?.();
  }
}

/**
 * Lets `prune` give space back. A file of format 1 must be rewritten once for that; on a full disk, the next start tries again.
 */
function allowShrinking(sqlite: Sqlite.Database): void {
  if (sqlite.pragma('auto_vacuum', { simple: true }) !== 0) return;
  try {
    sqlite.exec('PRAGMA auto_vacuum = INCREMENTAL; VACUUM; PRAGMA wal_checkpoint(TRUNCATE)');
  } catch (error) {
    if (storageFailure(sqlite.name, error)?.code !== 'storage_failed') throw error;
  }
}

function sizeOf(path: string): number {
  return statSync(path, { throwIfNoEntry: false })?.size ?? 0;
}

export function openDatabase(path: string): Sqlite.Database {
  const isNew = sizeOf(path) === 0;
  // SQLite would delete the -wal file, and with it the only data that is left.
  if (isNew && sizeOf(`${path}-wal`) > 0) throw unusable(path, 'is damaged (it is empty or missing, and its -wal file is not)');
  // SQLite gives its other files the mode of this one.
  closeSync(openSync(path, 'a', 0o600));
  try {
    if (!isNew) inspect(path);
    const sqlite = openSqlite(path, { timeout: 1000 });
    // A crash while changing to WAL would leave a rollback journal, which the read-only inspection could never get past.
    if (isNew) sqlite.exec('PRAGMA journal_mode = MEMORY; PRAGMA auto_vacuum = INCREMENTAL');
    sqlite.pragma('journal_mode = WAL');
    // better-sqlite3 reopens a WAL database with NORMAL, which can lose a commit when the power fails.
    sqlite.pragma('synchronous = FULL');
    sqlite.pragma('fullfsync = ON');
    sqlite.pragma('foreign_keys = ON');
    sqlite.pragma(`journal_size_limit = ${WAL_BYTES}`);
    // A checkpoint costs two more fsyncs, so it waits until the -wal file is nearly WAL_BYTES long.
    sqlite.pragma(`wal_autocheckpoint = ${CHECKPOINT_PAGES}`);
    // In KiB. Writes touch the newest pages, and the system caches the rest.
    sqlite.pragma('cache_size = -2000');
    migrate(sqlite);
    allowShrinking(sqlite);
    // Set last, because migrating and vacuuming can need temporary space as large as the database.
    sqlite.pragma('temp_store = MEMORY');
    return sqlite;
  } catch (error) {
    throw storageFailure(path, error) ?? error;
  }
}
