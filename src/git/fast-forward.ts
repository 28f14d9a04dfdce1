// Moves a checkout and its branch to a later commit: wholly or not at all, and never over the user's edits.

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, lstatSync } from 'node:fs';
import { lstat, mkdir, open, readFile, rm, rmdir, unlink } from 'node:fs/promises';
import { join } from 'node:path';
import type { Checkout } from './checkout.ts';
import { historyOf } from './checkout.ts';
import type { Difference } from './differences.ts';
import { differences } from './differences.ts';
import type { RawPath } from './paths.ts';
import { asInput, fieldsOf, foldersOf, isAmong, onDisk, shownPath } from './paths.ts';
import { allEnded, git, gitBytes, invocationOf, tryGit, underUmask, withIndex } from './run.ts';
import { inScratch, isAbsent, isSubmodule } from './scratch.ts';
import { statusOf } from './status.ts';

export interface FastForward {
  /** The ref that the checkout must still be on, or "HEAD" if it must still be detached. */
  ref: string;
  from: string;
  to: string;
}

const FLAGS =
  '--ff-only --quiet --no-stat --no-squash --commit --no-autostash --no-overwrite-ignore --no-verify-signatures --strategy=recursive';

/** git merges into whatever HEAD is by then. To narrow that race, one shell checks HEAD against $0 and then execs git. */
const MOVE_SCRIPT = `[ "$(git rev-parse HEAD --symbolic-full-name HEAD | tr '\\n' ' ')" = "$0" ] || { echo HEAD has moved >&2; exit 1; }; exec git "$@"`;

async function pathsFrom(checkout: Checkout, command: string, ...words: string[]): Promise<Set<RawPath>> {
  return new Set(
    fieldsOf(await gitBytes(checkout, [command, '-z', '--name-only', '--no-renames', '--ignore-submodules', ...words])),
  );
}

function stagedChangesFrom(checkout: Checkout, commit: string): Promise<Set<RawPath>> {
  return pathsFrom(checkout, 'diff-index', '--cached', commit);
}

/** The files that a move would change, and that the user has edited, staged, deleted or made. Ignored files count too. */
export async function editsInTheWay(checkout: Checkout, { from, to }: Omit<FastForward, 'ref'>): Promise<RawPath[]> {
  const [changes, status, staged, differsFromTarget] = await allEnded([
    differences(historyOf(checkout), from, to),
    statusOf(checkout, { isTrackedOnly: true }),
    stagedChangesFrom(checkout, from),
    stagedChangesFrom(checkout, to),
  ]);
  const edited = new Map(status.edits.map(({ path, mode }) => [path, mode]));
  const deleted = changes.filter(({ after }) => isAbsent(after)).map(({ path }) => path);
  const [isDeleted, emptied] = [isAmong(deleted), foldersOf(deleted)];
  const onDiskAs = (path: RawPath): 'folder' | 'file' | undefined => {
    try {
      return lstatSync(onDisk(checkout.directory, path)).isDirectory() ? 'folder' : 'file';
    } catch {
      return undefined;
    }
  };
  // A folder that is to become a file is left to git, which refuses if the folder holds anything else.
  const isTaken = (path: RawPath): boolean =>
    (onDiskAs(path) !== undefined &&
      !emptied.has(`${path}/`) &&
      !deleted.some((each) => each.toLowerCase() === path.toLowerCase())) ||
    [...foldersOf([path])].some((folder) => onDiskAs(folder.slice(0, -1)) === 'file' && !isDeleted(folder.slice(0, -1)));
  return changes
    .filter(({ path, before, after }) => {
      if (edited.has(path)) return !(isAbsent(after) && isAbsent(edited.get(path) as string));
      if (staged.has(path)) return differsFromTarget.has(path);
      return isAbsent(before) && !isSubmodule(after) && isTaken(path);
    })
    .map(({ path }) => path);
}

/** Runs `work` on the checkout's files, with a temporary index that holds the commit. */
function withIndexAt<T>(checkout: Checkout, commit: string, work: (place: Checkout, scratch: string) => Promise<T>): Promise<T> {
  return inScratch(checkout, commit, ({ gitDir, directory }) => work(withIndex(checkout, join(gitDir, 'index')), directory));
}

/**
 * Writes the new files to a scratch folder first, to find failures early. A real move stops half-way at a file that a filter
 * cannot write, such as an LFS file without its object.
 */
export async function dryRunFastForward(checkout: Checkout, { from, to }: FastForward): Promise<void> {
  // Only git knows which files a sparse checkout will want.
  if ((await tryGit(checkout, ['config', '--bool', 'core.sparseCheckout'])).stdout.includes('true')) return;
  const input = await gitBytes(checkout, ['diff-tree', '-r', '-z', '--name-only', '--diff-filter=d', from, to]);
  await withIndexAt(checkout, to, (place, scratch) =>
    git(place, ['checkout-index', `--prefix=${scratch}/`, '-z', '--stdin'], { input }),
  );
}

/**
 * git runs in its own session with no pipe to the daemon, so it finishes even if the daemon dies. Resolves to git's error text on
 * failure.
 */
export async function fastForward(checkout: Checkout, { ref, from, to }: FastForward): Promise<string | undefined> {
  await mkdir(checkout.scratch, { recursive: true, mode: 0o700 });
  const file = join(checkout.scratch, `move-${to}`);
  const log = await open(file, 'w', 0o600);
  try {
    const { words, options } = invocationOf(checkout, ['merge', ...FLAGS.split(' '), to]);
    const child = underUmask(checkout, () =>
      spawn('/bin/sh', ['-c', MOVE_SCRIPT, `${from} ${ref} `, ...words], {
        ...options,
        detached: true,
        stdio: ['ignore', log.fd, log.fd],
      }),
    );
    const [status] = await once(child, 'exit');
    return status === 0 ? undefined : (await readFile(file, 'utf8').catch(() => '')) || 'It was ended, or the disk is full.';
  } finally {
    await log.close();
    await rm(file, { force: true });
  }
}

/**
 * Restores the files that a move wrote before it failed or was killed. A file counts as written by the move if it is missing, or
 * holds the new content or a prefix of it. Any other file is the user's, and stays.
 * Without `hasRun`, git may never have started, and only a completely written new file or an index.lock proves that it did.
 */
export async function undoHalfMove(
  checkout: Checkout,
  { from, to }: FastForward,
  { hasRun }: { hasRun: boolean },
): Promise<void> {
  const differingFrom = (commit: string): Promise<Set<RawPath>> =>
    withIndexAt(checkout, commit, async (place) => {
      await tryGit(place, ['update-index', '-q', '--refresh']);
      return pathsFrom(place, 'diff-files');
    });
  const [changes, staged, notOld, notNew] = await allEnded([
    differences(historyOf(checkout), from, to),
    stagedChangesFrom(checkout, from),
    differingFrom(from),
    differingFrom(to),
  ]);
  const differsFromTarget = await stagedChangesFrom(checkout, to);
  // The files and the index were fully updated, and only the branch did not move.
  if (changes.every(({ path }) => !differsFromTarget.has(path)))
    return void (await git(checkout, ['read-tree', '-m', '-u', to, from]));
  const isWhollyNew = ({ path, after }: Difference): boolean => !isAbsent(after) && !notNew.has(path) && !staged.has(path);
  if (!hasRun && !existsSync(join(checkout.gitDir, 'index.lock')) && !changes.some(isWhollyNew)) return;
  const sparse = new Set(
    fieldsOf(await gitBytes(checkout, ['ls-files', '-z', '-t'])).flatMap((line) => (line[0] === 'S' ? line.slice(2) : [])),
  );
  const written: Difference[] = [];
  for (const change of changes.filter(({ path }) => !staged.has(path) && !sparse.has(path))) {
    const { path, before, after } = change;
    if (isSubmodule(before) || isSubmodule(after) || !(isAbsent(before) || notOld.has(path))) continue;
    const file = onDisk(checkout.directory, path);
    const found = await lstat(file).catch(() => undefined);
    const isTruncated = async (): Promise<boolean> => {
      const { stdout: whole } = await tryGit(checkout, ['cat-file', '--filters', `${to}:${shownPath(path)}`]);
      return found?.isFile() === true && found.size < whole.length && whole.subarray(0, found.size).equals(await readFile(file));
    };
    if (!found || found.isDirectory() || isWhollyNew(change) || (await isTruncated())) written.push(change);
  }
  // Delete the added files and their folders first, which makes room on a full disk.
  const added = written.filter(({ before }) => isAbsent(before)).map(({ path }) => path);
  for (const path of added) await unlink(onDisk(checkout.directory, path)).catch(() => {});
  for (const folder of [...foldersOf(added)].sort().reverse()) await rmdir(onDisk(checkout.directory, folder)).catch(() => {});
  const old = written.filter(({ before }) => !isAbsent(before)).map(({ path }) => path);
  // Unlink rather than use --force, which would delete a folder that has taken a file's place, with all its contents.
  for (const path of old) await unlink(onDisk(checkout.directory, path)).catch(() => {});
  await withIndexAt(checkout, from, (place) => git(place, ['checkout-index', '-z', '--stdin'], { input: asInput(old) }));
}
