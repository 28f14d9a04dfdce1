// Merges the work of several tasks into one commit, with conflict markers where it clashes.

import { saidso, TEXT } from '../../protocol/commands.ts';
import { SaidsoError } from '../../protocol/errors.ts';
import type { Checkout } from './checkout.ts';
import { commitTree, newestAmong } from './commits.ts';
import { listSome } from './paths.ts';
import { isAncestor } from './run.ts';
import { sharedWork, type Version } from './shared-work.ts';
import { threeWayMerge } from './three-way-merge.ts';

export interface Work {
  name: string;
  commit: string;
  /** All candidates of the task's worker, oldest first. */
  versions: Version[];
}

export interface Combined {
  commit: string;
  hasMarkers: boolean;
}

function unmarkable(files: string[], names: string[], name: string): SaidsoError {
  return new SaidsoError(
    'conflict',
    `The work of ${name} clashes with that of ${listSome(names)} in ${listSome(files)}, where git cannot leave conflict markers.`,
    ['Send one of them back to undo its part, then retry this task. For example:', saidso('task retry', name, '--note', TEXT)],
    { paths: files, tasks: [...names, name] },
  );
}

/** `works` come oldest first. */
export async function combine(repository: Checkout, start: { name: string; commit: string }, works: Work[]): Promise<Combined> {
  const newest = new Set(await newestAmong(repository, [start.commit, ...works.map(({ commit }) => commit)]));
  const names = newest.has(start.commit) ? [start.name] : [];
  let { commit } = start;
  let hasMarkers = false;
  for (const work of works.filter((each) => each.commit !== start.commit && newest.delete(each.commit))) {
    if (await isAncestor(repository, commit, work.commit)) commit = work.commit;
    else {
      const ours = names.length > 0 ? names : [start.name];
      const { bases } = await sharedWork(
        repository,
        commit,
        work.commit,
        works.map(({ versions }) => versions),
      );
      const { tree, marked, unmarked } = await threeWayMerge(
        repository,
        { bases, ours: commit, theirs: work.commit },
        { names: [listSome(ours), work.name] },
      );
      if (unmarked.length > 0) throw unmarkable(unmarked, ours, work.name);
      hasMarkers ||= marked.length > 0;
      const message = `Merge the work of ${work.name}${marked.length > 0 ? ', with conflict markers' : ''}`;
      commit = await commitTree(repository, tree, [commit, work.commit], message);
    }
    names.push(work.name);
  }
  return { commit, hasMarkers };
}

/**
 * Rebases a task's own changes onto a later base. Where git cannot leave markers for a conflict, the new base wins, and `yielded`
 * lists the file.
 */
export async function rebaseOwnChanges(
  repository: Checkout,
  own: { name: string; base: string; tree: string },
  { commit: base, name }: { commit: string; name: string },
): Promise<{ commit: string; yielded: string[] }> {
  const sides = { bases: [own.base], ours: own.tree, theirs: base };
  const { tree, unmarked } = await threeWayMerge(repository, sides, { names: [own.name, name] });
  return { commit: await commitTree(repository, tree, [base], `The earlier work of ${own.name}`), yielded: unmarked };
}
