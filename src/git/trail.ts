// Reads a worktree's "trail", which is every move of its HEAD according to the reflog. The trail tells the worker's commits from
// the user's, and so shows which of the user's commits the worker's files are based on. It is stored when the worktree is
// removed.

import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { type Checkout, historyOf } from './checkout.ts';
import { isWorkersBranch } from './refs.ts';
import { commitAt, type GitPlace, gitLines, tryGit } from './run.ts';

/**
 * `reset` also stands for any move that the reflog does not explain. After such a move, the files may or may not have followed
 * HEAD.
 */
type Kind = 'committed' | 'amended' | 'switched' | 'rebasing' | 'reset';

export interface Move {
  kind: Kind;
  commit: string;
  parents: string[];
  /**
   * Which of the commit and its parents the user's HEAD has visited. Recorded here because the trail outlasts the user's reflog.
   */
  users?: string[];
}

/** Oldest first. The last move is to the present HEAD. */
export type Trail = Move[];

/** A move of HEAD between commits of the user's, in which the files may not have followed. */
export interface AmbiguousMove {
  left: string[];
  reached: string[];
  /** The worker's own commits may hold a copy of `left`. `reached` is then the fork point, or empty if there is none. */
  isCopy?: boolean;
}

/** The user's commits that a worker's files are based on. */
export interface Upstream {
  /** The newest commits under HEAD that the worker did not make. */
  commits: string[];
  /** Oldest first. */
  ambiguousMoves: AmbiguousMove[];
}

const KINDS: [RegExp, Kind][] = [
  [/^commit \(amend\):/, 'amended'],
  [/^checkout:|^(?!commit)[^:]*: fast-forward$|^[^:]*\((finish|abort)\):/i, 'switched'],
  [/^[^:]*\(start\):/, 'rebasing'],
  // The reflog messages of `rebase --apply` in older gits, such as 2.30.
  [/^rebase finished:|^rebase: updating HEAD$/, 'switched'],
  [/^(rebase|pull)\b[^:]*: checkout \S+$/, 'rebasing'],
  [/^(rebase|pull)\b[^:]*: (?!Merge made by)/, 'committed'],
  [
    /^(commit|cherry-pick|revert|am)\b|^[^:]*(\((pick|continue|squash|fixup|reword|edit|merge)\):|: Merge made by the '(?!ours))/,
    'committed',
  ],
];

/** How many entries of the user's reflog are read, to recognise commits that the user has since rewritten. */
const USER_REFLOG_ENTRIES = 1000;

export function isSameSet(commits: string[], others: string[]): boolean {
  return commits.toSorted().join() === others.toSorted().join();
}

/**
 * The commits that HEAD has visited. A reflog walk omits the old value of the oldest entry, so an early date is used to look that
 * up.
 */
async function reflogCommits(place: GitPlace): Promise<string[]> {
  const found = await Promise.all([
    tryGit(place, ['rev-list', '--walk-reflogs', `--max-count=${USER_REFLOG_ENTRIES}`, 'HEAD', '--']),
    tryGit(place, ['rev-parse', '--quiet', '--verify', 'HEAD@{1980-01-01}']),
  ]);
  return found.flatMap(({ stdout }) => stdout.toString().match(/\w+/g) ?? []);
}

/** Appends a move to `head` if the trail does not end there, as when the reflog is incomplete. */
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
  const visited = new Set(entries.length > 1 ? await reflogCommits(historyOf(worktree)) : []);
  const moves = entries.map(([, commit = '', names = '', action = '']): Move => {
    const [kind, parents] = [KINDS.find(([pattern]) => pattern.test(action))?.[1] ?? 'reset', names.match(/\w+/g) ?? []];
    return { kind, commit, parents, users: [commit, ...parents].filter((each) => visited.has(each)) };
  });
  const trail = [...earlier, ...moves.reverse()];
  // A worker can be on a branch that has no commit yet.
  return head ? endingAt(trail, head) : trail;
}

/** The other parents of an uncommitted merge, whose files are already in the worktree. */
export async function mergeHeadsOf({ gitDir }: Checkout): Promise<string[]> {
  return (await readFile(join(gitDir, 'MERGE_HEAD'), 'utf8').catch(() => '')).match(/^[0-9a-f]{40,}/gm) ?? [];
}

/** The user's branches at this moment. A branch that appears later may be the worker's, or its subagent's. */
export async function userBranches(origin: GitPlace): Promise<string[]> {
  const refs = await gitLines(origin, ['for-each-ref', '--format=%(refname)', 'refs/heads']);
  return refs.filter((ref) => !isWorkersBranch(ref));
}

/** The tips of the local and remote branches that contain this revision. Empty if the revision is not a commit. */
export async function tipsContaining(origin: GitPlace, revision: string): Promise<string[]> {
  const words = ['for-each-ref', '--format=%(objectname)', `--contains=${revision}`, 'refs/heads', 'refs/remotes'];
  return [...new Set((await tryGit(origin, words)).stdout.toString().match(/\w+/g))];
}

export interface UserHistory {
  /** The user's checkout. */
  origin: Checkout;
  branches: string[];
}

/** The worker's commits, each with its parents: those made in this worktree, and any that the user has never had. */
async function ownCommits(
  { origin, branches }: UserHistory,
  base: string,
  trail: Trail,
  tips: string[],
): Promise<Map<string, string[]>> {
  const history = historyOf(origin);
  const visited = await reflogCommits({ ...history, gitDir: origin.gitDir });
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

/** A rebase may copy the commits that its new upstream lacks, such as one that the user has since amended. */
async function copiedByRebase({ origin }: UserHistory, from: string[], onto: string[]): Promise<AmbiguousMove[]> {
  const ambiguousMoves: AmbiguousMove[] = [];
  for (const commit of from) {
    const fork = (await tryGit(historyOf(origin), ['merge-base', commit, ...onto])).stdout.toString().trim();
    if (fork !== commit) ambiguousMoves.push({ left: [commit], reached: fork ? [fork] : [], isCopy: true });
  }
  return ambiguousMoves;
}

export async function upstreamOf(user: UserHistory, base: string, trail: Trail, merging: string[]): Promise<Upstream> {
  const hasStayed = trail.every(({ kind, commit }, at) => kind === 'amended' || commit === (trail[at - 1]?.commit ?? base));
  if (hasStayed && merging.length === 0) return { commits: [base], ambiguousMoves: [] };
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
  const ambiguousMoves: AmbiguousMove[] = [];
  let commits = [base];
  for (const { kind, commit, parents } of trail) {
    // An amended commit keeps the upstream of the commit that it replaces, and a root commit keeps the upstream that was there.
    const now = kind === 'amended' ? [] : under(commit);
    const hasMoved = now.length > 0 && !isSameSet(now, commits);
    if (hasMoved && kind === 'reset') ambiguousMoves.push({ left: commits, reached: now });
    if (hasMoved && kind === 'rebasing') ambiguousMoves.push(...(await copiedByRebase(user, commits, now)));
    // Once the worker amends a commit of the user's, git does not know the two are related, so a rebase or a merge applies its
    // edits again.
    const below = kind === 'amended' ? [...new Set(parents.flatMap(under))] : commits;
    if (!isSameSet(below, commits)) ambiguousMoves.push({ left: commits, reached: below, isCopy: true });
    if (hasMoved) commits = now;
    known.set(commit, commits);
  }
  return { commits: [...new Set([...commits, ...merging.flatMap(under)])], ambiguousMoves };
}
