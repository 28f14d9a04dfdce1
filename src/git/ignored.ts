// Saves the ignored files that a worker made, before its worktree is deleted, because no ref holds them.

import { constants } from 'node:fs';
import { copyFile, lstat, mkdir, readdir, readlink, symlink } from 'node:fs/promises';
import { posix } from 'node:path';
import { LIMITS } from '../../protocol/limits.ts';
import type { Checkout } from './checkout.ts';
import { isWithin, onDisk, type RawPath, shownPath } from './paths.ts';
import type { Prepared } from './prepared.ts';

interface File {
  path: RawPath;
  bytes: number;
  isLink: boolean;
}

export interface IgnoredBackup {
  files: File[];
  /** The files that do not fit. */
  tooLarge: RawPath[];
  /** `tooLarge` for display: a folder stands for its files if they are many. */
  tooLargeNames: string[];
  /** Ignored repositories that the worker has made or written in. Their files are in none of the other lists. */
  repositories: string[];
}

/** Each file counts as at least one block, which also bounds the number of saved files. */
const BLOCK_BYTES = 4096;
const MAX_LISTED_PER_FOLDER = 5;

/** Adds the files at or under a path that were written after `since`, and the repositories among its folders. */
async function walk(top: string, path: RawPath, since: number, files: File[], repositories: RawPath[]): Promise<void> {
  const found = await lstat(onDisk(top, path)).catch(() => undefined);
  if (found?.isDirectory()) {
    const names = await readdir(onDisk(top, path), 'latin1');
    if (names.includes('.git')) repositories.push(path);
    for (const name of names) await walk(top, `${path}/${name}`, since, files, repositories);
  } else if ((found?.isFile() || found?.isSymbolicLink()) && found.mtimeMs > since)
    files.push({ path, bytes: Math.max(found.size, BLOCK_BYTES), isLink: found.isSymbolicLink() });
}

/**
 * Chooses which files under the `ignored` paths to save within the limit: first those that a report `named`, then the smallest
 * folders.
 */
export async function chooseIgnoredToSave(
  { directory }: Checkout,
  prepared: Prepared,
  ignored: RawPath[],
  named: RawPath[],
): Promise<IgnoredBackup> {
  const groups: { top: RawPath; files: File[]; bytes: number }[] = [];
  const repositories: string[] = [];
  for (const entry of ignored) {
    const [top, all, inner] = [entry.replace(/\/$/, ''), [] as File[], [] as RawPath[]];
    await walk(directory, top, prepared.had(entry) ? prepared.readyAt : Number.NEGATIVE_INFINITY, all, inner);
    const touched = inner.filter((folder) => all.some(({ path }) => isWithin(folder, path)));
    const files = all.filter(({ path }) => !touched.some((folder) => isWithin(folder, path)));
    repositories.push(...touched.map(shownPath));
    groups.push({ top, files: files.sort((a, b) => a.bytes - b.bytes), bytes: files.reduce((sum, { bytes }) => sum + bytes, 0) });
  }
  const ordered = groups.sort((a, b) => a.bytes - b.bytes).flatMap(({ files }) => files);
  const wanted = ordered.filter(({ path }) => named.some((each) => isWithin(each, path)));
  const saved = new Set<File>();
  let room = LIMITS.savedIgnoredBytes;
  for (const file of new Set([...wanted, ...ordered])) {
    if (file.bytes > room) continue;
    room -= file.bytes;
    saved.add(file);
  }
  const left = groups.map(({ top, files }) => ({ top, paths: files.filter((file) => !saved.has(file)).map(({ path }) => path) }));
  return {
    files: [...saved],
    tooLarge: left.flatMap(({ paths }) => paths),
    tooLargeNames: left.flatMap(({ top, paths }) => (paths.length > MAX_LISTED_PER_FOLDER ? [top] : paths)).map(shownPath),
    repositories,
  };
}

/** Copies the files rather than moving them, because the worktree may still have to stay. */
export async function saveIgnored({ directory }: Checkout, { files }: IgnoredBackup, folder: string): Promise<void> {
  for (const { path, isLink } of files) {
    const [from, to] = [onDisk(directory, path), onDisk(folder, path)];
    await mkdir(onDisk(folder, posix.dirname(path)), { recursive: true, mode: 0o700 });
    if (isLink) await symlink(await readlink(from, 'buffer'), to);
    else await copyFile(from, to, constants.COPYFILE_FICLONE);
  }
}
