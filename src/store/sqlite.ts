// Chooses and loads the better-sqlite3 that suits this Node. Version 13 ships binaries that serve Node 22 and later alike,
// and crashes Node 20, which takes version 12.
import { createRequire } from 'node:module';
import type Sqlite from 'better-sqlite3';
import { messageOf, SaidsoError } from '../../protocol/errors.ts';

export type { Sqlite };

const load = createRequire(import.meta.filename);

function loadPackage(): typeof Sqlite {
  if (Number.parseInt(process.versions.node, 10) >= 22) return load('better-sqlite3');
  // The alias allows both versions, and npm takes the one whose `engines` fit. That spares later Nodes a compile.
  const { version } = load('better-sqlite3-node20/package.json') as { version: string };
  if (!version.startsWith('12.')) throw new Error(`version ${version} was installed, which needs Node 22 or later`);
  return load('better-sqlite3-node20');
}

/** The loader's message, without its lists of paths and its own advice, which does not work on an installed package. */
function reasonOf(error: unknown): string {
  const [reason = ''] = messageOf(error).split(/Require stack:|Tried:|Please try/);
  return reason.replace(/\s+/g, ' ').replace(/[. ]+$/, '');
}

/** Loads SQLite and proves that its native binding works, or throws `unsupported_system`. It opens no database file. */
export function loadSqlite(): typeof Sqlite {
  try {
    const Database = loadPackage();
    // The binding is loaded by the first connection.
    new Database(':memory:').close();
    return Database;
  } catch (error) {
    throw new SaidsoError(
      'unsupported_system',
      `saidso's native part SQLite (better-sqlite3) cannot be loaded on Node ${process.versions.node}: ${reasonOf(error)}.`,
      { words: [process.execPath, load.resolve('#repair')] },
    );
  }
}

export function openSqlite(path: string, options?: Sqlite.Options): Sqlite.Database {
  const Database = loadSqlite();
  return new Database(path, options);
}
