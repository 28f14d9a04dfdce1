// A checkout of saidso's own, in which checks run. It is not registered in the user's repository, so deleting its folder removes it.
// Between two checks it is parked under another name. A worker that edits a path from a check's output then misses it.

import { existsSync, renameSync } from 'node:fs';
import { copyFile, link, mkdir, readdir, rename, rm, writeFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import type { Checkout } from './checkout.ts';
import { seeingAll } from './files.ts';
import { submodulesIn } from './nested.ts';
import { allEnded, git, withIndex, withSettings } from './run.ts';
import { deleteFolders, makeGitDir, shareKeys } from './scratch.ts';
import { makeThrowawayRepository } from './throwaway.ts';
import { IN_PARALLEL } from './worktree.ts';

/** Where a check finds the files. The name is that of the user's checkout, which some tools take for the project's. */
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
  return withIndex(withSettings(seeingAll(checkout), 'index.skipHash=true'), besideGitDir(checkout, 'index'));
}

/** Only the commits of submodules are kept of the old git directory, which saves fetching them again. */
async function renewGitDir(checkout: Checkout, origin: Checkout): Promise<void> {
  const { gitDir, directory } = checkout;
  const stale = (await readdir(gitDir).catch(() => [])).filter((name) => name !== 'modules').map((name) => join(gitDir, name));
  for (const path of [...stale, join(directory, '.git')]) await rm(path, { recursive: true, force: true });
  await makeGitDir(origin, gitDir);
  await shareKeys(origin, gitDir);
  await writeFile(join(gitDir, 'gitdir'), `${directory}/.git\n`);
  await writeFile(join(directory, '.git'), `gitdir: ${gitDir}\n`);
}

/** Gives it the files of a commit. `parkedAt` is the commit that it was parked with. Without that it is made from nothing. */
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

/** Points an open checkout at a repository that a confined command may change. Resolves to its path. */
export async function giveOwnRepository(checkout: Checkout, commit: string): Promise<string> {
  const own = besideGitDir(checkout, 'own.git');
  await copyFile(await makeThrowawayRepository(checkout, own, commit), join(checkout.directory, '.git'));
  return own;
}

/** Removes every untracked file, but for those that `kept` matches, in gitignore syntax. */
export async function removeUntracked(checkout: Checkout, kept: string[]): Promise<void> {
  await git(withOwnIndex(checkout), ['clean', '-ffdxq', ...kept.map((pattern) => `--exclude=${pattern}`)]);
}

/** Undoes whatever a check did, but for its files that `kept` matches. */
export async function parkCheckout(checkout: Checkout, origin: Checkout, commit: string, kept: string[]): Promise<void> {
  const parked = parkedFilesOf(checkout);
  await rename(checkout.directory, parked.directory);
  // A check may have written beside its files, where tools look for node_modules and configuration too.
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
