// Finds the work that two commits both hold, which a merge of the two must not apply twice. git's merge base is not enough: a
// candidate lands as a different commit, and a worker's candidates do not descend from one another.

import { newestAmong } from './commits.ts';
import { type GitPlace, git, gitLines, isAncestor, tryGit } from './run.ts';

/** One of a worker's candidates. */
export interface Version {
  base: string;
  commit: string;
  /** The worktree's HEAD at the time. */
  head: string;
  /** The id of the task's first dispatch, which identifies the task. */
  firstAttempt: string;
}

export interface SharedWork {
  /** The merge bases. */
  bases: string[];
  /** The commits that only the second side has, each with its parents, newest first. */
  added: Map<string, string[]>;
}

const TRAILER = 'Saidso-Change';

/**
 * The trailers by which a commit names the candidates that it applies. Unlike a commit id, a trailer survives a rebase or a
 * squash.
 */
export function trailersFor(candidates: string[]): string {
  return candidates.map((commit) => `${TRAILER}: ${commit}`).join('\n');
}

/** Maps each candidate that a trailer names in `since..tip` to the commit with that trailer. */
export async function appliedIn(place: GitPlace, tip: string | string[], since: string): Promise<Map<string, string>> {
  const search = ['--format=%x00%H%n%B', '--fixed-strings', `--grep=${TRAILER}:`, '--ignore-missing'];
  const messages = (await git(place, ['rev-list', ...search, ...[tip].flat(), `^${since}`, '--'])).split('\0');
  const trailer = new RegExp(`(?<=^\\s*${TRAILER}: )[0-9a-f]{40,}$`, 'gm');
  return new Map(
    messages.flatMap((message) => (message.match(trailer) ?? []).map((each) => [each, message.slice(0, message.indexOf('\n'))])),
  );
}

/** The commits in `other..tip`, and the candidates that their trailers name. */
export async function containedSince(place: GitPlace, tip: string, other: string): Promise<Set<string>> {
  return (await sideOf(place, tip, other)).held;
}

async function sideOf(place: GitPlace, tip: string, other: string): Promise<{ parents: SharedWork['added']; held: Set<string> }> {
  const [lines, applied] = await Promise.all([
    gitLines(place, ['rev-list', '--topo-order', '--parents', tip, `^${other}`, '--']),
    appliedIn(place, tip, other),
  ]);
  const parents = new Map(lines.map((line) => line.split(' ')).map(([commit = '', ...rest]) => [commit, rest]));
  return { parents, held: new Set([...parents.keys(), ...applied.keys()]) };
}

/**
 * Drops each base that another base holds, by descent or by trailer. git would otherwise merge them into a base that has some
 * work twice.
 */
export async function newestBases(place: GitPlace, bases: string[], ours: string): Promise<string[]> {
  const newest = await newestAmong(place, bases);
  const applied = newest.length > 1 ? await appliedIn(place, newest, ours) : undefined;
  return newest.filter((base) => !applied?.has(base));
}

/**
 * `histories` has each worker's candidates, oldest first. If the sides hold different candidates of one worker, the older becomes
 * a merge base, so that the newer replaces it.
 */
export async function sharedWork(place: GitPlace, ours: string, theirs: string, histories: Version[][]): Promise<SharedWork> {
  const [our, their, common] = await Promise.all([
    sideOf(place, ours, theirs),
    sideOf(place, theirs, ours),
    tryGit(place, ['merge-base', '--all', ours, theirs]),
  ]);
  const bases = [...(common.stdout.toString().match(/\w+/g) ?? [])];
  for (const commit of [...our.parents.keys(), ...their.parents.keys()])
    if (our.held.has(commit) && their.held.has(commit)) bases.push(commit);
  for (const versions of histories) {
    const places = [our, their].map(({ held }) => versions.findLastIndex(({ commit }) => held.has(commit)));
    const [older, newer] = [versions[Math.min(...places)], versions[Math.max(...places)]];
    if (!older || !newer) continue;
    // A later task of the same worker may have begun afresh on another branch.
    if (older.firstAttempt === newer.firstAttempt || (await isAncestor(place, older.head, newer.head))) bases.push(older.commit);
  }
  return { bases: await newestBases(place, bases, ours), added: their.parents };
}

/** The candidates in `tip` that the other side lacks, and as `roots` the commits that those are based on. */
export function contentsOf(
  tip: string,
  { added }: SharedWork,
  histories: Version[][],
): { candidates: string[]; roots: string[] } {
  const baseOf = new Map(histories.flat().flatMap(({ commit, base }) => (commit === base ? [] : [[commit, base]])));
  const holdsWork = new Set<string>();
  for (const [commit, parents] of [...added].reverse())
    if (baseOf.has(commit) || parents.some((parent) => holdsWork.has(parent))) holdsWork.add(commit);
  const reached = new Set([tip]);
  for (const commit of reached) {
    const base = baseOf.get(commit);
    if (holdsWork.has(commit)) for (const next of base ? [base] : (added.get(commit) ?? [])) reached.add(next);
  }
  return {
    candidates: [...reached].filter((commit) => holdsWork.has(commit) && baseOf.has(commit)),
    roots: [...reached].filter((commit) => !holdsWork.has(commit)),
  };
}

/** Whether `tip` contains the candidate, by descent or by trailer. */
export async function holds(place: GitPlace, tip: string, candidate: string): Promise<boolean> {
  return (await isAncestor(place, candidate, tip)) || (await appliedIn(place, tip, candidate)).has(candidate);
}
