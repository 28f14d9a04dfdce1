// Finds a worker's change: what it did to the files, whatever it did to git's history.
// A file is unchanged if it is as the base and the set-up made it, or as a commit that the worker moved to has it.

import { type Checkout, historyOf } from './checkout.ts';
import { commitTree, newestAmong } from './commits.ts';
import { changedFiles, differences } from './differences.ts';
import { mergeApart } from './merge-apart.ts';
import { type RawPath, shownPath } from './paths.ts';
import type { Prepared } from './prepared.ts';
import { commitAt, isAncestor } from './run.ts';
import { type Entry, editTree } from './scratch.ts';
import { sharedWork, type Version } from './shared-work.ts';
import { type Footing, footingOf, type Trail, type UserHistory } from './trail.ts';

export interface Lineage extends UserHistory {
  base: string;
  /** The worker's newest candidate that has been merged. */
  merged?: Pick<Version, 'commit' | 'head'> | undefined;
}

/** The commit that a change goes on top of, and the commits whose files the worker may have begun from. */
export interface Ground {
  base: string;
  /** The likeliest comes first. */
  sources: string[];
}

/** One commit with the files of all. Where they clash the later one wins, and the user's come last. */
async function united(repository: Checkout, commits: string[]): Promise<string> {
  const [first = '', ...rest] = await newestAmong(repository, commits);
  let union = first;
  for (const commit of rest) {
    const { bases } = await sharedWork(repository, union, commit, []);
    const { tree } = await mergeApart(repository, { bases, ours: union, theirs: commit }, { theirsWins: true });
    union = await commitTree(repository, tree, [union, commit], 'What the work began from');
  }
  return union;
}

/** A candidate that has been merged takes the place of the base, so that the next one holds only what is new. */
async function pastMerged(
  { origin, base, merged }: Lineage,
  trail: Trail,
  footing: Footing,
): Promise<Footing & { start: string }> {
  const history = historyOf(origin);
  if (!merged || !(await isAncestor(history, base, merged.commit))) return { ...footing, start: base };
  const since = trail.slice(trail.findLastIndex(({ commit }) => commit === merged.head) + 1);
  const mayHaveLeft = since.some(({ kind }) => kind === 'switched' || kind === 'reset');
  const isStillThere = !mayHaveLeft || (await isAncestor(history, merged.head, trail.at(-1)?.commit ?? base));
  return isStillThere
    ? { ...footing, start: merged.commit, commits: [merged.commit, ...footing.commits] }
    : { ...footing, start: merged.commit, doubts: [merged.commit, ...footing.doubts] };
}

/** Whether the worker has moved on to this commit of the user's, and not back or aside. */
async function isNewer({ origin, base }: Lineage, commit: string): Promise<boolean> {
  const history = historyOf(origin);
  if (commit === base || (await isAncestor(history, base, commit))) return true;
  const head = await commitAt({ ...history, gitDir: origin.gitDir }, 'HEAD');
  return head !== undefined && isAncestor(history, commit, head);
}

export async function groundOf(lineage: Lineage, trail: Trail, merging: string[] = []): Promise<Ground> {
  const history = historyOf(lineage.origin);
  const { start, commits, doubts } = await pastMerged(lineage, trail, await footingOf(lineage, lineage.base, trail, merging));
  const footing = await newestAmong(history, commits);
  const newer: string[] = [];
  for (const commit of footing) if (await isNewer(lineage, commit)) newer.push(commit);
  const wanted = await newestAmong(history, [start, ...newer]);
  const base = await united(history, wanted);
  const isSame = wanted.toSorted().join() === footing.toSorted().join();
  const own = isSame ? base : await united(history, footing);
  return { base, sources: [...new Set([own, ...doubts, ...(doubts.length > 0 ? [base] : [])])] };
}

/** The same files, but those that the worker found there are as in `base`. */
export async function withoutPrepared(repository: Checkout, prepared: Prepared, base: string, tree: string): Promise<string> {
  const undone: [RawPath, Entry][] = [];
  for (const difference of await differences(historyOf(repository), base, tree))
    if (await prepared.explains(difference)) undone.push([difference.path, difference.before]);
  return editTree(repository, tree, undone);
}

/** The files as the worker found them. Each is taken from the source that the worker's version is nearest to. */
async function asFound(repository: Checkout, { base, sources }: Ground, tree: string): Promise<[RawPath, Entry][]> {
  const versions = await Promise.all(
    sources.map(async (commit) => {
      const [apart, edits] = await Promise.all([differences(repository, base, commit), changedFiles(repository, commit, tree)]);
      return {
        entries: new Map(apart.map(({ path, after }) => [path, after])),
        distances: new Map(edits.map(({ path, added, removed }) => [path, 1 + (added ?? 0) + (removed ?? 0)])),
      };
    }),
  );
  type Source = (typeof versions)[number];
  const explainsMore = (one: Source, other: Source): boolean =>
    [...other.distances.keys()].some((path) => !one.distances.has(path));
  // If files have plainly followed HEAD and none has stayed behind, the commits that HEAD left are ruled out.
  const likeliest = versions[0] as Source;
  const possible = versions.filter((each) => explainsMore(each, likeliest) || !explainsMore(likeliest, each));
  return [...new Set(possible.flatMap(({ entries }) => [...entries.keys()]))].flatMap((path) => {
    const distance = ({ distances }: Source): number => distances.get(shownPath(path)) ?? 0;
    const entry = possible.reduce((best, each) => (distance(each) < distance(best) ? each : best)).entries.get(path);
    return entry === undefined ? [] : [[path, entry]];
  });
}

/** Puts the worker's edits on top of the ground's base. `clashes` are the files where that takes a decision. */
export async function editsOnBase(
  checkout: Checkout,
  ground: Ground,
  tree: string,
): Promise<{ tree: string; clashes: string[] }> {
  const [{ base, sources }, repository] = [ground, historyOf(checkout)];
  const found = sources.every((commit) => commit === base) ? [] : await asFound(repository, ground, tree);
  if (found.length === 0) return { tree, clashes: [] };
  // A worker whose HEAD is on the base has had its chance to resolve any clash, so its lines stand.
  const theirsWins = sources[0] === base;
  const sides = { bases: [await editTree(repository, base, found)], ours: base, theirs: tree };
  const merged = await mergeApart(checkout, sides, { theirsWins, names: ['its base', 'the worker'] });
  return { tree: merged.tree, clashes: theirsWins ? [] : [...merged.marked, ...merged.unmarked] };
}
