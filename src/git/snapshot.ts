// Turns the files of a worktree into a commit.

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
  /** The commit of the worker's last snapshot. */
  previous?: string | undefined;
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
  /** The tree of the only parent, if that can stand for a snapshot with the same files. */
  tree: string | undefined;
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
  // A worker can be on a branch that has no commit yet.
  const head = (await commitAt(history, 'HEAD')) ?? base;
  // The base is among them because a worker can reset to before it.
  const [only = base, ...others] = await newestAmong(history, [head, base]);
  // If the last snapshot is ahead of the parent, a new commit is made even for the parent's own files. Otherwise work that
  // undoes a merged snapshot would be the parent itself, and would count as merged already.
  const [tree, isBehind] = await Promise.all([
    treeOf(history, only),
    previous && previous !== only && isAncestor(history, only, previous),
  ]);
  return { head, parents: [only, ...others], tree: others.length > 0 || isBehind ? undefined : tree };
}

/** A cheap test that saves reading every tree. A repository that was added by a plain `git add` is a changed file of one line. */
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

/** Reuses the worker's own commit if that has the same files. */
export async function takeSnapshot(worktree: Checkout, lineage: Lineage, message: string): Promise<Snapshot> {
  const history = historyOf(worktree);
  const [{ tree, nested }, { head, parents, tree: parentTree }] = await storeFilesAnd(worktree, () =>
    descentOf(worktree, lineage),
  );
  const [files, commit] = await Promise.all([
    changedFiles(history, lineage.base, tree),
    tree === parentTree ? (parents[0] as string) : commitTree(history, tree, parents, message),
  ]);
  const submodules = mayHaveSubmodules(worktree, files) ? await filledSubmodules(worktree, tree) : [];
  return { head, tree, commit, files, nested: [...nested, ...submodules] };
}
