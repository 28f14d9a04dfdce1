// Makes worktrees, and saves what is in one before it goes.

import { existsSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { type Checkout, historyOf } from './checkout.ts';
import { stagedTree, updateIndex } from './files.ts';
import { fieldsOf, onDisk } from './paths.ts';
import { keepCommit, keptAlready } from './refs.ts';
import { commitAt, type GitPlace, git, gitBytes, isAncestor, tryGit } from './run.ts';
import { commitTree, filledSubmodules, newestAmong, takeSnapshot, treeOf } from './snapshot.ts';

/** The two commits from which a worktree can be made again. */
export interface Kept {
  head: string;
  files: string;
}

export interface Saved extends Kept {
  /** For the commits that `files` does not reach. */
  otherRefs: string[];
}

/** The repositories in a worktree, whose work no ref can hold. */
export interface Unsaved {
  nested: string[];
}

/** Makes git sync its writes, because the worktree is deleted next. The first setting is for git before 2.36. */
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

/**
 * Writes the kept files, and leaves uncommitted what was uncommitted.
 * An ignored file that had been added by force is added again, or no snapshot would have it.
 */
export async function fillWorktree(worktree: Checkout, { head, files }: Kept): Promise<void> {
  await git(worktree, ['read-tree', '--reset', '-u', files]);
  if (files === head) return;
  const forced = fieldsOf(await gitBytes(worktree, ['ls-files', '-z', '--cached', '--ignored', '--exclude-standard']));
  await git(worktree, ['read-tree', '--reset', head]);
  await updateIndex(
    worktree,
    ['--add', '--replace'],
    forced.filter((path) => existsSync(onDisk(worktree.directory, path))),
  );
}

/** Deletes the folders directly. `git worktree remove` would trust the worktree's `.git`, and look into its submodules. */
export async function deleteWorktree({ directory, gitDir }: Checkout): Promise<void> {
  for (const folder of [directory, gitDir]) await rm(folder, { recursive: true, force: true, maxRetries: 3 });
}

/** The folder that holds the commits of submodules, if there is one. It remains after their files have gone. */
function submoduleStore({ gitDir }: Checkout): string[] {
  return [join(gitDir, 'modules')].filter((folder) => existsSync(folder));
}

/** The commits in the worktree's reflog, which is deleted with it and may be the only reference to them. */
async function visitedBy(place: GitPlace): Promise<string[]> {
  return (await tryGit(place, ['rev-list', '--walk-reflogs', 'HEAD', '--'])).stdout.toString().match(/\w+/g) ?? [];
}

async function onlyStaged(place: Checkout, head: string, storedTree: string): Promise<string[]> {
  const staged = await stagedTree(place);
  const isKnown = !staged || staged === storedTree || staged === (await treeOf(place, head));
  return isKnown ? [] : [await commitTree(place, staged, [head], 'What was staged')];
}

async function keepAll(place: GitPlace, worktreePath: string, kept: Kept, others: string[]): Promise<Saved> {
  await keepCommit(place, worktreePath, kept.files);
  const otherRefs: string[] = [];
  for (const commit of await newestAmong(place, [kept.files, ...others]))
    if (commit !== kept.files) otherRefs.push(await keepCommit(place, worktreePath, commit));
  return { ...kept, otherRefs };
}

/** Makes all of a worktree's files and commits reachable from refs. */
export async function keepWorktree(given: Checkout, base: string, message: string): Promise<Saved | Unsaved> {
  const worktree = { ...given, settings: DURABLE };
  const { head, tree, commit, nested: seen } = await takeSnapshot(worktree, { base }, message);
  const filled = [...new Set([...seen, ...(await filledSubmodules(worktree, tree))])];
  const nested = filled.length > 0 ? filled : submoduleStore(worktree);
  if (nested.length > 0) return { nested };
  const others = [...(await visitedBy(worktree)), ...(await onlyStaged(worktree, head, tree))];
  // A second commit of work that has been merged would never count as merged.
  const files = (await keptAlready(worktree, worktree.directory, head, tree)) ?? commit;
  return keepAll(worktree, worktree.directory, { head, files }, others);
}

/** For a worktree whose folder somebody has deleted or moved. What is left is its commits, its index and its last snapshot. */
export async function keepRemains(
  worktree: Checkout,
  branch: string,
  base: string,
  snapshot: string | undefined,
): Promise<Saved | Unsaved> {
  const nested = submoduleStore(worktree);
  if (nested.length > 0) return { nested };
  const history = { ...worktree, ...historyOf(worktree), settings: DURABLE };
  const own = { ...history, gitDir: worktree.gitDir };
  const head = (await commitAt(own, 'HEAD')) ?? (await commitAt(history, `refs/heads/${branch}`)) ?? base;
  const files = snapshot && (await isAncestor(history, head, snapshot)) ? snapshot : head;
  const staged = existsSync(join(own.gitDir, 'index')) ? await onlyStaged(own, head, await treeOf(history, files)) : [];
  return keepAll(history, worktree.directory, { head, files }, [...(await visitedBy(own)), ...staged]);
}
