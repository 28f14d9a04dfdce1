// Finds a worker's change: what the worker did to the files, whatever it did to git's history. A file is unchanged if it matches
// the base as the set-up left it, or a user's commit that the worker moved to.
// If the worker moved to a newer commit of the user's, the change goes on top of that commit. If the worker moved to an older
// commit or to another branch, only its own edits are carried onto the base.

import { type Checkout, historyOf } from './checkout.ts';
import { commitTree, newestAmong } from './commits.ts';
import { DIFF, type Difference, differences } from './differences.ts';
import type { RawPath } from './paths.ts';
import type { Prepared } from './prepared.ts';
import { commitAt, git, gitBytes, isAncestor } from './run.ts';
import { type Entry, editTree } from './scratch.ts';
import { sharedWork, type Version } from './shared-work.ts';
import { threeWayMerge } from './three-way-merge.ts';
import { type AmbiguousMove, isSameSet, type Trail, type Upstream, type UserHistory, upstreamOf } from './trail.ts';

/** What is known about where a worktree's history began. */
export interface Lineage extends UserHistory {
  base: string;
  /** The tips of the branches that were ahead of the base when the worker began. */
  ahead?: string[];
  /** The worker's newest candidate that has been merged. */
  merged?: Pick<Version, 'commit' | 'head'> | undefined;
}

/** The commit that a change goes on top of, and the commits or trees whose files the worker may have begun from. */
export interface ChangeBase {
  base: string;
  /** Most likely first. */
  sources: string[];
  /** The worker's HEAD includes commits of another branch. The change leaves out what those commits did. */
  isAside: boolean;
}

/** Merges the commits into one. In a conflict the later commit wins, and callers list the user's commits last. */
async function mergeAll(repository: Checkout, commits: string[]): Promise<string> {
  const [first = '', ...rest] = await newestAmong(repository, commits);
  let union = first;
  for (const commit of rest) {
    const { bases } = await sharedWork(repository, union, commit, []);
    const { tree } = await threeWayMerge(repository, { bases, ours: union, theirs: commit }, { theirsWins: true });
    union = await commitTree(repository, tree, [union, commit], 'What the work began from');
  }
  return union;
}

/** Replaces the base with the worker's merged candidate, if there is one, so that the next candidate holds only new edits. */
async function advancePastMerged(
  { origin, base, merged }: Lineage,
  trail: Trail,
  upstream: Upstream,
): Promise<Upstream & { start: string }> {
  const history = historyOf(origin);
  if (!merged || !(await isAncestor(history, base, merged.commit))) return { ...upstream, start: base };
  const since = trail.slice(trail.findLastIndex(({ commit }) => commit === merged.head) + 1);
  const mayHaveLeft = since.some(({ kind }) => kind === 'switched' || kind === 'reset');
  const isStillThere = !mayHaveLeft || (await isAncestor(history, merged.head, trail.at(-1)?.commit ?? base));
  return isStillThere
    ? { ...upstream, start: merged.commit, commits: [merged.commit, ...upstream.commits] }
    : {
        ...upstream,
        start: merged.commit,
        ambiguousMoves: [{ left: [merged.commit], reached: upstream.commits }, ...upstream.ambiguousMoves],
      };
}

/** Whether this commit of the user's is a step forward from the base, as opposed to an older commit or another branch. */
async function isNewer({ origin, base, ahead = [] }: Lineage, commit: string): Promise<boolean> {
  if (commit === base) return true;
  const history = historyOf(origin);
  const head = await commitAt({ ...history, gitDir: origin.gitDir }, 'HEAD');
  if (head !== undefined && (await isAncestor(history, commit, head))) return true;
  // The user may have switched branches since, so any descendant of the base counts if it was made after the worker began.
  const input = [commit, ...ahead.map((tip) => `^${tip}`), ''].join('\n');
  const hasComeSince = (await git(history, ['rev-list', '-1', '--ignore-missing', '--stdin'], { input })) !== '';
  return hasComeSince && isAncestor(history, base, commit);
}

/**
 * The trees that the worktree would hold if its files had not followed HEAD at one ambiguous move, or at that move and all later
 * ones. A rebase, a merge or a stash carries such stale files onto newer commits, so these trees may match no commit.
 */
async function staleSources(repository: Checkout, own: string, ambiguousMoves: AmbiguousMove[]): Promise<string[]> {
  const carried = async (left: string, reached: string, ours: string): Promise<string> =>
    ours === reached
      ? left
      : (await threeWayMerge(repository, { bases: [reached], ours, theirs: left }, { theirsWins: true })).tree;
  const sources: string[] = [];
  let later = { left: '', reached: own, onto: own, files: own };
  for (const move of ambiguousMoves.toReversed()) {
    const [left, reached] = [await mergeAll(repository, move.left), await mergeAll(repository, move.reached)];
    if (!move.isCopy || !reached) sources.push(left);
    if (!reached) continue;
    // Consecutive moves count as one.
    const step = reached === later.left ? later : { reached, onto: later.files };
    later = { ...step, left, files: await carried(left, step.reached, step.onto) };
    const isAlone = step.reached === reached && step.onto === own;
    sources.push(later.files, isAlone ? later.files : await carried(left, reached, own));
  }
  return sources;
}

/**
 * The commits that a reset moved back from, as in a squash. The worker may have edited files that exist only in those commits.
 */
async function commitsResetFrom(history: Checkout, ambiguousMoves: AmbiguousMove[]): Promise<string[]> {
  const commits: string[] = [];
  for (const { left, reached, isCopy } of ambiguousMoves)
    for (const commit of isCopy ? [] : left) if (await isAncestor(history, reached[0] as string, commit)) commits.push(commit);
  return commits;
}

export async function findChangeBase(lineage: Lineage, trail: Trail, merging: string[] = []): Promise<ChangeBase> {
  const history = historyOf(lineage.origin);
  const { start, commits, ambiguousMoves } = await advancePastMerged(
    lineage,
    trail,
    await upstreamOf(lineage, lineage.base, trail, merging),
  );
  const upstream = await newestAmong(history, commits);
  const newer: string[] = [];
  for (const commit of [...upstream, ...(await commitsResetFrom(history, ambiguousMoves))])
    if (await isNewer(lineage, commit)) newer.push(commit);
  const wanted = await newestAmong(history, [start, ...newer]);
  const base = await mergeAll(history, wanted);
  const own = isSameSet(wanted, upstream) ? base : await mergeAll(history, upstream);
  return {
    base,
    isAside: own !== base && !isSameSet(await newestAmong(history, [base, ...upstream]), [base]),
    sources: [
      ...new Set([own, ...(await staleSources(history, own, ambiguousMoves)), ...(ambiguousMoves.length > 0 ? [base] : [])]),
    ],
  };
}

/**
 * Reverts the files that the worker did not write, such as a set-up's output, to the base. `fromBase` is the diff from base to
 * tree.
 */
export async function withoutPrepared(
  repository: Checkout,
  prepared: Prepared,
  tree: string,
  fromBase: Difference[],
): Promise<string> {
  const undone: [RawPath, Entry][] = [];
  for (const difference of fromBase) if (await prepared.explains(difference)) undone.push([difference.path, difference.before]);
  return editTree(repository, tree, undone);
}

/** How far each file of the tree is from the source, in lines. A renamed file counts under its new name. */
async function distancesFrom(
  repository: Checkout,
  source: string,
  tree: string,
): Promise<{ distances: Map<RawPath, number>; renames: [RawPath, RawPath][] }> {
  const output = await gitBytes(repository, [...DIFF, '-z', '--numstat', '--find-renames', source, tree]);
  const [distances, renames] = [new Map<RawPath, number>(), [] as [RawPath, RawPath][]];
  const files = output.toString('latin1').matchAll(/([\d-]+)\t([\d-]+)\t(?:\0([^\0]+)\0)?([^\0]+)\0/g);
  for (const [, added, removed, oldPath, path = ''] of files) {
    distances.set(path, 1 + (Number(added) || 0) + (Number(removed) || 0));
    if (oldPath) renames.push([oldPath, path]);
  }
  return { distances, renames };
}

/**
 * The version of each file that the worker began from, where that differs from the base. git does not record whether files
 * followed a reset, so each file is taken from the source that is nearest to the worker's version.
 */
async function originalEntries(repository: Checkout, { base, sources }: ChangeBase, tree: string): Promise<[RawPath, Entry][]> {
  const versions = await Promise.all(
    sources.map(async (source) => {
      const [fromBase, edits] = await Promise.all([
        differences(repository, base, source),
        distancesFrom(repository, source, tree),
      ]);
      return { entries: new Map(fromBase.map(({ path, after }) => [path, after])), ...edits };
    }),
  );
  type Source = (typeof versions)[number];
  const explainsMore = (one: Source, other: Source): boolean =>
    [...other.distances.keys()].some((path) => !one.distances.has(path));
  // Rule out a source if some file matches the likeliest source and not this one, and no file does the reverse: the files
  // evidently followed HEAD.
  const likeliest = versions[0] as Source;
  const possible = versions.filter((each) => explainsMore(each, likeliest) || !explainsMore(likeliest, each));
  const newNames = new Map(possible.flatMap(({ renames }) => renames));
  return [...new Set(possible.flatMap(({ entries }) => [...entries.keys()]))].flatMap((path) => {
    const distance = ({ distances }: Source): number => distances.get(newNames.get(path) ?? path) ?? 0;
    const entry = possible.reduce((best, each) => (distance(each) < distance(best) ? each : best)).entries.get(path);
    return entry === undefined ? [] : [[path, entry]];
  });
}

/** Applies the worker's edits to the base. `clashes` are the files with merge conflicts. */
export async function editsOnBase(
  checkout: Checkout,
  changeBase: ChangeBase,
  tree: string,
): Promise<{ tree: string; clashes: string[] }> {
  const [{ base, sources }, repository] = [changeBase, historyOf(checkout)];
  const found = sources.every((commit) => commit === base) ? [] : await originalEntries(repository, changeBase, tree);
  if (found.length === 0) return { tree, clashes: [] };
  // A worker whose HEAD is on the base has had the chance to resolve any conflict, so its lines win.
  const theirsWins = sources[0] === base;
  const sides = { bases: [await editTree(repository, base, found)], ours: base, theirs: tree };
  const merged = await threeWayMerge(checkout, sides, { theirsWins, names: ['its base', 'the worker'] });
  return { tree: merged.tree, clashes: theirsWins ? [] : [...merged.marked, ...merged.unmarked] };
}
