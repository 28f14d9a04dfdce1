// Makes worktrees, and saves what is in one before it goes.

import { existsSync } from 'node:fs';
import { readdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import type { Checkout } from './checkout.ts';
import { historyOf } from './checkout.ts';
import { fieldsOf, onDisk, shownPath } from './paths.ts';
import { keepCommit } from './refs.ts';
import type { GitPlace } from './run.ts';
import { commitAt, git, gitBytes, isAncestor, tryGit } from './run.ts';
import type { Lineage } from './snapshot.ts';
import { commitTree, newestAmong, stagedTree, takeSnapshot } from './snapshot.ts';
/** The two commits from which a worktree can be made again. */
export interface Kept {
  head: string;
  files: string;
}

/** A folder is about to be deleted on the strength of these writes. The first setting is for git before 2.36. */
const DURABLE = ['core.fsyncObjectFiles=true', 'core.fsync=all'];

/** Registers an empty worktree at a commit. If the branch has moved on or is checked out elsewhere, its HEAD is detached. */
export async function addWorktree(repository: GitPlace, path: string, branch: string, head: string): Promise<void> {
  const add = ['worktree', 'add', '--quiet', '--no-checkout'];
  const tip = await commitAt(repository, `refs/heads/${branch}`);
  // Tracking would write to the configuration, whose lock makes launches at the same moment fail.
  if (tip === undefined) await git(repository, [...add, '--no-track', '-b', branch, path, head]);
  else if (tip !== head || (await tryGit(repository, [...add, path, branch])).status !== 0)
    await git(repository, [...add, '--detach', path, head]);
}

/** What was uncommitted is so again. */
export async function fillWorktree(worktree: Checkout, { head, files }: Kept): Promise<void> {
  await git(worktree, ['read-tree', '--reset', '-u', files]);
  if (files !== head) await git(worktree, ['read-tree', '--reset', head]);
}

/** `git worktree remove` would believe the folder's `.git`, and look into its submodules. */
export async function deleteWorktree({ directory, gitDir }: Checkout): Promise<void> {
  for (const folder of [directory, gitDir]) await rm(folder, { recursive: true, force: true, maxRetries: 3 });
}

async function filledSubmodules(worktree: Checkout, tree: string): Promise<string[]> {
  const entries = fieldsOf(await gitBytes(worktree, ['ls-tree', '-r', '-d', '-z', tree]));
  const paths = entries.filter((entry) => entry.startsWith('160000')).map((entry) => entry.slice(entry.indexOf('\t') + 1));
  const filled: string[] = [];
  for (const path of paths)
    if ((await readdir(onDisk(worktree.directory, path)).catch(() => [])).length > 0) filled.push(shownPath(path));
  // The commits of a submodule are in there, also after its files have gone.
  return filled.length === 0 && existsSync(join(worktree.gitDir, 'modules')) ? [join(worktree.gitDir, 'modules')] : filled;
}

/** The worktree's own reflog goes with it, and may be all that knows of a commit. */
async function visitedBy(place: GitPlace): Promise<string[]> {
  return (await tryGit(place, ['rev-list', '--walk-reflogs', 'HEAD', '--'])).stdout.toString().match(/\w+/g) ?? [];
}

async function onlyStaged(worktree: Checkout, head: string, storedTree: string): Promise<string[]> {
  const staged = await stagedTree(worktree);
  return staged && staged !== storedTree ? [await commitTree(worktree, staged, [head], 'What was staged')] : [];
}

async function keepAll(place: GitPlace, worktreePath: string, files: string, others: string[]): Promise<void> {
  for (const commit of new Set([files, ...(await newestAmong(place, [files, ...others]))]))
    await keepCommit(place, worktreePath, commit);
}

/** Makes all of a worktree's files and commits reachable from refs. Also names the repositories in it, whose work no ref can hold. */
export async function keepWorktree(given: Checkout, lineage: Lineage, message: string): Promise<Kept & { nested: string[] }> {
  const worktree = { ...given, settings: DURABLE };
  const { head, tree, commit, nested } = await takeSnapshot(worktree, lineage, message);
  await keepAll(worktree, worktree.directory, commit, [
    ...(await visitedBy(worktree)),
    ...(await onlyStaged(worktree, head, tree)),
  ]);
  return { head, files: commit, nested: [...nested, ...(await filledSubmodules(worktree, tree))] };
}

/** For a worktree whose folder somebody has deleted. What is left is its commits, and its last snapshot. */
export async function keepRemains(worktree: Checkout, branch: string, base: string, snapshot: string | undefined): Promise<Kept> {
  const history = { ...historyOf(worktree), settings: DURABLE };
  const own = { ...history, gitDir: worktree.gitDir };
  const head = (await commitAt(own, 'HEAD')) ?? (await commitAt(history, `refs/heads/${branch}`)) ?? base;
  const files = snapshot && (await isAncestor(history, head, snapshot)) ? snapshot : head;
  await keepAll(history, worktree.directory, files, await visitedBy(own));
  return { head, files };
}
