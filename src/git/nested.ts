// Other repositories inside a worktree. No ref of the user's repository can hold their work.
// A worker may have configured them, so git runs there with no hook, no transport, and none of their filters.

import { existsSync } from 'node:fs';
import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import type { Checkout } from './checkout.ts';
import { fieldsOf, shownPath } from './paths.ts';
import { type GitPlace, gitBytes, tryGit } from './run.ts';

function placeOf({ env }: GitPlace, directory: string, gitDir = join(directory, '.git')): GitPlace {
  return { directory, gitDir, env: { ...env, GIT_ALLOW_PROTOCOL: 'none', GIT_NO_LAZY_FETCH: '1' } };
}

/** Each submodule of a tree, with the commit that it is at. */
export async function submodulesIn(place: GitPlace, tree: string): Promise<{ path: string; commit: string }[]> {
  return fieldsOf(await gitBytes(place, ['ls-tree', '-r', '-d', '-z', tree])).flatMap((entry) => {
    const [, commit, path = ''] = /^160000 \w+ (\w+)\t(.*)/s.exec(entry) ?? [];
    return commit ? { path: shownPath(path), commit } : [];
  });
}

export async function filledSubmodules(place: GitPlace, tree: string): Promise<string[]> {
  const filled: string[] = [];
  for (const { path } of await submodulesIn(place, tree))
    if ((await readdir(join(place.directory, path)).catch(() => [])).length > 0) filled.push(path);
  return filled;
}

/** Whether any of these commits is reachable from neither a remote nor `known`. True if git cannot tell. */
async function hasUnshared(place: GitPlace, commits: string[], known: string[]): Promise<boolean> {
  const { status, stdout } = await tryGit(place, [
    'rev-list',
    '-1',
    '--ignore-missing',
    ...commits,
    '--not',
    '--remotes',
    ...known,
    '--',
  ]);
  return status !== 0 || stdout.length > 0;
}

const OWN_COMMITS = ['HEAD', '--branches', 'refs/stash', '--reflog'];

/** Whether a repository has commits or edits that exist nowhere else. `known` are the commits that its parent records for it. */
export async function hasOwnWork(outer: GitPlace, path: string, known: string[]): Promise<boolean> {
  const place = placeOf(outer, join(outer.directory, path));
  const filters = await tryGit(place, ['config', '--show-scope', '--name-only', '--get-regexp', '^filter\\.']);
  if (/^(local|worktree)\s/m.test(String(filters.stdout)) || (await hasUnshared(place, OWN_COMMITS, known))) return true;
  const { status, stdout } = await tryGit(place, [
    'status',
    '--porcelain',
    '--untracked-files=normal',
    '--ignore-submodules=dirty',
  ]);
  if (status !== 0 || stdout.length > 0) return true;
  const inner = await submodulesIn(place, 'HEAD').catch(() => []);
  for (const each of inner.length > 0 ? await filledSubmodules(place, 'HEAD') : [])
    if (
      await hasOwnWork(
        place,
        each,
        inner.map(({ commit }) => commit),
      )
    )
      return true;
  return false;
}

/** The tree's submodules that have commits or edits which the tree does not record. */
export async function editedSubmodules(worktree: GitPlace, tree: string): Promise<string[]> {
  const [known, edited] = [(await submodulesIn(worktree, tree)).map(({ commit }) => commit), [] as string[]];
  for (const path of await filledSubmodules(worktree, tree)) if (await hasOwnWork(worktree, path, known)) edited.push(path);
  return edited;
}

/** The git directories of a worktree's submodules that hold unshared commits. They remain after their files have gone. */
export async function unsharedSubmoduleStores(
  worktree: Checkout,
  known: string[],
  folder = join(worktree.gitDir, 'modules'),
): Promise<string[]> {
  if (existsSync(join(folder, 'HEAD')))
    return (await hasUnshared(placeOf(worktree, folder, folder), OWN_COMMITS, known)) ? [folder] : [];
  const names = await readdir(folder).catch(() => []);
  return (await Promise.all(names.map((name) => unsharedSubmoduleStores(worktree, known, join(folder, name))))).flat();
}

/** Whether a submodule's commit is in neither the submodule's remotes nor the user's copy of the submodule. */
export async function isUnfetchable(worktree: Checkout, origin: Checkout, path: string, commit: string): Promise<boolean> {
  const [own, users] = [worktree, origin].map(({ directory }) => placeOf(worktree, join(directory, path))) as [
    GitPlace,
    GitPlace,
  ];
  if (!existsSync(own.gitDir as string) || !(await hasUnshared(own, [commit], []))) return false;
  return !existsSync(users.gitDir as string) || (await tryGit(users, ['cat-file', '-e', commit])).status !== 0;
}
