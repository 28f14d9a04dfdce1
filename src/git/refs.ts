// The names that saidso gives in a repository.

import { basename } from 'node:path';
import { commitAt, type GitPlace, git, tryGit } from './run.ts';

const NAME_CHARACTERS = 40;

/** Names a worktree's folder, its branch and its refs. The end of the id keeps two workers of one name apart. */
export function worktreeName(workerName: string, workerId: string): string {
  const words = workerName.normalize().match(/[\p{L}\p{M}\p{N}_]+/gu) ?? ['worker'];
  return `${[...words.join('-')].slice(0, NAME_CHARACTERS).join('')}-${workerId.slice(-8).toLowerCase()}`;
}

/** saidso/NAME, or saidso-NAME if there is a branch named saidso, because git then allows no branch below it. */
export async function branchFor(place: GitPlace, name: string): Promise<string> {
  return (await commitAt(place, 'refs/heads/saidso')) ? `saidso-${name}` : `saidso/${name}`;
}

function refsOf(worktreePath: string): string {
  return `refs/saidso/${basename(worktreePath)}`;
}

/** Each commit has a ref of its own, so no ref is ever moved off work. */
export function refFor(worktreePath: string, commit: string): string {
  return `${refsOf(worktreePath)}/${commit.slice(0, 12)}`;
}

/** Resolves to the ref. */
export async function keepCommit(place: GitPlace, worktreePath: string, commit: string): Promise<string> {
  const ref = refFor(worktreePath, commit);
  await git(place, ['update-ref', ref, commit]);
  return ref;
}

/** A commit that is kept already, with this tree and on top of this HEAD. */
export async function keptAlready(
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

/** Deletes the branch and refs of a worktree that the checkout's own branch has merged, by ancestry. Resolves to their names. */
export async function deleteMerged(checkout: GitPlace, worktreePath: string, branch: string): Promise<string[]> {
  const own = (await tryGit(checkout, ['symbolic-ref', '--quiet', 'HEAD'])).stdout.toString().trim();
  if (own === '' || own.startsWith('refs/heads/saidso')) return [];
  const format = '--format=%(refname) %(objectname) %(worktreepath)';
  const listing = await git(checkout, ['for-each-ref', format, `--merged=${own}`, refsOf(worktreePath), `refs/heads/${branch}`]);
  // A line with a path after it is of a branch that somebody has checked out.
  const merged = [...listing.matchAll(/^(\S+) (\w+) $/gm)];
  for (const [, ref = '', commit = ''] of merged) await git(checkout, ['update-ref', '-d', ref, commit]);
  return merged.map(([, ref = '']) => ref);
}

/** The branch and the refs that a worktree has left. */
export async function refsLeftBy(repository: GitPlace, worktreePath: string, branch: string): Promise<string[]> {
  const listing = await git(repository, ['for-each-ref', '--format=%(refname)', refsOf(worktreePath), `refs/heads/${branch}`]);
  return listing.split('\n').filter(Boolean);
}
