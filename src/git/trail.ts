// Works out whose commits a worker's files stand on, from the way that its HEAD has gone.

import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { type Checkout, historyOf } from './checkout.ts';
import { isWorkersBranch } from './refs.ts';
import { commitAt, type GitPlace, gitLines, tryGit } from './run.ts';

/** After a `reset`, or whatever else git does not explain, the files may have followed HEAD or stayed behind. */
type Kind = 'committed' | 'amended' | 'switched' | 'rebasing' | 'reset';

export interface Move {
  kind: Kind;
  commit: string;
  parents: string[];
  /** Of the commit and its parents, those that the user's HEAD has been at. The trail outlasts the reflog that says so. */
  users?: string[];
}

/** Oldest first. The last move is to the present HEAD. */
export type Trail = Move[];

/** HEAD went from some of the user's commits to others, and the files may have stayed behind. */
export interface Doubt {
  left: string[];
  reached: string[];
  /** The worker's own commits may hold a copy of `left`. `reached` is then where that began, or nothing for a first commit. */
  isCopy?: boolean;
}

export interface Footing {
  /** The newest commits under HEAD that the worker did not make. */
  commits: string[];
  /** Oldest first. */
  doubts: Doubt[];
}

const KINDS: [RegExp, Kind][] = [
  [/^commit \(amend\):/, 'amended'],
  [/^checkout:|^(?!commit)[^:]*: fast-forward$|^[^:]*\((finish|abort)\):/i, 'switched'],
  [/^[^:]*\(start\):/, 'rebasing'],
  // The words of `rebase --apply` in older gits, such as 2.30.
  [/^rebase finished:|^rebase: updating HEAD$/, 'switched'],
  [/^(rebase|pull)\b[^:]*: checkout \S+$/, 'rebasing'],
  [/^(rebase|pull)\b[^:]*: (?!Merge made by)/, 'committed'],
  [
    /^(commit|cherry-pick|revert|am)\b|^[^:]*(\((pick|continue|squash|fixup|reword|edit|merge)\):|: Merge made by the '(?!ours))/,
    'committed',
  ],
];

/** How far back the user's own HEAD is followed, to know the commits that the user has since rewritten. */
const USER_MOVES = 1000;

export function isSame(commits: string[], others: string[]): boolean {
  return commits.toSorted().join() === others.toSorted().join();
}

/** A walk of the reflog leaves out where its oldest entry began. A date before that entry names it. */
async function visitedBy(place: GitPlace): Promise<string[]> {
  const found = await Promise.all([
    tryGit(place, ['rev-list', '--walk-reflogs', `--max-count=${USER_MOVES}`, 'HEAD', '--']),
    tryGit(place, ['rev-parse', '--quiet', '--verify', 'HEAD@{1980-01-01}']),
  ]);
  return found.flatMap(({ stdout }) => stdout.toString().match(/\w+/g) ?? []);
}

/** For a HEAD that no reflog accounts for. */
export function endingAt(trail: Trail, head: string): Trail {
  return trail.at(-1)?.commit === head ? trail : [...trail, { kind: 'reset', commit: head, parents: [] }];
}

/** `earlier` is the trail of the same worktree before it was last removed. */
export async function trailOf(worktree: Checkout, earlier: Trail): Promise<Trail> {
  const place = { ...historyOf(worktree), gitDir: worktree.gitDir };
  const [log, head] = await Promise.all([
    tryGit(place, ['log', '--walk-reflogs', '--no-show-signature', '--format=%H %P%x00%gs', 'HEAD', '--']),
    commitAt(place, 'HEAD'),
  ]);
  const entries = [...log.stdout.toString().matchAll(/^(\w+) ([\w ]*)\0(.*)$/gm)];
  const visited = new Set(entries.length > 1 ? await visitedBy(historyOf(worktree)) : []);
  const moves = entries.map(([, commit = '', names = '', action = '']): Move => {
    const [kind, parents] = [KINDS.find(([pattern]) => pattern.test(action))?.[1] ?? 'reset', names.match(/\w+/g) ?? []];
    return { kind, commit, parents, users: [commit, ...parents].filter((each) => visited.has(each)) };
  });
  const trail = [...earlier, ...moves.reverse()];
  // A worker can be on a branch that has no commit yet.
  return head ? endingAt(trail, head) : trail;
}

/** The files of a merge that has not been committed are in the worktree already. */
export async function beingMerged({ gitDir }: Checkout): Promise<string[]> {
  return (await readFile(join(gitDir, 'MERGE_HEAD'), 'utf8').catch(() => '')).match(/^[0-9a-f]{40,}/gm) ?? [];
}

/** The user's branches at this moment. A branch that appears later may be the worker's, or its subagent's. */
export async function userBranches(origin: GitPlace): Promise<string[]> {
  const refs = await gitLines(origin, ['for-each-ref', '--format=%(refname)', 'refs/heads']);
  return refs.filter((ref) => !isWorkersBranch(ref));
}

/** The tips of the branches, remote ones too, that hold this commit. Nothing if it is no commit. */
export async function tipsFrom(origin: GitPlace, revision: string): Promise<string[]> {
  const words = ['for-each-ref', '--format=%(objectname)', `--contains=${revision}`, 'refs/heads', 'refs/remotes'];
  return [...new Set((await tryGit(origin, words)).stdout.toString().match(/\w+/g))];
}

export interface UserHistory {
  /** The user's checkout. */
  origin: Checkout;
  branches: string[];
}

/** The worker's commits, each with its parents: those that it made here, and any that the user has never had. */
async function ownCommits(
  { origin, branches }: UserHistory,
  base: string,
  trail: Trail,
  tips: string[],
): Promise<Map<string, string[]>> {
  const history = historyOf(origin);
  const visited = await visitedBy({ ...history, gitDir: origin.gitDir });
  const others = [base, ...branches, ...visited, ...trail.flatMap(({ users = [] }) => users)];
  const input = `${[...tips, ...others.map((name) => `^${name}`)].join('\n')}\n`;
  const unshared = await gitLines(
    history,
    ['rev-list', '--parents', '--ignore-missing', '--stdin', '--not', '--remotes', '--tags'],
    { input },
  );
  const made = trail.filter(({ kind }) => kind === 'committed' || kind === 'amended');
  return new Map([
    ...unshared.map((line) => line.split(' ')).map(([commit = '', ...parents]): [string, string[]] => [commit, parents]),
    ...made.map(({ commit, parents }): [string, string[]] => [commit, parents]),
  ]);
}

/** A rebase may copy the commits that its new footing lacks, such as one that the user has since amended. */
async function copiedByRebase({ origin }: UserHistory, from: string[], onto: string[]): Promise<Doubt[]> {
  const doubts: Doubt[] = [];
  for (const commit of from) {
    const fork = (await tryGit(historyOf(origin), ['merge-base', commit, ...onto])).stdout.toString().trim();
    if (fork !== commit) doubts.push({ left: [commit], reached: fork ? [fork] : [], isCopy: true });
  }
  return doubts;
}

export async function footingOf(user: UserHistory, base: string, trail: Trail, merging: string[]): Promise<Footing> {
  const hasStayed = trail.every(({ kind, commit }, at) => kind === 'amended' || commit === (trail[at - 1]?.commit ?? base));
  if (hasStayed && merging.length === 0) return { commits: [base], doubts: [] };
  const own = await ownCommits(user, base, trail, [...trail.map(({ commit }) => commit), ...merging]);
  const known = new Map<string, string[]>();
  const under = (tip: string): string[] => {
    const [reached, found] = [new Set([tip]), new Set<string>()];
    for (const commit of reached) {
      for (const each of known.get(commit) ?? (own.has(commit) ? [] : [commit])) found.add(each);
      if (!known.has(commit)) for (const parent of own.get(commit) ?? []) reached.add(parent);
    }
    return [...found];
  };
  const doubts: Doubt[] = [];
  let commits = [base];
  for (const { kind, commit, parents } of trail) {
    // An amended commit holds the files of the one that it replaces, and a first commit those that were there.
    const now = kind === 'amended' ? [] : under(commit);
    const hasMoved = now.length > 0 && !isSame(now, commits);
    if (hasMoved && kind === 'reset') doubts.push({ left: commits, reached: now });
    if (hasMoved && kind === 'rebasing') doubts.push(...(await copiedByRebase(user, commits, now)));
    // git no longer knows an amended commit of the user's, so a rebase or a merge brings its edits again.
    const below = kind === 'amended' ? [...new Set(parents.flatMap(under))] : commits;
    if (!isSame(below, commits)) doubts.push({ left: commits, reached: below, isCopy: true });
    if (hasMoved) commits = now;
    known.set(commit, commits);
  }
  return { commits: [...new Set([...commits, ...merging.flatMap(under)])], doubts };
}
