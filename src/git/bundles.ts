// Transfers a commit between repositories in a git bundle that holds only the objects that the receiver lacks.

import { hash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, readdir, rename, stat, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { SaidsoError } from '../../protocol/errors.ts';
import type { Checkout } from './checkout.ts';
import { allEnded, git, gitLines, tryGit } from './run.ts';
import { deleteFolders, makeGitDir } from './scratch.ts';

/** A reply holds up to three lists of this length, which together must fit the protocol's limit on one list. */
const RECENT = 330;
const ROOTS = 50;

/** Filters the commits to those that the repository has. `--missing` stops a partial clone from fetching the others. */
export function presentAmong(repository: Checkout, commits: string[]): Promise<string[]> {
  const input = commits.map((commit) => `${commit}\n`).join('');
  return gitLines(repository, ['rev-list', '--missing=allow-any', '--no-walk', '--ignore-missing', '--stdin'], { input });
}

/** Whether the repository has the commit with all its files and history. */
export async function hasCompleteCommit(repository: Checkout, commit: string): Promise<boolean> {
  if (!(await presentAmong(repository, [commit])).includes(commit)) return false;
  return (await tryGit(repository, ['rev-list', '--objects', '--quiet', commit, '--not', '--all'])).status === 0;
}

/** The commits that a sender is likeliest to share with this repository. The roots cost a walk of the whole history. */
export async function knownCommits(repository: Checkout, { withRoots = false } = {}): Promise<string[]> {
  const list = (limit: number, ...words: string[]): Promise<string[]> =>
    gitLines(repository, ['rev-list', `--max-count=${limit}`, '--ignore-missing', ...words, '--']);
  const lists = await allEnded([
    list(RECENT, '--all'),
    list(RECENT, 'HEAD'),
    withRoots ? list(ROOTS, '--max-parents=0', 'HEAD') : [],
  ]);
  return [...new Set(lists.flat())];
}

/** The commits that a sender asks the receiver about. A receiver that is far ahead would list none of them in `knownCommits`. */
export function recentAncestors(repository: Checkout, commit: string): Promise<string[]> {
  return gitLines(repository, ['rev-list', `--max-count=${RECENT}`, commit, '--']);
}

/** A shallow clone may have a commit without its history, and git leaves the history of a known commit out of a bundle. */
export function isShallow({ commonDir }: Checkout): boolean {
  return existsSync(join(commonDir, 'shallow'));
}

/** Resolves to the bundle's size in bytes. `known` are commits that the receiver has. */
export async function createBundle(repository: Checkout, file: string, commit: string, known: string[]): Promise<number> {
  // git can bundle only refs. The HEAD of a temporary git directory serves as one, so the user's repository gets no new ref.
  const place = { ...repository, gitDir: `${file}.git` };
  try {
    await makeGitDir(repository, place.gitDir);
    await git(place, ['update-ref', '--no-deref', 'HEAD', commit]);
    const shared = await presentAmong(repository, known);
    await git(place, ['bundle', 'create', '--quiet', file, 'HEAD', ...shared.map((each) => `^${each}`), '--']);
  } finally {
    await deleteFolders(place.gitDir);
  }
  return (await stat(file)).size;
}

/**
 * Makes a temporary object directory, after deleting any that this home's earlier daemons left. The prefix `tmp_` lets git's own
 * clean-up remove it too.
 */
async function makeQuarantine({ scratch }: Checkout, objects: string): Promise<string> {
  const homePrefix = `tmp_saidso-${hash('sha256', scratch).slice(0, 12)}-`;
  const daemonPrefix = `${homePrefix}${process.pid}-`;
  const stale = (await readdir(objects)).filter((name) => name.startsWith(homePrefix) && !name.startsWith(daemonPrefix));
  if (stale.length > 0) await deleteFolders(...stale.map((name) => join(objects, name)));
  return mkdtemp(join(objects, daemonPrefix));
}

function badBundle(why: string): SaidsoError {
  return new SaidsoError(
    'git_failed',
    `The bundle that crossed the link cannot be used: ${why}`,
    'Check the link, and try again.',
  );
}

/**
 * Adds a bundle's objects to the repository. They stay in quarantine until the commit is known to be complete, so a damaged
 * bundle adds nothing. `isStrict` also refuses malformed objects.
 */
export async function importBundle(repository: Checkout, file: string, commit: string, { isStrict = false } = {}): Promise<void> {
  const objects = join(repository.commonDir, 'objects');
  const quarantine = await makeQuarantine(repository, objects);
  const quarantined = { ...repository, env: { ...repository.env, GIT_OBJECT_DIRECTORY: quarantine } };
  const read = (words: string[]): Promise<string> =>
    git(quarantined, words).catch((error) => {
      throw error instanceof SaidsoError && !error.details?.isDiskFull ? badBundle(error.message) : error;
    });
  try {
    for (const folder of ['info', 'pack']) await mkdir(join(quarantine, folder), { recursive: true });
    await writeFile(join(quarantine, 'info/alternates'), '..\n');
    await read(['bundle', 'unbundle', file]);
    const names = await readdir(join(quarantine, 'pack'));
    for (const name of names.filter((each) => isStrict && each.endsWith('.pack')))
      await read(['index-pack', '--verify', '--strict', join(quarantine, 'pack', name)]);
    if (!(await hasCompleteCommit(quarantined, commit))) throw badBundle(`it does not hold commit ${commit.slice(0, 12)}.`);
    // git finds a pack by its .idx file, so that file is moved last.
    for (const name of names.sort((a, b) => Number(a.endsWith('.idx')) - Number(b.endsWith('.idx'))))
      await rename(join(quarantine, 'pack', name), join(objects, 'pack', name));
  } finally {
    await deleteFolders(quarantine);
  }
}
