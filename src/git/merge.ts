// Applies a candidate's change to a checkout, as one commit. That is made apart, and the checkout only moves forward to it, so a
// clash leaves no trace.

import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { SaidsoError } from '../../protocol/errors.ts';
import type { Checkout } from './checkout.ts';
import { commitTree, newestAmong, treeOf } from './commits.ts';
import { mergeApart } from './merge-apart.ts';
import { fieldsOf, shownPath } from './paths.ts';
import { commitAt, gitBytes, gitFailure, tryGit, withIndex } from './run.ts';
import { inScratch } from './scratch.ts';
import { contentsOf, sharedWork, trailersFor, type Version } from './shared-work.ts';

export type Merged =
  { commit: string; alreadyMerged: boolean; candidates: string[] } | { clashes: string[]; with: 'commits' | 'edits' };

const IN_PROGRESS = {
  'rebase-merge': 'a rebase',
  'rebase-apply': 'a rebase or a git am',
  MERGE_HEAD: 'another merge',
  CHERRY_PICK_HEAD: 'a cherry-pick',
  REVERT_HEAD: 'a revert',
  sequencer: 'a cherry-pick or a revert',
  BISECT_LOG: 'a bisection',
};

/** git stops half-way at a file that a filter cannot write, as LFS cannot without its object. So each is first written apart. */
async function rehearse(checkout: Checkout, head: string, target: string): Promise<void> {
  // Only git knows which files a sparse checkout will want.
  if ((await tryGit(checkout, ['config', '--bool', 'core.sparseCheckout'])).stdout.includes('true')) return;
  const input = await gitBytes(checkout, ['diff-tree', '-r', '-z', '--name-only', '--diff-filter=d', head, target]);
  const { status, stderr } = await inScratch(checkout, target, ({ gitDir, directory }) =>
    tryGit(withIndex(checkout, join(gitDir, 'index')), ['checkout-index', `--prefix=${directory}/`, '-z', '--stdin'], { input }),
  );
  if (status !== 0) throw gitFailure('merge', stderr, 'Nothing was changed. Fix what git names, and merge again.');
}

/** Refuses while a rebase, a merge or the like is in progress, because aborting that would undo this merge too. */
async function requireAtRest(checkout: Checkout): Promise<void> {
  for (const [name, operation] of Object.entries(IN_PROGRESS)) {
    // In a reftable repository some of these are refs, and no files.
    if (existsSync(join(checkout.gitDir, name)) || (name.endsWith('_HEAD') && (await commitAt(checkout, name))))
      throw busyWith(operation);
  }
}

function busyWith(operation: string): SaidsoError {
  return new SaidsoError(
    'conflict',
    `This checkout is in the middle of ${operation}. Nothing was changed.`,
    'Finish that, or abort it: git status',
  );
}

/** The files that the person has deleted and the merge changes. git would silently bring them back. */
async function deletedByHand(checkout: Checkout, head: string, target: string): Promise<string[]> {
  const missing = new Set(
    fieldsOf(await gitBytes(checkout, ['diff-files', '-z', '--name-only', '--diff-filter=D', '--ignore-submodules'])),
  );
  const edited = fieldsOf(await gitBytes(checkout, ['diff-tree', '-r', '-z', '--name-only', '--diff-filter=MT', head, target]));
  return edited.filter((path) => missing.has(path)).map(shownPath);
}

/** `histories` has the candidates of its worker, and of the workers whose work it began with. That work comes with it. */
export async function mergeInto(checkout: Checkout, candidate: string, histories: Version[][], message: string): Promise<Merged> {
  await requireAtRest(checkout);
  const head = await commitAt(checkout, 'HEAD');
  if (!head)
    throw new SaidsoError('conflict', 'This branch has no commit to merge into. Nothing was changed.', 'git switch BRANCH');
  const shared = await sharedWork(checkout, head, candidate, histories);
  const { candidates, roots } = contentsOf(candidate, shared, histories);
  const bases = await newestAmong(checkout, [...shared.bases, ...roots]);
  const { tree, marked, unmarked } = await mergeApart(checkout, { bases, ours: head, theirs: candidate });
  if (marked.length + unmarked.length > 0) return { clashes: [...marked, ...unmarked].sort(), with: 'commits' };
  if (tree === (await treeOf(checkout, head))) return { commit: head, alreadyMerged: true, candidates };
  const target = await commitTree(checkout, tree, [head], `${message}\n\n${trailersFor(candidates)}`);
  const deleted = await deletedByHand(checkout, head, target);
  if (deleted.length > 0) return { clashes: deleted, with: 'edits' };
  await rehearse(checkout, head, target);
  const flags = [
    '--ff-only',
    '--quiet',
    '--no-stat',
    '--no-squash',
    '--no-autostash',
    '--no-overwrite-ignore',
    '--no-verify-signatures',
    '--strategy=recursive',
  ];
  const { status, stderr } = await tryGit(checkout, ['merge', ...flags, target]);
  if (status === 0) return { commit: target, alreadyMerged: false, candidates };
  const clashes = [...stderr.matchAll(/^\t(.+)/gm)].map(([, path = '']) => path);
  if (clashes.length > 0) return { clashes, with: 'edits' };
  if (/unmerged files/.test(stderr)) throw busyWith('resolving a conflict');
  throw gitFailure(
    'merge',
    stderr,
    'If it could not write a file, it may have written others. Look at git status before you try again.',
  );
}
