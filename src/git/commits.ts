// Makes saidso's own commits, and compares commits by descent.

import { type GitPlace, git, gitFailure, gitLines, tryGit, withSettings } from './run.ts';

const NOBODY = ['user.name=saidso', 'user.email=saidso@localhost'];

/** The commit is the user's, or saidso's where git does not know the user. */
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
  if (/who you are|empty ident/.test(stderr)) return git(withSettings(place, ...NOBODY), args, options);
  throw gitFailure('commit-tree', stderr, isSigned ? 'Your git signs commits. Make its key usable without a prompt.' : undefined);
}

export async function signsCommits(place: GitPlace): Promise<boolean> {
  return (await tryGit(place, ['config', '--bool', 'commit.gpgSign'])).stdout.includes('true');
}

export function treeOf(place: GitPlace, commit: string): Promise<string> {
  return git(place, ['rev-parse', `${commit}^{tree}`]);
}

/** Those that are not ancestors of the others, in the order given. */
export async function newestAmong(place: GitPlace, commits: string[]): Promise<string[]> {
  const distinct = [...new Set(commits)];
  if (distinct.length < 2) return distinct;
  const newest = new Set(await gitLines(place, ['merge-base', '--independent', ...distinct]));
  return distinct.filter((commit) => newest.has(commit));
}
