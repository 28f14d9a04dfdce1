// Makes and deletes worktrees.

import { existsSync } from 'node:fs';
import type { Checkout } from './checkout.ts';
import { updateIndex } from './files.ts';
import { fieldsOf, onDisk } from './paths.ts';
import { commitAt, type GitPlace, git, gitBytes, tryGit, withSettings } from './run.ts';
import { deleteFolders } from './scratch.ts';

/** The two commits from which a worktree can be made again: its HEAD, and a commit of its files. */
export interface Kept {
  head: string;
  files: string;
}

/** From git 2.32, this writes files with one process for each processor. */
export const IN_PARALLEL = 'checkout.workers=0';

const ADD = ['worktree', 'add', '--quiet', '--no-checkout'];

/** The reflog tells the worker's commits from the user's, so it is kept whatever the user's settings say. */
function withReflog(repository: GitPlace): GitPlace {
  return withSettings(repository, 'core.logAllRefUpdates=true');
}

/** Puts a worktree on its own branch at this commit, with a reflog that begins there. Its files stay as they are. */
export async function restartHistory(worktree: Checkout, branch: string, commit: string): Promise<void> {
  await git(worktree, ['update-ref', `refs/heads/${branch}`, commit]);
  await git(worktree, ['symbolic-ref', 'HEAD', `refs/heads/${branch}`]);
  await git(worktree, ['reflog', 'expire', '--expire=all', 'HEAD']);
}

/** Registers an empty worktree on a new branch. */
export async function addWorktree(repository: GitPlace, path: string, branch: string, head: string): Promise<void> {
  // Tracking would write to the configuration, whose lock makes launches at the same moment fail.
  await git(withReflog(repository), [...ADD, '--no-track', '-b', branch, path, head]);
}

/** Registers a removed worktree again. If somebody has moved its branch or checked it out, its HEAD is detached. */
export async function addWorktreeAgain(repository: GitPlace, path: string, branch: string, { head, files }: Kept): Promise<void> {
  const tip = await commitAt(repository, `refs/heads/${branch}`);
  const isAsLeft = (tip === undefined || tip === files || tip === head) && (await moveBranch(repository, branch, head));
  if (!isAsLeft || (await tryGit(withReflog(repository), [...ADD, path, branch])).status !== 0)
    await addDetached(repository, path, head);
}

export async function addDetached(repository: GitPlace, path: string, head: string): Promise<void> {
  await git(withReflog(repository), [...ADD, '--detach', path, head]);
}

/** Resolves to false if git refuses, as it does for a branch that is checked out. */
export async function moveBranch(repository: GitPlace, branch: string, commit: string): Promise<boolean> {
  return (await tryGit(repository, ['branch', '--force', '--no-track', branch, commit])).status === 0;
}

/**
 * Writes the kept files, and leaves uncommitted what was uncommitted.
 * An ignored file that had been added by force is added again, or no snapshot would have it.
 */
export async function fillWorktree(worktree: Checkout, { head, files }: Kept): Promise<void> {
  await git(withSettings(worktree, IN_PARALLEL), ['read-tree', '--reset', '-u', files]);
  if (files === head) return;
  const forced = fieldsOf(await gitBytes(worktree, ['ls-files', '-z', '--cached', '--ignored', '--exclude-standard']));
  await git(worktree, ['read-tree', '--reset', head]);
  await updateIndex(
    worktree,
    ['--add', '--replace'],
    forced.filter((path) => existsSync(onDisk(worktree.directory, path))),
  );
}

/** Switches the files of a running worker's worktree from `tree` to `commit`. Ignored files and the set-up's output stay. */
export async function moveInPlace(worktree: Checkout, tree: string, commit: string): Promise<void> {
  await git(worktree, ['read-tree', '--reset', tree]);
  await tryGit(worktree, ['update-index', '-q', '--refresh']);
  // `-m` keeps a set-up's edits to tracked files, but fails if one of those files has to change. `--reset` is the fallback.
  if ((await tryGit(worktree, ['read-tree', '-m', '-u', tree, commit])).status !== 0)
    await git(worktree, ['read-tree', '--reset', '-u', commit]);
  for (const command of ['merge', 'cherry-pick', 'rebase']) await tryGit(worktree, [command, '--quit']);
}

/** Deletes the folders directly. `git worktree remove` would trust the worktree's `.git`, and look into its submodules. */
export function deleteWorktree({ directory, gitDir }: Checkout): Promise<void> {
  return deleteFolders(directory, gitDir);
}
