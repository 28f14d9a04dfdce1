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
  /** The top of the checkout that has it, if one does. */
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

/** These files name the branch that a checkout has left for a while, and will return to. */
const RETURNS = ['rebase-merge/head-name', 'rebase-apply/head-name', 'BISECT_START'];

export function branchNameOf(ref: string): string {
  return ref.replace(/^refs\/heads\//, '');
}

/** The ref that a checkout is on, or HEAD if it is on none. */
export async function currentRef(checkout: GitPlace): Promise<string> {
  return (await tryGit(checkout, ['symbolic-ref', '--quiet', 'HEAD'])).stdout.toString().trim() || 'HEAD';
}

/** Undefined if there is no such branch. The ref HEAD means this checkout, for as long as it is on no branch. */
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
  // With a git directory that is apart from its files, git names that directory.
  if ((await currentRef(checkout).catch(() => '')) === ref) return { tip, checkedOutIn: checkout.directory };
  return { tip, checkedOutIn: existsSync(join(path, '.git')) && path !== '' ? path : undefined };
}

/** What a checkout is in the middle of. Aborting that would undo a move of its branch. */
export async function operationIn(checkout: Checkout): Promise<string | undefined> {
  const isReftable = existsSync(join(checkout.commonDir, 'reftable'));
  for (const [name, operation] of Object.entries(IN_PROGRESS)) {
    // In a reftable repository some of these are refs, and no files.
    if (existsSync(join(checkout.gitDir, name)) || (isReftable && name.endsWith('_HEAD') && (await commitAt(checkout, name))))
      return operation;
  }
  return (await git(checkout, ['ls-files', '--unmerged'])) === '' ? undefined : 'resolving a conflict';
}

/** Whether some checkout is rebasing or bisecting the branch. git does not list the branch as checked out meanwhile. */
export async function isBeingRewritten({ commonDir }: Checkout, ref: string): Promise<boolean> {
  const linked = (await readdir(join(commonDir, 'worktrees')).catch(() => [])).map((name) => join(commonDir, 'worktrees', name));
  for (const file of [commonDir, ...linked].flatMap((gitDir) => RETURNS.map((name) => join(gitDir, name))))
    if (existsSync(file) && branchNameOf((await readFile(file, 'utf8')).trim()) === branchNameOf(ref)) return true;
  return false;
}
