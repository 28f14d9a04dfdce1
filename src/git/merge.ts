// Applies a candidate's change to a commit, where no checkout is touched.

import type { Checkout } from './checkout.ts';
import { historyOf } from './checkout.ts';
import { mergeApart } from './merge-apart.ts';
import { gitLines } from './run.ts';
import type { Version } from './shared-work.ts';
import { appliedIn, contentsOf, newestBases, sharedWork } from './shared-work.ts';

export type Applied = { tree: string; candidates: string[] } | { clashes: string[] };

/**
 * `histories` has the candidates of its worker, and of the workers whose work it began with. What `head` lacks of that work comes too.
 * `rewritten` are commits of saidso's that a hook may have reformatted, and that the hook will be run after again.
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
  const { tree, marked, unmarked } = await mergeApart(repository, sides);
  if (marked.length + unmarked.length === 0) return { tree, candidates };
  if (rewritten.length > 0 && unmarked.length === 0) {
    // If only the work that the candidate began with has touched those files, it clashes with nothing but the hook's rewriting of that.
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
      return { tree: (await mergeApart(repository, sides, { theirsWins: true })).tree, candidates };
  }
  return { clashes: [...marked, ...unmarked].sort() };
}
