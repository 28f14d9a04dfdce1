// The git side of a clean checkout, in which checks run. It has its own git directory, which shares the repository's objects but
// is not registered there, so deleting the folder removes the checkout.
// Between checks the files are "parked" under another name, so a worker that edits a path from a check's output cannot alter
// them.

import { existsSync, renameSync } from 'node:fs';
import { copyFile, link, mkdir, readdir, rename, rm, writeFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import type { Checkout } from './checkout.ts';
import { withStrictComparison } from './files.ts';
import { submodulesIn } from './nested.ts';
import { allEnded, git, withIndex, withSettings } from './run.ts';
import { deleteFolders, makeGitDir, shareKeys } from './scratch.ts';
import { makeThrowawayRepository } from './throwaway.ts';
import { IN_PARALLEL } from './worktree.ts';

/**
 * The checkout as a check sees it. Its folder is named after the user's checkout, because some tools take that for the project's
 * name.
 */
export function cleanCheckoutIn(folder: string, origin: Checkout): Checkout {
  const place = { ...origin, directory: join(folder, 'open', basename(origin.directory) || 'root'), gitDir: join(folder, 'git') };
  return withSettings(place, 'core.sparseCheckout=false', 'core.splitIndex=false', IN_PARALLEL);
}

function besideGitDir({ gitDir }: Checkout, name: 'index' | 'parked' | 'own.git'): string {
  return join(dirname(gitDir), name);
}

export function parkedFilesOf(checkout: Checkout): Checkout {
  return { ...checkout, directory: besideGitDir(checkout, 'parked') };
}

/** saidso keeps its own index, so nothing that a check tells git can hide a file from the next cleaning. */
function withOwnIndex(checkout: Checkout): Checkout {
  return withIndex(withSettings(withStrictComparison(checkout), 'index.skipHash=true'), besideGitDir(checkout, 'index'));
}

/** Recreates the git directory. Only `modules` is kept, to save fetching submodules again. */
async function renewGitDir(checkout: Checkout, origin: Checkout): Promise<void> {
  const { gitDir, directory } = checkout;
  const stale = (await readdir(gitDir).catch(() => [])).filter((name) => name !== 'modules').map((name) => join(gitDir, name));
  for (const path of [...stale, join(directory, '.git')]) await rm(path, { recursive: true, force: true });
  await makeGitDir(origin, gitDir);
  await shareKeys(origin, gitDir);
  await writeFile(join(gitDir, 'gitdir'), `${directory}/.git\n`);
  await writeFile(join(directory, '.git'), `gitdir: ${gitDir}\n`);
}

/**
 * Checks out a commit. `parkedAt` is the commit that the checkout was parked at; without it, the checkout is made from scratch.
 */
export async function openCheckout(checkout: Checkout, origin: Checkout, commit: string, parkedAt?: string): Promise<void> {
  const { directory, gitDir } = checkout;
  if (parkedAt) {
    if (existsSync(directory)) await deleteFolders(directory);
    renameSync(besideGitDir(checkout, 'parked'), directory);
  } else {
    await deleteFolders(dirname(gitDir));
    await mkdir(directory, { recursive: true });
    await renewGitDir(checkout, origin);
  }
  await allEnded([
    git(withOwnIndex(checkout), ['read-tree', ...(parkedAt ? ['-m', '-u', parkedAt] : ['--reset', '-u']), commit]),
    git(checkout, ['update-ref', '--no-deref', 'HEAD', commit]),
  ]);
  await link(besideGitDir(checkout, 'index'), join(gitDir, 'index'));
}

/** Points an open checkout at a throwaway repository, which a confined command may change. Resolves to that repository's path. */
export async function giveOwnRepository(checkout: Checkout, commit: string): Promise<string> {
  const own = besideGitDir(checkout, 'own.git');
  await copyFile(await makeThrowawayRepository(checkout, own, commit), join(checkout.directory, '.git'));
  return own;
}

/** Removes every untracked file that does not match `kept`, which is in gitignore syntax. */
export async function removeUntracked(checkout: Checkout, kept: string[]): Promise<void> {
  await git(withOwnIndex(checkout), ['clean', '-ffdxq', ...kept.map((pattern) => `--exclude=${pattern}`)]);
}

/** Parks the checkout and undoes whatever a check did to it, except for untracked files that match `kept`. */
export async function parkCheckout(checkout: Checkout, origin: Checkout, commit: string, kept: string[]): Promise<void> {
  const parked = parkedFilesOf(checkout);
  await rename(checkout.directory, parked.directory);
  // A check may have written to the parent folder, where tools also look for node_modules and configuration.
  await rm(dirname(checkout.directory), { recursive: true, force: true });
  await mkdir(dirname(checkout.directory));
  await renewGitDir(parked, origin);
  await git(withOwnIndex(parked), ['read-tree', '--reset', '-u', commit]);
  await removeUntracked(parked, kept);
  for (const { path } of existsSync(join(parked.directory, '.gitmodules')) ? await submodulesIn(parked, commit) : []) {
    await deleteFolders(join(parked.directory, path));
    await mkdir(join(parked.directory, path));
  }
  await writeFile(join(checkout.gitDir, 'gitdir'), `${checkout.directory}/.git\n`);
}
