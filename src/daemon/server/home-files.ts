// The daemon works through open descriptors, which go on working when their files are removed or replaced. Then it would be
// answering from a database that nobody will open again, or beside a second daemon.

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
  /** The lock that was taken in place of one that was removed. */
  #secondLock: number | null = null;
  /** A descriptor of SQLite's -wal file. */
  readonly #wal: number;
  /** A -wal file with no header is damage only if we have seen it whole. SQLite begins afresh one that an earlier daemon left so. */
  #hasSeenWalWhole = false;

  constructor(ctx: Context, lock: number) {
    const { home } = ctx;
    this.#ctx = ctx;
    this.#home = home;
    this.#sideFiles = [`${home.database}-wal`, `${home.database}-shm`];
    this.#wal = openSync(`${home.database}-wal`, 'r');
    this.#inodes.set(home.lock, fstatSync(lock).ino);
    for (const path of [home.database, ...this.#sideFiles]) this.#inodes.set(path, inodeAt(path));
  }

  /** Exits unless the files at the home's paths are the ones that we hold. Callers then start a new daemon. */
  requireInPlace(): void {
    const isWalWhole = this.#isWalWhole();
    if (isWalWhole && [...this.#inodes.keys()].every((path) => this.#isOurs(path))) return;
    // If this throws, as on a full disk, we hold the only copy of something. So we stay, and store nothing more.
    if (isWalWhole && this.#isStillOurHome()) this.#rescue();
    this.#ctx.log.error('a file of the home was removed, emptied or replaced, so this daemon makes way');
    // No tidying up: the socket and the database at these paths may be another daemon's by now.
    process.exit(1);
  }

  /** If somebody has emptied the -wal file, SQLite writes on past a hole where its header was, and nobody could read that. */
  #isWalWhole(): boolean {
    const start = new Uint32Array(1);
    const isWhole = readSync(this.#wal, start, { position: 0 }) === 0 || start[0] !== 0;
    this.#hasSeenWalWhole ||= isWhole;
    return isWhole || !this.#hasSeenWalWhole;
  }

  #isOurs(path: string): boolean {
    return inodeAt(path) === this.#inodes.get(path);
  }

  /** False if the home was wiped on purpose, or another daemon has been here. */
  #isStillOurHome(): boolean {
    const { hostRecord, lock } = this.#home;
    if (!existsSync(hostRecord)) return false;
    if (!existsSync(lock)) this.#secondLock = lockFile(lock);
    return this.#isOurs(lock) || this.#secondLock !== null;
  }

  /** Puts what was acknowledged where the next daemon will find it. A database that somebody has put there stays. */
  #rescue(): void {
    const { database } = this.#home;
    const { db } = this.#ctx.store;
    const copy = `${database}.rescued`;
    const isMissing = !existsSync(database);
    if (isMissing) db.copyTo(copy);
    else db.checkpoint();
    // Our -wal and -shm files belong to the database that we hold, and would damage any other.
    if (!this.#isOurs(database)) for (const path of this.#sideFiles) if (this.#isOurs(path)) rmSync(path);
    if (isMissing) renameSync(copy, database);
  }
}
