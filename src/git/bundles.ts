// Carries a commit from one repository to another in a git bundle, with only what the other lacks.

import { hash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, readdir, rename, stat, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { SaidsoError } from '../../protocol/errors.ts';
import type { Checkout } from './checkout.ts';
import { allEnded, git, gitLines, tryGit } from './run.ts';
import { deleteFolders, makeGitDir } from './scratch.ts';

/** Three lists of this length fit one list on the wire. */
const RECENT = 330;
const ROOTS = 50;

/** Those of the commits that the repository has. `--missing` keeps a partial clone from asking its remote for the rest. */
export function presentAmong(repository: Checkout, commits: string[]): Promise<string[]> {
  const input = commits.map((commit) => `${commit}\n`).join('');
  return gitLines(repository, ['rev-list', '--missing=allow-any', '--no-walk', '--ignore-missing', '--stdin'], { input });
}

/** Whether it has the commit with all its files and history. */
export async function hasWhole(repository: Checkout, commit: string): Promise<boolean> {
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

/** What a sender offers, because a receiver that is far ahead would name none of these by itself. */
export function recentAncestors(repository: Checkout, commit: string): Promise<string[]> {
  return gitLines(repository, ['rev-list', `--max-count=${RECENT}`, commit, '--']);
}

/** A shallow clone may have a commit without its history, and git leaves the history of a known commit out of a bundle. */
export function isShallow({ commonDir }: Checkout): boolean {
  return existsSync(join(commonDir, 'shallow'));
}

/** Resolves to its size. `known` are commits that the receiver has. */
export async function createBundle(repository: Checkout, file: string, commit: string, known: string[]): Promise<number> {
  // git bundles only refs. A HEAD of its own leaves none in the user's repository.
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

/** A new folder among the objects, with a prefix that git's own clean-up knows. It first deletes those that this home's earlier daemons left. */
async function makeQuarantine({ scratch }: Checkout, objects: string): Promise<string> {
  const ofHome = `tmp_saidso-${hash('sha256', scratch).slice(0, 12)}-`;
  const ofDaemon = `${ofHome}${process.pid}-`;
  const stale = (await readdir(objects)).filter((name) => name.startsWith(ofHome) && !name.startsWith(ofDaemon));
  if (stale.length > 0) await deleteFolders(...stale.map((name) => join(objects, name)));
  return mkdtemp(join(objects, ofDaemon));
}

function damaged(why: string): SaidsoError {
  return new SaidsoError(
    'git_failed',
    `The bundle that crossed the link cannot be used: ${why}`,
    'Check the link, and try again.',
  );
}

/**
 * Adds a bundle's objects to the repository, but none unless it is whole and has the commit.
 * `isStrict` also refuses objects that git would not have made itself.
 */
export async function takeBundle(repository: Checkout, file: string, commit: string, { isStrict = false } = {}): Promise<void> {
  const objects = join(repository.commonDir, 'objects');
  const quarantine = await makeQuarantine(repository, objects);
  const apart = { ...repository, env: { ...repository.env, GIT_OBJECT_DIRECTORY: quarantine } };
  const read = (words: string[]): Promise<string> =>
    git(apart, words).catch((error) => {
      throw error instanceof SaidsoError && !error.details?.isDiskFull ? damaged(error.message) : error;
    });
  try {
    for (const folder of ['info', 'pack']) await mkdir(join(quarantine, folder), { recursive: true });
    await writeFile(join(quarantine, 'info/alternates'), '..\n');
    await read(['bundle', 'unbundle', file]);
    const names = await readdir(join(quarantine, 'pack'));
    for (const name of names.filter((each) => isStrict && each.endsWith('.pack')))
      await read(['index-pack', '--verify', '--strict', join(quarantine, 'pack', name)]);
    if (!(await hasWhole(apart, commit))) throw damaged(`it does not hold commit ${commit.slice(0, 12)}.`);
    // git finds a pack by its index, so that goes last.
    for (const name of names.sort((a, b) => Number(a.endsWith('.idx')) - Number(b.endsWith('.idx'))))
      await rename(join(quarantine, 'pack', name), join(objects, 'pack', name));
  } finally {
    await deleteFolders(quarantine);
  }
}
