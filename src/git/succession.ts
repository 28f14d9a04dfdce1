// A worker's snapshots do not descend from one another, since any of them may never be merged. If an earlier one has been merged,
// the later one gets a commit with both as parents, so that merging it replaces the earlier work.

import { changedFiles } from './differences.ts';
import { type GitPlace, isAncestor } from './run.ts';
import { commitTree, treeOf } from './snapshot.ts';

export interface Version {
  commit: string;
  /** The worktree's HEAD at the time. */
  head: string;
}

export interface Succession {
  /** What to merge. */
  commit: string;
  /** The files in which it undoes merged work, and which it does not list as changed. */
  undone: string[];
  /** The worker has rewritten its commits since, so what is undone may be anybody's. */
  isRewritten: boolean;
}

/**
 * The work replaces the newest merged snapshot in `earlier`, which is newest first. Another task's snapshot is skipped if the
 * work does not descend from its HEAD.
 */
export async function successorOf(
  checkout: GitPlace,
  work: Version & { base: string },
  earlier: (Version & { isSameTask: boolean })[],
  message: string,
  into = 'HEAD',
): Promise<Succession> {
  const alone = { commit: work.commit, undone: [], isRewritten: false };
  if (earlier.length === 0 || (await isAncestor(checkout, work.commit, into))) return alone;
  for (const { commit, head, isSameTask } of earlier) {
    if (!(await isAncestor(checkout, commit, into))) continue;
    if (await isAncestor(checkout, commit, work.commit)) break;
    const isRewritten = !(await isAncestor(checkout, head, work.head));
    if (isRewritten && !isSameTask) continue;
    const pathsOf = async (of: string): Promise<string[]> =>
      (await changedFiles(checkout, work.base, of)).map(({ path }) => path);
    const listed = new Set(await pathsOf(work.commit));
    return {
      commit: await commitTree(checkout, await treeOf(checkout, work.commit), [commit, work.commit], message),
      undone: (await pathsOf(commit)).filter((path) => !listed.has(path)),
      isRewritten,
    };
  }
  return alone;
}
