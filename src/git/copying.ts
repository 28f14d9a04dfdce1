// Copies files from the user's checkout into a new checkout, with their dates and modes. No link in the copy may dangle where the
// original did not, or let a write through to the user's files. So a link to:
// - a place in the user's checkout leads to the same place in the new one, or becomes a copy if that place is missing;
// - a file or a folder outside becomes a copy;
// - an executable or a device outside stays a link;
// - a folder that holds either checkout is left out.
// Every path here is a RawPath, absolute ones included.

import { constants, type Stats } from 'node:fs';
import * as fs from 'node:fs/promises';
import { basename, dirname, isAbsolute, join, relative, resolve } from 'node:path';
import pLimit from 'p-limit';
import { systemCode } from '../../protocol/errors.ts';
import { isWithin, type RawPath } from './paths.ts';
import type { GitPlace } from './run.ts';

interface Entry {
  /** Absolute. */
  from: RawPath;
  /** Relative to the top of the new checkout. */
  path: RawPath;
}

interface Link extends Entry {
  /** The link's real path. Undefined if the link dangles. */
  end: RawPath | undefined;
  /** Whether the link reaches `end` without passing through another link. */
  isDirect: boolean;
}

const AT_ONCE = 8;
/** Queueing a whole node_modules at once would block the event loop. */
const BATCH = 256;
const MAX_HOPS = 40;
/** Errors that mean that the source has vanished, or that the destination is taken. */
const SKIPPED = new Set(['ENOENT', 'ENOTDIR', 'EEXIST']);

const bytes = (path: RawPath): Buffer => Buffer.from(path, 'latin1');
const absent = (): undefined => undefined;
const realPath = (path: RawPath): Promise<RawPath | undefined> => fs.realpath(bytes(path), 'latin1').catch(absent);

function skip(error: unknown): undefined {
  if (!SKIPPED.has(systemCode(error))) throw error;
}

/** Rejects only after every started action has ended, because the caller may then remove the checkout. */
async function forEach<Item>(items: Item[], action: (item: Item) => Promise<unknown>): Promise<void> {
  const limit = pLimit(AT_ONCE);
  for (let at = 0; at < items.length; at += BATCH) {
    const results = await Promise.allSettled(items.slice(at, at + BATCH).map((item) => limit(action, item)));
    for (const result of results) if (result.status === 'rejected') skip(result.reason);
  }
}

/** The path that a link points to, with its parent folders resolved. Undefined if one of those folders is missing. */
async function nextHop(link: RawPath, text: RawPath): Promise<RawPath | undefined> {
  // Not `resolve`, which would apply ".." before following a link.
  const named = isAbsolute(text) ? text : `${dirname(link)}/${text}`;
  const folder = await realPath(dirname(named));
  return folder && join(folder, basename(named));
}

/** The file that a write to this path would change or create. It is undefined if the write would fail. */
async function writtenFile(path: RawPath, hops = 0): Promise<RawPath | undefined> {
  const text = await fs.readlink(bytes(path), 'latin1').catch(absent);
  if (text === undefined) return path;
  const next = hops < MAX_HOPS ? await nextHop(path, text) : undefined;
  return next && writtenFile(next, hops + 1);
}

/** An interpreter finds its libraries beside itself, and a device or a socket has no content to copy. */
function mustStayInPlace(found: Stats): boolean {
  return found.isFile() ? (found.mode & 0o111) !== 0 : !found.isDirectory();
}

async function isLinkedWorktree(folder: RawPath): Promise<boolean> {
  const pointer = await fs.readFile(bytes(`${folder}/.git`), 'latin1').catch(absent);
  return /^gitdir: .*\/worktrees\/[^/]+$/.test(pointer?.trimEnd() ?? '');
}

class Copier {
  readonly #user: RawPath;
  readonly #own: RawPath;
  readonly #copied = new Set<RawPath>();
  /**
   * Maps source folders to their copies: the user's checkout, and each folder that was copied in place of a link. Each is copied
   * only once, so cycles of links end.
   */
  readonly #places = new Map<RawPath, RawPath>();
  readonly #parents = new Map<RawPath, Promise<boolean>>();
  readonly #madeFolders: { to: Buffer; found: Stats }[] = [];
  readonly #waiting: Entry[] = [];
  readonly #unchecked: Link[] = [];

  constructor(user: RawPath, own: RawPath) {
    this.#user = user;
    this.#own = own;
    this.#places.set(user, own);
  }

  async copyAll(paths: RawPath[]): Promise<RawPath[]> {
    await forEach(paths, async (path) => {
      if (await this.#makeParent(dirname(path))) await this.#copy({ from: `${this.#user}/${path}`, path });
    });
    while (this.#waiting.length + this.#unchecked.length > 0) {
      await this.#copyWaiting();
      await this.#repairLinks();
    }
    // Last, because filling a folder changes its date, and a read-only folder cannot be filled.
    await forEach(this.#madeFolders, async ({ to, found }) => {
      await fs.chmod(to, found.mode);
      await fs.utimes(to, found.atimeMs / 1000, found.mtimeMs / 1000);
    });
    return paths.filter((path) => this.#copied.has(path));
  }

  #to(path: RawPath): RawPath {
    return `${this.#own}/${path}`;
  }

  /** Resolves to false if the new checkout has a file or a link in the place of this folder, or of one above it. */
  #makeParent(path: RawPath): Promise<boolean> {
    const make = async (): Promise<boolean> => {
      if (path === '.') return true;
      if (!(await this.#makeParent(dirname(path)))) return false;
      const there = await fs.lstat(bytes(this.#to(path))).catch(absent);
      if (!there) await this.#makeFolder(path, await fs.stat(bytes(`${this.#user}/${path}`)));
      return there?.isDirectory() ?? true;
    };
    const made = this.#parents.get(path) ?? make();
    this.#parents.set(path, made);
    return made;
  }

  async #makeFolder(path: RawPath, found: Stats): Promise<void> {
    const to = bytes(this.#to(path));
    await fs.mkdir(to, found.mode | 0o700);
    this.#madeFolders.push({ to, found });
  }

  async #copyWaiting(): Promise<void> {
    while (this.#waiting.length > 0) await forEach(this.#waiting.splice(0), (entry) => this.#copy(entry));
  }

  async #copy(entry: Entry): Promise<void> {
    const [from, to] = [bytes(entry.from), bytes(this.#to(entry.path))];
    const found = await fs.lstat(from);
    if (found.isDirectory()) return this.#copyFolder(entry, found, false);
    if (found.isSymbolicLink()) await this.#copyLink(entry);
    else if (found.isFile()) await fs.copyFile(from, to, constants.COPYFILE_EXCL | constants.COPYFILE_FICLONE);
    else return;
    // With a new date, a stale build would look fresh.
    await fs.lutimes(to, found.atimeMs / 1000, found.mtimeMs / 1000);
    this.#copied.add(entry.path);
  }

  async #copyFolder({ from, path }: Entry, found: Stats, replacesLink: boolean): Promise<void> {
    const names = await fs.readdir(bytes(from), 'latin1');
    const isWorktree = names.includes('.git') && (await isLinkedWorktree(from));
    if (from === this.#own || (isWorktree && !replacesLink)) return;
    await this.#makeFolder(path, found);
    this.#copied.add(path);
    for (const name of names) {
      if (!isWorktree || name !== '.git') this.#waiting.push({ from: `${from}/${name}`, path: `${path}/${name}` });
    }
  }

  /** The same place in the new checkout, if the path is in the user's checkout or in a folder that replaced a link. */
  #placeOf(path: RawPath | undefined): RawPath | undefined {
    if (path === undefined) return undefined;
    for (let folder = path; folder !== '/'; folder = dirname(folder)) {
      const place = this.#places.get(folder);
      if (place) return place + path.slice(folder.length);
    }
    return undefined;
  }

  /** Makes a provisional link. `#repairLinks` checks it once everything has been copied. */
  async #copyLink(entry: Entry): Promise<void> {
    const to = this.#to(entry.path);
    const [text, end] = await Promise.all([fs.readlink(bytes(entry.from), 'latin1'), realPath(entry.from)]);
    const named = resolve(dirname(entry.from), text);
    const next = named === end ? end : await nextHop(entry.from, text);
    const place = this.#placeOf(named) ?? this.#placeOf(next) ?? this.#placeOf(end);
    let target = text;
    if (place) {
      if (resolve(dirname(to), text) !== place) target = relative(dirname(to), place) || '.';
    } else if (end && !isAbsolute(text)) target = next ?? end;
    await fs.symlink(bytes(target), bytes(to));
    this.#unchecked.push({ ...entry, end, isDirect: named === end });
  }

  /** Whether the copied link stays inside the new checkout, dangles harmlessly, or leads to something that must stay in place. */
  async #isSafe({ path, end }: Link): Promise<boolean> {
    const reached = await (end ? realPath : writtenFile)(this.#to(path));
    if (reached === undefined) return end === undefined;
    if (isWithin(this.#own, reached)) return true;
    return reached === end && !isWithin(this.#user, end) && mustStayInPlace(await fs.stat(bytes(end)));
  }

  async #repairLinks(): Promise<void> {
    const unsafe: Link[] = [];
    await forEach(this.#unchecked.splice(0), async (link) => {
      if (!(await this.#isSafe(link).catch(skip))) unsafe.push(link);
    });
    // One at a time and direct links first, because replacing a link also repairs the links that lead through it.
    for (const link of [...unsafe.filter(({ isDirect }) => isDirect), ...unsafe.filter(({ isDirect }) => !isDirect)]) {
      if (!(await this.#isSafe(link).catch(skip))) await this.#replace(link).catch(skip);
      await this.#copyWaiting();
    }
  }

  /** Replaces an unsafe link with a copy of its target or with a safe link, or else removes it. */
  async #replace({ path, end }: Link): Promise<void> {
    const to = this.#to(path);
    await fs.unlink(bytes(to));
    this.#copied.delete(path);
    if (end === undefined) return;
    const found = await fs.stat(bytes(end));
    const earlierCopy = this.#places.get(end);
    if (earlierCopy || (mustStayInPlace(found) && !isWithin(this.#user, end))) {
      await fs.symlink(bytes(earlierCopy ? relative(dirname(to), earlierCopy) || '.' : end), bytes(to));
      this.#copied.add(path);
    } else if (!found.isDirectory()) await this.#copy({ from: end, path });
    // A folder that holds either checkout, such as the user's home, would be copied into itself.
    else if (!isWithin(end, this.#user) && !isWithin(end, this.#own)) {
      this.#places.set(end, to);
      await this.#copyFolder({ from: end, path }, found, true);
    }
  }
}

/** Never overwrites a file in the new checkout or writes through one of its links. Resolves to the paths that were copied. */
export async function copyIncluded(origin: GitPlace, directory: string, paths: RawPath[]): Promise<RawPath[]> {
  if (paths.length === 0) return [];
  const [user, own] = await Promise.all([fs.realpath(origin.directory, 'latin1'), fs.realpath(directory, 'latin1')]);
  return new Copier(user, own).copyAll(paths);
}
