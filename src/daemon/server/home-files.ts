// Detects that the home's files were removed or replaced. The daemon's open descriptors would keep working, so it would serve a
// database that nobody will open again, or run beside a second daemon.

import { existsSync, fstatSync, openSync, readSync, renameSync, rmSync, statSync } from 'node:fs';
import type { Home } from '../../home/paths.ts';
import { lockFile } from '../../identity/libc.ts';
import type { Context } from '../context.ts';

function inodeAt(path: string): number | undefined {
  return statSync(path, { throwIfNoEntry: false })?.ino;
}

export class HomeFiles {
  readonly #ctx: Context;
  readonly #home: Home;
  readonly #sideFiles: string[];
  readonly #inodes = new Map<string, number | undefined>();
  /** The lock taken to replace a lock file that was removed. */
  #secondLock: number | null = null;
  /** A descriptor of SQLite's -wal file. */
  readonly #wal: number;
  /**
   * A -wal file with no header counts as damage only after it was seen intact. SQLite resets one that an earlier daemon left so.
   */
  #hasSeenWalIntact = false;

  constructor(ctx: Context, lock: number) {
    const { home } = ctx;
    this.#ctx = ctx;
    this.#home = home;
    this.#sideFiles = [`${home.database}-wal`, `${home.database}-shm`];
    this.#wal = openSync(`${home.database}-wal`, 'r');
    this.#inodes.set(home.lock, fstatSync(lock).ino);
    for (const path of [home.database, ...this.#sideFiles]) this.#inodes.set(path, inodeAt(path));
  }

  /** Exits unless the home's paths still lead to the files that this daemon has open. Callers then start a new daemon. */
  requireInPlace(): void {
    const isWalIntact = this.#isWalIntact();
    if (isWalIntact && [...this.#inodes.keys()].every((path) => this.#isOurs(path))) return;
    // If the rescue throws, as on a full disk, this process has the only copy of some data. It stays up, and stores nothing more.
    if (isWalIntact && this.#isStillOurHome()) this.#rescue();
    this.#ctx.log.error('a file of the home was removed, emptied or replaced, so this daemon exits');
    // Exit without cleaning up: the socket and the database at these paths may belong to another daemon.
    process.exit(1);
  }

  /**
   * Detects a truncated -wal file. SQLite keeps writing at its old offset, which leaves zeros for a header and the file
   * unreadable.
   */
  #isWalIntact(): boolean {
    const start = new Uint32Array(1);
    const isIntact = readSync(this.#wal, start, { position: 0 }) === 0 || start[0] !== 0;
    this.#hasSeenWalIntact ||= isIntact;
    return isIntact || !this.#hasSeenWalIntact;
  }

  #isOurs(path: string): boolean {
    return inodeAt(path) === this.#inodes.get(path);
  }

  /** False if the home was wiped on purpose, or another daemon has taken its lock. */
  #isStillOurHome(): boolean {
    const { hostRecord, lock } = this.#home;
    if (!existsSync(hostRecord)) return false;
    if (!existsSync(lock)) this.#secondLock = lockFile(lock);
    return this.#isOurs(lock) || this.#secondLock !== null;
  }

  /** Saves acknowledged data where the next daemon will find it. A database that the user has put in its place is left alone. */
  #rescue(): void {
    const { database } = this.#home;
    const { db } = this.#ctx.store;
    const copy = `${database}.rescued`;
    const isMissing = !existsSync(database);
    if (isMissing) db.copyTo(copy);
    else db.checkpoint();
    // The -wal and -shm files belong to the open database, and would corrupt any other.
    if (!this.#isOurs(database)) for (const path of this.#sideFiles) if (this.#isOurs(path)) rmSync(path);
    if (isMissing) renameSync(copy, database);
  }
}
