// Temporary folders, and git directories that share a repository's objects without being registered in it.

import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, symlink, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import type { Checkout } from './checkout.ts';
import { asInput, type RawPath } from './paths.ts';
import { git } from './run.ts';

/** Only folders are made writable, because a file may be a hard link into a package manager's store. */
const DELETE = `rm -rf -- "$@" 2> /dev/null || { find "$@" -type d -exec chmod u+rwx {} \\; 2> /dev/null; rm -rf -- "$@"; }`;

/**
 * Also deletes read-only folders, such as Go's module cache. Uses a child process, so that the daemon's other callers do not
 * wait.
 */
export async function deleteFolders(...paths: string[]): Promise<void> {
  await promisify(execFile)('/bin/sh', ['-c', DELETE, 'sh', ...paths], { env: { PATH: `/usr/bin:/bin:${process.env.PATH}` } });
}

/** git-crypt looks for its key in each checkout's own git directory. */
export async function shareKeys(from: Pick<Checkout, 'gitDir' | 'commonDir'>, gitDir: string): Promise<void> {
  const keys = [from.commonDir, from.gitDir].map((folder) => join(folder, 'git-crypt')).find((path) => existsSync(path));
  if (keys) await symlink(keys, join(gitDir, 'git-crypt'));
}

/** Makes a git directory with a HEAD and an index of its own. Its HEAD names no commit yet. */
export async function makeGitDir({ commonDir }: Checkout, gitDir: string): Promise<void> {
  await mkdir(existsSync(join(commonDir, 'reftable')) ? join(gitDir, 'reftable') : gitDir, { recursive: true });
  await writeFile(join(gitDir, 'commondir'), `${commonDir}\n`);
  await writeFile(join(gitDir, 'HEAD'), 'ref: refs/heads/.invalid\n');
}

/** Runs `work` in an empty work tree, whose index holds the tree. */
export async function inScratch<T>(repository: Checkout, tree: string, work: (place: Checkout) => Promise<T>): Promise<T> {
  await mkdir(repository.scratch, { recursive: true, mode: 0o700 });
  const folder = await mkdtemp(`${repository.scratch}/`);
  const { GIT_INDEX_FILE: _other, ...env } = repository.env;
  const settings = [
    ...(repository.settings ?? []),
    'core.sparseCheckout=false',
    'core.splitIndex=false',
    'core.ignorecase=false',
  ];
  const place = { ...repository, gitDir: join(folder, 'git'), directory: join(folder, 'files'), env, settings };
  try {
    await Promise.all([mkdir(place.directory), makeGitDir(repository, place.gitDir)]);
    await git(place, ['read-tree', tree]);
    return await work(place);
  } finally {
    await deleteFolders(folder);
  }
}

/** A file's mode and object, as `MODE ID`. The mode of a file that is absent is all zeros. */
export type Entry = string;

export function isAbsent(entry: Entry): boolean {
  return entry.startsWith('000000');
}

export function isSubmodule(entry: Entry): boolean {
  return entry.startsWith('160000');
}

/** Makes a copy of the tree with these entries replaced. An absent entry deletes its file. */
export async function editTree(repository: Checkout, tree: string, files: [RawPath, Entry][]): Promise<string> {
  if (files.length === 0) return tree;
  return inScratch(repository, tree, async (place) => {
    const input = asInput(files.map(([path, entry]) => `${entry}\t${path}`));
    await git(place, ['update-index', '--add', '--replace', '-z', '--index-info'], { input });
    return git(place, ['write-tree']);
  });
}
