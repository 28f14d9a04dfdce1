import { closeSync, openSync, statSync } from 'node:fs';
import { SaidsoError } from '../../protocol/errors.ts';
import { storageFailure, unusable } from './failures.ts';
import { first } from './migrations/001-first.ts';
import { second } from './migrations/002-second.ts';
import { third } from './migrations/003-third.ts';
import { fourth } from './migrations/004-fourth.ts';
import { fifth } from './migrations/005-fifth.ts';
import { sixth } from './migrations/006-sixth.ts';
import { seventh } from './migrations/007-seventh.ts';
import { eighth } from './migrations/008-eighth.ts';
import { openSqlite, type Sqlite } from './sqlite.ts';
import { digestIn, storedAs } from './texts.ts';

/** Append only: a released migration never changes. The format's number is the count that has been applied. */
const MIGRATIONS = [first, second, third, fourth, fifth, sixth, seventh, eighth];
const APPLICATION_ID = 0x73616964;
/** The -wal file is cut back to this after a large change. */
const WAL_BYTES = 8 * 1024 * 1024;
const CHECKPOINT_PAGES = 1900;

/** Looks through a read-only connection, because closing a writable one would checkpoint the file. */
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
  sqlite.function('digest_in', digestIn);
  for (let format = sqlite.pragma('user_version', { simple: true }) as number; format < MIGRATIONS.length; format++) {
    sqlite.transaction(() => {
      sqlite.exec(MIGRATIONS[format] as string);
      sqlite.pragma(`application_id = ${APPLICATION_ID}`);
      sqlite.pragma(`user_version = ${format + 1}`);
    })();
  }
}

/** Lets `prune` give space back. A file of format 1 must be rewritten once for that, which a full disk only puts off. */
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
  // SQLite would delete the log, and with it all that is left.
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
    // A checkpoint costs two more fsyncs, so it waits until the log is nearly that long.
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
