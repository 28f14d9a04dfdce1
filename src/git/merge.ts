// Applies a candidate's change to a commit, without touching any checkout.

import type { Checkout } from './checkout.ts';
import { historyOf } from './checkout.ts';
import { gitLines } from './run.ts';
import type { Version } from './shared-work.ts';
import { appliedIn, contentsOf, newestBases, sharedWork } from './shared-work.ts';
import { threeWayMerge } from './three-way-merge.ts';

export type Applied = { tree: string; candidates: string[] } | { clashes: string[] };

/**
 * `histories` has the candidates of this worker, and of the workers whose work it began with. Any of that work which `head` lacks
 * is applied too.
 * `rewritten` are saidso's commits that a commit hook may have reformatted. The hook will run on the result too.
 */
export async function applyChange(
  repository: Checkout,
  head: string,
  candidate: string,
  histories: Version[][],
  rewritten: string[] = [],
): Promise<Applied> {
  const shared = await sharedWork(repository, head, candidate, histories);
  const { candidates, roots } = contentsOf(candidate, shared, histories);
  const sides = { bases: await newestBases(repository, [...shared.bases, ...roots], head), ours: head, theirs: candidate };
  const { tree, marked, unmarked } = await threeWayMerge(repository, sides);
  if (marked.length + unmarked.length === 0) return { tree, candidates };
  if (rewritten.length > 0 && unmarked.length === 0) {
    // If only commits that the candidate began with have touched the conflicting files, the conflict comes from the hook's
    // reformatting, and the candidate wins.
    const began = [...(await appliedIn(repository, head, candidate))].flatMap(([held, commit]) =>
      shared.added.has(held) ? commit : [],
    );
    const touching = await gitLines(historyOf(repository), [
      '--literal-pathspecs',
      'rev-list',
      head,
      `^${candidate}`,
      '--',
      ...marked,
    ]);
    if (touching.length > 0 && touching.every((commit) => began.includes(commit) && rewritten.includes(commit)))
      return { tree: (await threeWayMerge(repository, sides, { theirsWins: true })).tree, candidates };
  }
  return { clashes: [...marked, ...unmarked].sort() };
}
