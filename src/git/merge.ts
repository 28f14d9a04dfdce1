// Applies a candidate's change to a commit, where no checkout is touched.

import type { Checkout } from './checkout.ts';
import { newestAmong } from './commits.ts';
import { mergeApart } from './merge-apart.ts';
import type { Version } from './shared-work.ts';
import { contentsOf, sharedWork } from './shared-work.ts';

export type Applied = { tree: string; candidates: string[] } | { clashes: string[] };

/** `histories` has the candidates of its worker, and of the workers whose work it began with. What `head` lacks of that work comes too. */
export async function applyChange(
  repository: Checkout,
  head: string,
  candidate: string,
  histories: Version[][],
): Promise<Applied> {
  const shared = await sharedWork(repository, head, candidate, histories);
  const { candidates, roots } = contentsOf(candidate, shared, histories);
  const bases = await newestAmong(repository, [...shared.bases, ...roots]);
  const { tree, marked, unmarked } = await mergeApart(repository, { bases, ours: head, theirs: candidate });
  return marked.length + unmarked.length > 0 ? { clashes: [...marked, ...unmarked].sort() } : { tree, candidates };
}
