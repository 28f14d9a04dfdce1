// Turns the files of a worktree into a tree, through a copy of its index. It does not use `git add`, which runs `git status`
// in each nested repository, under that repository's configuration.

import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { copyFile, link, lstat, realpath, rm, stat, utimes } from 'node:fs/promises';
import { join } from 'node:path';
import { SaidsoError } from '../../protocol/errors.ts';
import type { Checkout } from './checkout.ts';
import { includedIn } from './included.ts';
import { asInput, fieldsOf, onDisk, type RawPath, shownPath } from './paths.ts';
import { type GitPlace, git, gitBytes, tryGit, withIndex } from './run.ts';

export interface Files {
  tree: string;
  /** Other repositories in the worktree that are no submodules. */
  nested: string[];
}

interface TrackedChanges {
  edited: RawPath[];
  deleted: RawPath[];
}

/** Keeps the index's time. git rereads every file that is no older than its index, so a newer copy could hide a change. */
async function copyWithAge(index: string, copy: string): Promise<void> {
  const writtenAt = Math.floor((await stat(index)).mtimeMs / 1000);
  await copyFile(index, copy);
  await utimes(copy, writtenAt, writtenAt);
}

/** Runs `work` with a copy of the worktree's index. */
async function withIndexCopy<T>(worktree: Checkout, work: (place: GitPlace) => Promise<T>): Promise<T> {
  const [index, copy] = [join(worktree.gitDir, 'index'), join(worktree.gitDir, `saidso-index-${randomUUID()}`)];
  // The copy needs no checksum, and must leave no shared index behind.
  const settings = [...(worktree.settings ?? []), 'index.skipHash=true', 'core.splitIndex=false'];
  const place = withIndex({ ...worktree, settings }, copy);
  try {
    // git replaces an index and never writes into one, so a second name for it is as good as a copy.
    if (existsSync(index)) await link(await realpath(index), copy).catch(() => copyWithAge(index, copy));
    else await git(place, ['read-tree', 'HEAD']);
    return await work(place);
  } finally {
    await rm(copy, { force: true });
  }
}

export async function updateIndex(place: GitPlace, flags: string[], paths: RawPath[]): Promise<void> {
  if (paths.length > 0) await git(place, ['update-index', ...flags, '-z', '--stdin'], { input: asInput(paths) });
}

/** The files that git has been told to overlook, each with its tag from `ls-files -v`. */
async function overlooked(place: GitPlace): Promise<{ tag: string; path: RawPath }[]> {
  const listing = `\0${(await gitBytes(place, ['ls-files', '-z', '-v'])).toString('latin1')}`;
  return [...listing.matchAll(/\0([a-zS]) ([^\0]+)/g)].map(([, tag = '', path = '']) => ({ tag, path }));
}

/** Clears assume-unchanged and skip-worktree, except where a sparse checkout leaves a file out. Resolves to whether it did. */
async function stopOverlooking(place: GitPlace): Promise<boolean> {
  const [assumed, skipped]: [RawPath[], RawPath[]] = [[], []];
  for (const { tag, path } of await overlooked(place)) {
    if (tag !== 'S') assumed.push(path);
    if (/s/i.test(tag) && (await lstat(onDisk(place.directory, path)).catch(() => false))) skipped.push(path);
  }
  await updateIndex(place, ['--no-assume-unchanged'], assumed);
  await updateIndex(place, ['--no-skip-worktree'], skipped);
  return assumed.length + skipped.length > 0;
}

async function trackedChanges(place: GitPlace): Promise<TrackedChanges> {
  const fields = fieldsOf(
    await gitBytes(place, ['diff-files', '-z', '--name-status', '--no-renames', '--ignore-submodules=dirty']),
  );
  const paths = (isDeleted: boolean): RawPath[] =>
    fields.filter((_, at) => at % 2 === 1 && (fields[at - 1] === 'D') === isDeleted);
  return { edited: paths(false), deleted: paths(true) };
}

/** As `storeFiles`, and runs `meanwhile` while the tree is written. Not earlier: looking for changes takes every processor. */
export async function storeFilesAnd<T>(worktree: Checkout, meanwhile: () => Promise<T>): Promise<[Files, T]> {
  if ((await realpath(worktree.directory).catch(() => null)) !== worktree.directory) {
    throw new SaidsoError(
      'not_found',
      `The worktree ${worktree.directory} is gone.`,
      'Stop its worker and restart it, which makes it again.',
    );
  }
  return withIndexCopy(worktree, async (place) => {
    const [untracked, changes, included] = await Promise.all([
      gitBytes(place, ['ls-files', '-z', '--others', '--exclude-standard']).then(fieldsOf),
      trackedChanges(place),
      includedIn(worktree),
    ]);
    const store = async ({ edited, deleted }: TrackedChanges): Promise<void> => {
      const removed = [...deleted, ...included];
      const added = [...edited, ...untracked].filter((path) => !path.endsWith('/') && !included.has(path));
      if (removed.length > 0) await updateIndex(place, ['--force-remove'], removed);
      await updateIndex(place, ['--add', '--remove', '--replace'], added);
    };
    const [, suspects] = await Promise.all([store(changes), overlooked(place)]);
    if (suspects.length > 0 && (await stopOverlooking(place))) await store(await trackedChanges(place));
    const [tree, other] = await Promise.all([git(place, ['write-tree']), meanwhile()]);
    const nested = untracked.filter((path) => path.endsWith('/')).map((path) => shownPath(path.slice(0, -1)));
    return [{ tree, nested }, other];
  });
}

/** Stores every file of the worktree, but for ignored ones and those that were copied in. */
export async function storeFiles(worktree: Checkout): Promise<Files> {
  const [files] = await storeFilesAnd(worktree, async () => {});
  return files;
}

/** The tree of the index. Undefined if that has a conflict, whose two sides are in commits already. */
export function stagedTree(worktree: Checkout): Promise<string | undefined> {
  return withIndexCopy(worktree, async (place) => {
    await updateIndex(place, ['--force-remove'], [...(await includedIn(worktree))]);
    return (await tryGit(place, ['write-tree'])).stdout.toString().trim() || undefined;
  });
}
