// Makes saidso's own commits, and compares commits by descent.

import { type GitPlace, git, gitFailure, gitLines, tryGit, withSettings } from './run.ts';

const FALLBACK_IDENTITY = ['user.name=saidso', 'user.email=saidso@localhost'];

/** The author is the user, or saidso if git has no identity configured. */
export async function commitTree(
  place: GitPlace,
  tree: string,
  parents: string[],
  message: string,
  { isSigned = false } = {},
): Promise<string> {
  const args = ['commit-tree', isSigned ? '--gpg-sign' : '--no-gpg-sign', ...parents.flatMap((parent) => ['-p', parent]), tree];
  const options = { input: `${message.replaceAll('\0', '')}\n` };
  const { status, stdout, stderr } = await tryGit(withSettings(place, 'user.useConfigOnly=true'), args, options);
  if (status === 0) return stdout.toString().trim();
  if (/who you are|empty ident/.test(stderr)) return git(withSettings(place, ...FALLBACK_IDENTITY), args, options);
  throw gitFailure('commit-tree', stderr, isSigned ? 'Your git signs commits. Make its key usable without a prompt.' : undefined);
}

export async function signsCommits(place: GitPlace): Promise<boolean> {
  return (await tryGit(place, ['config', '--bool', 'commit.gpgSign'])).stdout.includes('true');
}

export function treeOf(place: GitPlace, commit: string): Promise<string> {
  return git(place, ['rev-parse', `${commit}^{tree}`]);
}

/** Drops each commit that is an ancestor of another, and keeps the order. */
export async function newestAmong(place: GitPlace, commits: string[]): Promise<string[]> {
  const distinct = [...new Set(commits)];
  if (distinct.length < 2) return distinct;
  const newest = new Set(await gitLines(place, ['merge-base', '--independent', ...distinct]));
  return distinct.filter((commit) => newest.has(commit));
}
