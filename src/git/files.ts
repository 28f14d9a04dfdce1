// Turns the files of a worktree into a tree, through a copy of its index. It does not use `git add`, which runs `git status`
// in each nested repository, under that repository's configuration.

import { randomUUID } from 'node:crypto';
import { existsSync, linkSync, realpathSync, statSync } from 'node:fs';
import { copyFile, lstat, rm, stat, utimes } from 'node:fs/promises';
import { join } from 'node:path';
import { SaidsoError } from '../../protocol/errors.ts';
import type { Checkout } from './checkout.ts';
import { asInput, fieldsOf, onDisk, type RawPath } from './paths.ts';
import { allEnded, type GitPlace, git, gitBytes, gitFailure, tryGit, withIndex, withSettings } from './run.ts';
import { type Edit, type Status, statusOf } from './status.ts';

export interface Files extends Pick<Status, 'ignored' | 'unmerged'> {
  tree: string;
  /** Other repositories in the worktree that git neither tracks nor ignores. Each ends in a slash. */
  repositories: RawPath[];
}

const ABSENT = '000000';
const EXECUTABLE = '100755';
const TRIES = 20;
/** git's errors for a file that vanishes or shrinks while being read, as a dev server's files do. */
const CHANGED_WHILE_READ = /No such file or directory|short read|unstable object source/;

/** Keeps the index's mtime. git rereads every file that is no older than the index, so a newer copy could hide a change. */
async function copyWithMtime(index: string, copy: string): Promise<void> {
  const writtenAt = Math.floor((await stat(index)).mtimeMs / 1000);
  await copyFile(index, copy);
  await utimes(copy, writtenAt, writtenAt);
}

/** git replaces an index and never writes into it, so a hard link is as good as a copy. */
function tryLink(index: string, copy: string): boolean {
  try {
    linkSync(realpathSync.native(index), copy);
    return true;
  } catch {
    return false;
  }
}

/** Makes git see every difference that the file system can show, whatever the repository's settings say. */
export function withStrictComparison<Place extends GitPlace>(place: Place): Place {
  // On a file system without modes every file looks executable, so the `.git` file serves as a probe.
  const marker = statSync(join(place.directory, '.git'), { throwIfNoEntry: false });
  const hasModes = !(marker?.isFile() && marker.mode & 0o100);
  return withSettings(
    place,
    `core.fileMode=${hasModes}`,
    'core.ignorecase=false',
    'core.trustctime=true',
    'core.checkStat=default',
  );
}

/** Runs `work` with a copy of the worktree's index. */
async function withIndexCopy<T>(worktree: Checkout, work: (place: GitPlace) => Promise<T>): Promise<T> {
  const [index, copy] = [join(worktree.gitDir, 'index'), join(worktree.gitDir, `saidso-index-${randomUUID()}`)];
  // The copy needs no checksum, and must leave no shared index behind.
  const place = withIndex(
    withSettings(withStrictComparison(worktree), 'index.skipHash=true', 'core.splitIndex=false', 'core.untrackedCache=false'),
    copy,
  );
  try {
    if (!existsSync(index)) await git(place, ['read-tree', 'HEAD']);
    else if (!tryLink(index, copy)) await copyWithMtime(index, copy);
    return await work(place);
  } finally {
    await rm(copy, { force: true });
  }
}

export async function updateIndex(place: GitPlace, flags: string[], paths: RawPath[]): Promise<void> {
  if (paths.length > 0) await git(place, ['update-index', ...flags, '-z', '--stdin'], { input: asInput(paths) });
}

/** The files marked assume-unchanged or skip-worktree, each with its tag from `ls-files -v`. */
async function filesWithSkipFlags(place: GitPlace): Promise<{ tag: string; path: RawPath }[]> {
  const listing = `\0${(await gitBytes(place, ['ls-files', '-z', '-v'])).toString('latin1')}`;
  return [...listing.matchAll(/\0([a-zS]) ([^\0]+)/g)].map(([, tag = '', path = '']) => ({ tag, path }));
}

/**
 * Clears assume-unchanged and skip-worktree, except on files that a sparse checkout leaves out. Resolves to whether any was
 * cleared.
 */
async function clearSkipFlags(place: GitPlace): Promise<boolean> {
  const [assumed, skipped]: [RawPath[], RawPath[]] = [[], []];
  for (const { tag, path } of await filesWithSkipFlags(place)) {
    if (tag !== 'S') assumed.push(path);
    if (/s/i.test(tag) && (await lstat(onDisk(place.directory, path)).catch(() => false))) skipped.push(path);
  }
  await updateIndex(place, ['--no-assume-unchanged'], assumed);
  await updateIndex(place, ['--no-skip-worktree'], skipped);
  return assumed.length + skipped.length > 0;
}

async function addFiles(place: GitPlace, paths: RawPath[]): Promise<void> {
  for (let tries = 1; paths.length > 0; tries++) {
    const { status, stderr } = await tryGit(place, ['update-index', '--add', '--remove', '--replace', '-z', '--stdin'], {
      input: asInput(paths),
    });
    // After a clean filter has failed git stores the file as it is, which may be a secret in plain text.
    if (status === 0 && !/^error: .*(filter|subprocess)/m.test(stderr)) return;
    if (status === 0 || tries === TRIES || !CHANGED_WHILE_READ.test(stderr)) throw gitFailure('update-index', stderr);
  }
}

/** The untracked files that the user's git ignores only because of core.ignorecase. */
async function ignoredInOtherCase(worktree: Checkout, untracked: RawPath[]): Promise<RawPath[]> {
  if (untracked.length === 0) return [];
  const input = asInput(untracked.map((path) => `./${path}`));
  return fieldsOf((await tryGit(worktree, ['check-ignore', '-z', '--stdin', '--no-index'], { input })).stdout).map((path) =>
    path.slice(2),
  );
}

/**
 * The old names of files that were renamed only in case. A case-insensitive file system still finds the files under those names.
 */
async function renamedInCase(place: GitPlace, untracked: RawPath[]): Promise<RawPath[]> {
  if (untracked.length === 0 || !existsSync(join(place.directory, '.GIT'))) return [];
  const names = new Set(untracked.map((path) => path.toLowerCase()));
  return fieldsOf(await gitBytes(place, ['ls-files', '-z'])).filter((path) => names.has(path.toLowerCase()));
}

/** With core.fileMode off, `git add --chmod=+x` is how a file becomes executable, and the file on disk stays as it is. */
async function madeExecutableInIndex(worktree: Checkout, edits: Edit[], base: string): Promise<RawPath[]> {
  const suspects = edits.filter(({ stagedMode, mode }) => stagedMode === EXECUTABLE && mode === '100644');
  if (suspects.length === 0 || !(await tryGit(worktree, ['config', '--bool', 'core.fileMode'])).stdout.includes('false'))
    return [];
  const inBase = new Set(
    fieldsOf(await gitBytes(worktree, ['ls-tree', '-r', '-z', base]))
      .filter((entry) => entry.startsWith(EXECUTABLE))
      .map((entry) => entry.slice(entry.indexOf('\t') + 1)),
  );
  return suspects.map(({ path }) => path).filter((path) => !inBase.has(path));
}

/**
 * Stores the worktree's files as a tree, without ignored ones. An untracked file that `isSecret` is never read, so it never
 * becomes an object.
 */
export async function storeFiles(worktree: Checkout, base: string, isSecret: (path: RawPath) => boolean): Promise<Files> {
  if (!existsSync(worktree.directory) || realpathSync.native(worktree.directory) !== worktree.directory) {
    throw new SaidsoError(
      'not_found',
      `The worktree ${worktree.directory} is gone.`,
      'Stop its worker and restart it, which makes it again.',
    );
  }
  return withIndexCopy(worktree, async (place) => {
    const store = async (status: Status): Promise<Files> => {
      const { edits, unmerged, untracked, ignored } = status;
      const [alsoIgnored, oldNames, executables] = await Promise.all([
        ignoredInOtherCase(worktree, untracked),
        renamedInCase(place, untracked),
        madeExecutableInIndex(worktree, edits, base),
      ]);
      const skipped = new Set(alsoIgnored);
      const added = untracked.filter((path) => !skipped.has(path) && !isSecret(path));
      const pathsOf = (isDeleted: boolean): RawPath[] =>
        edits.filter(({ mode }) => (mode === ABSENT) === isDeleted).map(({ path }) => path);
      await updateIndex(place, ['--force-remove'], [...pathsOf(true), ...oldNames]);
      await addFiles(place, [...pathsOf(false), ...unmerged, ...added.filter((path) => !path.endsWith('/'))]);
      await updateIndex(place, ['--chmod=+x'], executables);
      const repositories = added.filter((path) => path.endsWith('/'));
      return { tree: await git(place, ['write-tree']), repositories, ignored: [...ignored, ...alsoIgnored], unmerged };
    };
    // `git status` uses every processor, so it runs alone. The two steps after it use one each, and run together.
    const status = await statusOf(place);
    const [files, suspects] = await allEnded([store(status), filesWithSkipFlags(place)]);
    if (suspects.length === 0 || !(await clearSkipFlags(place))) return files;
    return { ...(await store(await statusOf(place))), unmerged: files.unmerged };
  });
}

/** The tree of the index, without secret files. Undefined if the index has a conflict, whose two sides are in commits already. */
export function stagedTree(worktree: Checkout, isSecret: (path: RawPath) => boolean): Promise<string | undefined> {
  return withIndexCopy(worktree, async (place) => {
    await updateIndex(place, ['--force-remove'], fieldsOf(await gitBytes(place, ['ls-files', '-z'])).filter(isSecret));
    return (await tryGit(place, ['write-tree'])).stdout.toString().trim() || undefined;
  });
}
