// The branches and refs that saidso makes in a repository.

import { basename } from 'node:path';
import { type GitPlace, git, gitLines } from './run.ts';
import { appliedIn } from './shared-work.ts';

const NAME_CHARACTERS = 40;

/** Names a worktree's folder, its branch and its refs. The end of the id keeps two workers of one name apart. */
export function worktreeName(workerName: string, workerId: string): string {
  const words = workerName.normalize().match(/[\p{L}\p{M}\p{N}_]+/gu) ?? ['worker'];
  return `${[...words.join('-')].slice(0, NAME_CHARACTERS).join('')}-${workerId.slice(-8).toLowerCase()}`;
}

export function isWorkersBranch(ref: string): boolean {
  return /^refs\/heads\/saidso[/-].+-\w{8}$/.test(ref);
}

/** saidso/NAME, or saidso-NAME if there is a branch named saidso, because git then allows no branch below it. */
export function branchFor(name: string, branches: string[]): string {
  return branches.includes('refs/heads/saidso') ? `saidso-${name}` : `saidso/${name}`;
}

function refsOf(worktreePath: string): string {
  return `refs/saidso/${basename(worktreePath)}`;
}

/** Each commit gets its own ref, so no ref is ever moved and no work becomes unreachable. */
export function refFor(worktreePath: string, commit: string): string {
  return `${refsOf(worktreePath)}/${commit.slice(0, 12)}`;
}

/** The ref that keeps a base reachable, in case the user amends or resets it away. `holder` is the id of a task or a worktree. */
export function baseRefFor(holder: string): string {
  return `refs/saidso/bases/${holder}`;
}

/** Keeps a commit reachable. Resolves to the ref that holds it. */
export async function keepCommit(place: GitPlace, worktreePath: string, commit: string): Promise<string> {
  const ref = refFor(worktreePath, commit);
  await git(place, ['update-ref', ref, commit]);
  return ref;
}

/** Finds a kept commit that has this tree and descends from `head`. */
export async function findKeptCommit(
  place: GitPlace,
  worktreePath: string,
  head: string,
  tree: string,
): Promise<string | undefined> {
  const listing = await git(place, [
    'for-each-ref',
    '--format=%(tree) %(objectname)',
    `--contains=${head}`,
    refsOf(worktreePath),
  ]);
  return new RegExp(`^${tree} (\\w+)`, 'm').exec(listing)?.[1];
}

interface RemovedWorktree {
  path: string;
  branch: string;
  base: string;
  /** The commit of the worktree's files at its removal. */
  keptCommit: string | null;
  /** The commits whose work a later attempt began with. They count as merged once `keptCommit` does. */
  superseded: string[];
}

/**
 * Deletes a worktree's branch and refs if the branch `into` has merged their files, by descent or as a candidate that a trailer
 * names. Resolves to the deleted refs.
 */
export async function deleteMerged(
  repository: GitPlace,
  { path, branch, base, keptCommit, superseded }: RemovedWorktree,
  into: string,
): Promise<string[]> {
  if (into === 'HEAD' || isWorkersBranch(into)) return [];
  const list = async (...filter: string[]): Promise<string[][]> => {
    const format = '--format=%(refname) %(objectname) %(tree) %(worktreepath)';
    const lines = await gitLines(repository, ['for-each-ref', format, ...filter, refsOf(path), `refs/heads/${branch}`]);
    return lines.map((line) => line.split(' '));
  };
  const [all, reached, applied] = await Promise.all([list(), list(`--merged=${into}`), appliedIn(repository, into, base)]);
  const trees = new Set([...reached, ...all.filter(([, commit = '']) => applied.has(commit))].map(([, , tree]) => tree));
  const isLastMerged = all.some(([, commit, tree]) => commit === keptCommit && trees.has(tree));
  const merged = all.filter(
    ([, commit = '', tree, checkedOutIn]) => !checkedOutIn && (trees.has(tree) || (isLastMerged && superseded.includes(commit))),
  );
  for (const [ref = '', commit = ''] of merged) await git(repository, ['update-ref', '-d', ref, commit]);
  return merged.map(([ref = '']) => ref);
}

/** The branch and the refs that a worktree has left. */
export async function refsLeftBy(repository: GitPlace, worktreePath: string, branch: string): Promise<string[]> {
  const listing = await git(repository, ['for-each-ref', '--format=%(refname)', refsOf(worktreePath), `refs/heads/${branch}`]);
  return listing.split('\n').filter(Boolean);
}
