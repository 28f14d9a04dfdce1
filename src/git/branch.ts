// Finds where a branch is, and what keeps it from moving.

import { existsSync } from 'node:fs';
import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Checkout } from './checkout.ts';
import { historyOf } from './checkout.ts';
import type { GitPlace } from './run.ts';
import { commitAt, git, tryGit } from './run.ts';

export interface Branch {
  tip: string;
  /** The top of the checkout that has this branch checked out, if any. */
  checkedOutIn: string | undefined;
}

const IN_PROGRESS = {
  'rebase-merge': 'a rebase',
  'rebase-apply': 'a rebase or a git am',
  MERGE_HEAD: 'another merge',
  CHERRY_PICK_HEAD: 'a cherry-pick',
  REVERT_HEAD: 'a revert',
  sequencer: 'a cherry-pick or a revert',
  BISECT_LOG: 'a bisection',
};

/** During a rebase or a bisection HEAD is detached, and these files name the branch that it will return to. */
const ORIGINAL_BRANCH_FILES = ['rebase-merge/head-name', 'rebase-apply/head-name', 'BISECT_START'];

export function branchNameOf(ref: string): string {
  return ref.replace(/^refs\/heads\//, '');
}

/** The checkout's current branch as a full ref, or "HEAD" if HEAD is detached. */
export async function currentRef(checkout: GitPlace): Promise<string> {
  return (await tryGit(checkout, ['symbolic-ref', '--quiet', 'HEAD'])).stdout.toString().trim() || 'HEAD';
}

/** Undefined if there is no such branch. The ref "HEAD" stands for this checkout's detached HEAD, while it stays detached. */
export async function readBranch(checkout: Checkout, ref: string): Promise<Branch | undefined> {
  if (ref === 'HEAD') {
    const tip = (await currentRef(checkout)) === ref && (await commitAt(checkout, ref));
    return tip ? { tip, checkedOutIn: checkout.directory } : undefined;
  }
  const listing = await git(historyOf(checkout), [
    'for-each-ref',
    '--format=%(refname)%00%(objectname)%00%(worktreepath)%00',
    ref,
  ]);
  const [name, tip = '', path = ''] = listing.split('\0');
  if (name !== ref) return undefined;
  // With --separate-git-dir, %(worktreepath) is the git directory and not the work tree, so this checkout is tested first.
  if ((await currentRef(checkout).catch(() => '')) === ref) return { tip, checkedOutIn: checkout.directory };
  return { tip, checkedOutIn: existsSync(join(path, '.git')) && path !== '' ? path : undefined };
}

/** The git operation in progress, in words. Aborting such an operation would undo a move of the checkout's branch. */
export async function operationIn(checkout: Checkout): Promise<string | undefined> {
  const isReftable = existsSync(join(checkout.commonDir, 'reftable'));
  for (const [name, operation] of Object.entries(IN_PROGRESS)) {
    // In a reftable repository, some of the *_HEAD names are refs and not files.
    if (existsSync(join(checkout.gitDir, name)) || (isReftable && name.endsWith('_HEAD') && (await commitAt(checkout, name))))
      return operation;
  }
  return (await git(checkout, ['ls-files', '--unmerged'])) === '' ? undefined : 'resolving a conflict';
}

/** Whether some checkout is rebasing or bisecting the branch. git does not list the branch as checked out meanwhile. */
export async function isBeingRewritten({ commonDir }: Checkout, ref: string): Promise<boolean> {
  const linked = (await readdir(join(commonDir, 'worktrees')).catch(() => [])).map((name) => join(commonDir, 'worktrees', name));
  for (const file of [commonDir, ...linked].flatMap((gitDir) => ORIGINAL_BRANCH_FILES.map((name) => join(gitDir, name))))
    if (existsSync(file) && branchNameOf((await readFile(file, 'utf8')).trim()) === branchNameOf(ref)) return true;
  return false;
}
