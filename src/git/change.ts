// Finds a worker's change: what it did to the files, whatever it did to git's history.
// A file is unchanged if it is as the base and the set-up made it, or as a commit that the worker moved to has it.

import { type Checkout, historyOf } from './checkout.ts';
import { commitTree, newestAmong } from './commits.ts';
import { DIFF, type Difference, differences } from './differences.ts';
import { mergeApart } from './merge-apart.ts';
import type { RawPath } from './paths.ts';
import type { Prepared } from './prepared.ts';
import { commitAt, git, gitBytes, isAncestor } from './run.ts';
import { type Entry, editTree } from './scratch.ts';
import { sharedWork, type Version } from './shared-work.ts';
import { type Doubt, type Footing, footingOf, isSame, type Trail, type UserHistory } from './trail.ts';

export interface Lineage extends UserHistory {
  base: string;
  /** The tips of the branches that were ahead of the base when the worker began. */
  ahead?: string[];
  /** The worker's newest candidate that has been merged. */
  merged?: Pick<Version, 'commit' | 'head'> | undefined;
}

/** The commit that a change goes on top of, and the commits or trees whose files the worker may have begun from. */
export interface Ground {
  base: string;
  /** The likeliest comes first. */
  sources: string[];
  /** The worker stands on commits of another branch, whose files the change leaves out. */
  isAside: boolean;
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
    : { ...footing, start: merged.commit, doubts: [{ left: [merged.commit], reached: footing.commits }, ...footing.doubts] };
}

/** Whether the worker has moved on to this commit of the user's, and not back or aside. */
async function isNewer({ origin, base, ahead = [] }: Lineage, commit: string): Promise<boolean> {
  if (commit === base) return true;
  const history = historyOf(origin);
  const head = await commitAt({ ...history, gitDir: origin.gitDir }, 'HEAD');
  if (head !== undefined && (await isAncestor(history, commit, head))) return true;
  // The user may be on another branch by now, so any commit counts that has come on top of the base since.
  const input = [commit, ...ahead.map((tip) => `^${tip}`), ''].join('\n');
  const hasComeSince = (await git(history, ['rev-list', '-1', '--ignore-missing', '--stdin'], { input })) !== '';
  return hasComeSince && isAncestor(history, base, commit);
}

/**
 * What the files would be if they had stayed behind at one of these moves, or at that one and all later ones.
 * A rebase, a merge or a stash carries what stayed behind onto newer commits, which gives files that no commit has.
 */
async function leftBehind(repository: Checkout, own: string, doubts: Doubt[]): Promise<string[]> {
  const carried = async (left: string, reached: string, ours: string): Promise<string> =>
    ours === reached ? left : (await mergeApart(repository, { bases: [reached], ours, theirs: left }, { theirsWins: true })).tree;
  const sources: string[] = [];
  let later = { left: '', reached: own, onto: own, files: own };
  for (const doubt of doubts.toReversed()) {
    const [left, reached] = [await united(repository, doubt.left), await united(repository, doubt.reached)];
    if (!doubt.isCopy || !reached) sources.push(left);
    if (!reached) continue;
    // Moves that follow one another directly count as one.
    const step = reached === later.left ? later : { reached, onto: later.files };
    later = { ...step, left, files: await carried(left, step.reached, step.onto) };
    const isAlone = step.reached === reached && step.onto === own;
    sources.push(later.files, isAlone ? later.files : await carried(left, reached, own));
  }
  return sources;
}

/** The commits that a reset went back from, as a squash does. The worker may have edited files that only these have. */
async function wentBackFrom(history: Checkout, doubts: Doubt[]): Promise<string[]> {
  const commits: string[] = [];
  for (const { left, reached, isCopy } of doubts)
    for (const commit of isCopy ? [] : left) if (await isAncestor(history, reached[0] as string, commit)) commits.push(commit);
  return commits;
}

export async function groundOf(lineage: Lineage, trail: Trail, merging: string[] = []): Promise<Ground> {
  const history = historyOf(lineage.origin);
  const { start, commits, doubts } = await pastMerged(lineage, trail, await footingOf(lineage, lineage.base, trail, merging));
  const footing = await newestAmong(history, commits);
  const newer: string[] = [];
  for (const commit of [...footing, ...(await wentBackFrom(history, doubts))])
    if (await isNewer(lineage, commit)) newer.push(commit);
  const wanted = await newestAmong(history, [start, ...newer]);
  const base = await united(history, wanted);
  const own = isSame(wanted, footing) ? base : await united(history, footing);
  return {
    base,
    isAside: own !== base && !isSame(await newestAmong(history, [base, ...footing]), [base]),
    sources: [...new Set([own, ...(await leftBehind(history, own, doubts)), ...(doubts.length > 0 ? [base] : [])])],
  };
}

/** The same files, but those that the worker found there are as in the base. `fromBase` is how the tree differs from that. */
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

/** The files as the worker found them. Each is taken from the source that the worker's version is nearest to. */
async function asFound(repository: Checkout, { base, sources }: Ground, tree: string): Promise<[RawPath, Entry][]> {
  const versions = await Promise.all(
    sources.map(async (source) => {
      const [apart, edits] = await Promise.all([differences(repository, base, source), distancesFrom(repository, source, tree)]);
      return { entries: new Map(apart.map(({ path, after }) => [path, after])), ...edits };
    }),
  );
  type Source = (typeof versions)[number];
  const explainsMore = (one: Source, other: Source): boolean =>
    [...other.distances.keys()].some((path) => !one.distances.has(path));
  // If files have plainly followed HEAD and none has stayed behind, the commits that HEAD left are ruled out.
  const likeliest = versions[0] as Source;
  const possible = versions.filter((each) => explainsMore(each, likeliest) || !explainsMore(likeliest, each));
  const newNames = new Map(possible.flatMap(({ renames }) => renames));
  return [...new Set(possible.flatMap(({ entries }) => [...entries.keys()]))].flatMap((path) => {
    const distance = ({ distances }: Source): number => distances.get(newNames.get(path) ?? path) ?? 0;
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
