// Merges the work of several tasks into one commit, with conflict markers where it clashes.

import { saidso, TEXT } from '../../protocol/commands.ts';
import { SaidsoError } from '../../protocol/errors.ts';
import type { Checkout } from './checkout.ts';
import { mergeApart } from './merge-apart.ts';
import { nameSome } from './paths.ts';
import { isAncestor } from './run.ts';
import { commitTree, newestAmong } from './snapshot.ts';
import { successorOf, type Version } from './succession.ts';

export interface Work extends Version {
  name: string;
  base: string;
  /** Its earlier snapshots, newest first. It replaces whichever of them comes in with the rest. */
  earlier: Version[];
}

export interface Combined {
  commit: string;
  hasMarkers: boolean;
}

function unmarkable(files: string[], names: string[], name: string): SaidsoError {
  return new SaidsoError(
    'conflict',
    `The work of ${name} clashes with that of ${nameSome(names)} in ${nameSome(files)}, where git cannot leave conflict markers.`,
    ['Send one of them back to undo its part, then retry this task. For example:', saidso('task retry', name, '--note', TEXT)],
    { paths: files, tasks: [...names, name] },
  );
}

/** `works` come oldest first. One that was sent back is thus merged after those that were built on its earlier attempt. */
export async function combine(repository: Checkout, start: { name: string; commit: string }, works: Work[]): Promise<Combined> {
  const newest = new Set(await newestAmong(repository, [start.commit, ...works.map(({ commit }) => commit)]));
  const names = newest.has(start.commit) ? [start.name] : [];
  let { commit } = start;
  let hasMarkers = false;
  for (const work of works.filter((each) => each.commit !== start.commit && newest.delete(each.commit))) {
    const message = `Merge the work of ${work.name}`;
    const earlier = work.earlier.map((version) => ({ ...version, isSameTask: true }));
    const { commit: next } = await successorOf(repository, work, earlier, message, commit);
    if (await isAncestor(repository, commit, next)) commit = next;
    else {
      const ours = names.length > 0 ? names : [start.name];
      const merged = await mergeApart(repository, commit, next, [nameSome(ours), work.name]);
      if ('clashes' in merged) throw unmarkable(merged.clashes, ours, work.name);
      hasMarkers ||= merged.hasMarkers;
      commit = await commitTree(
        repository,
        merged.tree,
        [commit, next],
        `${message}${merged.hasMarkers ? ', with conflict markers' : ''}`,
      );
    }
    names.push(work.name);
  }
  return { commit, hasMarkers };
}

/**
 * Moves a task's own changes from the base that it had onto a later one. Where the two clash and git cannot mark that, the base
 * wins: `yielded` names those files.
 */
export async function carryOver(
  repository: Checkout,
  own: { name: string; commit: string },
  base: string,
): Promise<{ commit: string; yielded: string[] }> {
  if (await isAncestor(repository, own.commit, base)) return { commit: base, yielded: [] };
  const merged = await mergeApart(repository, own.commit, base, [own.name, 'the tasks before it'], { yields: true });
  const { tree, yielded } = merged as Exclude<typeof merged, { clashes: string[] }>;
  return { commit: await commitTree(repository, tree, [own.commit, base], 'Merge the new work of the tasks before it'), yielded };
}
