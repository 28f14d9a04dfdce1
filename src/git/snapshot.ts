// Turns the files of a worktree into a commit, whose parents are such that a merge changes only the files that it lists.

import { existsSync } from 'node:fs';
import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { type Checkout, historyOf } from './checkout.ts';
import { type ChangedFile, changedFiles } from './differences.ts';
import { storeFilesAnd } from './files.ts';
import { fieldsOf, onDisk, shownPath } from './paths.ts';
import { commitAt, type GitPlace, git, gitBytes, isAncestor } from './run.ts';

export interface Lineage {
  base: string;
  /** An earlier snapshot that may have been merged. With it as a parent, this one merges on top of it, and can undo it. */
  previous?: { commit: string; head: string; isSameTask: boolean } | undefined;
}

export interface Snapshot {
  head: string;
  tree: string;
  commit: string;
  files: ChangedFile[];
  /** Other repositories in the worktree, filled submodules included. */
  nested: string[];
}

interface Descent {
  head: string;
  parents: string[];
  /** That of the parent, if there is only one. */
  tree: string | undefined;
  /** What an earlier task changed. If one of these is as it was, that work has been put aside and is no parent. */
  inherited: ChangedFile[];
}

/** Those that are not ancestors of the others. */
export async function newestAmong(place: GitPlace, commits: string[]): Promise<string[]> {
  const distinct = [...new Set(commits)];
  return distinct.length < 2 ? distinct : (await git(place, ['merge-base', '--independent', ...distinct])).split('\n');
}

export function commitTree(place: GitPlace, tree: string, parents: string[], message: string): Promise<string> {
  const input = `${message.replaceAll('\0', '')}\n`;
  return git(place, ['commit-tree', '--no-gpg-sign', ...parents.flatMap((parent) => ['-p', parent]), tree], { input });
}

export function treeOf(place: GitPlace, commit: string): Promise<string> {
  return git(place, ['rev-parse', `${commit}^{tree}`]);
}

async function descentOf(worktree: Checkout, { base, previous }: Lineage): Promise<Descent> {
  const history = { ...historyOf(worktree), gitDir: worktree.gitDir };
  const [head = base, inherited] = await Promise.all([
    // A worker can be on a branch that has no commit yet.
    commitAt(history, 'HEAD'),
    previous && !previous.isSameTask ? changedFiles(history, base, previous.commit) : [],
  ]);
  const isFollowed =
    previous && (previous.isSameTask || previous.head === head || (await isAncestor(history, previous.head, head)));
  // The base is among them because a worker can reset to before it.
  const parents = await newestAmong(history, isFollowed ? [head, previous.commit, base] : [head, base]);
  return {
    head,
    parents,
    tree: parents.length === 1 ? await treeOf(history, parents[0] as string) : undefined,
    inherited: isFollowed ? inherited : [],
  };
}

/** Saves reading every tree. A repository that was added by a plain `git add` is a changed file of one line. */
function mayHaveSubmodules({ directory }: Checkout, files: ChangedFile[]): boolean {
  const has = (path: string): boolean => existsSync(join(directory, path));
  return has('.gitmodules') || files.some(({ path, added }) => added === 1 && has(`${path}/.git`));
}

export async function filledSubmodules(worktree: Checkout, tree: string): Promise<string[]> {
  const entries = fieldsOf(await gitBytes(worktree, ['ls-tree', '-r', '-d', '-z', tree]));
  const paths = entries.filter((entry) => entry.startsWith('160000')).map((entry) => entry.slice(entry.indexOf('\t') + 1));
  const filled: string[] = [];
  for (const path of paths)
    if ((await readdir(onDisk(worktree.directory, path)).catch(() => [])).length > 0) filled.push(shownPath(path));
  return filled;
}

/** Makes no commit where nothing has changed since the only parent. */
export async function takeSnapshot(worktree: Checkout, lineage: Lineage, message: string): Promise<Snapshot> {
  const { base } = lineage;
  const history = historyOf(worktree);
  const [{ tree, nested }, descent] = await storeFilesAnd(worktree, () => descentOf(worktree, lineage));
  const commitOn = async ({ parents, tree: theirs }: Descent): Promise<string> =>
    tree === theirs ? (parents[0] as string) : commitTree(history, tree, parents, message);
  const [files, commit] = await Promise.all([changedFiles(history, base, tree), commitOn(descent)]);
  const submodules = mayHaveSubmodules(worktree, files) ? await filledSubmodules(worktree, tree) : [];
  const paths = new Set(descent.inherited.length > 0 ? files.map(({ path }) => path) : []);
  const isPutAside = descent.inherited.some(({ path }) => !paths.has(path));
  return {
    head: descent.head,
    tree,
    commit: isPutAside ? await commitOn(await descentOf(worktree, { base })) : commit,
    files,
    nested: [...nested, ...submodules],
  };
}
