// Reads a worktree, and finds its worker's change.

import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { type ChangeBase, editsOnBase, findChangeBase, type Lineage, withoutPrepared } from './change.ts';
import { type Checkout, historyOf } from './checkout.ts';
import { treeOf } from './commits.ts';
import { type Difference, differences } from './differences.ts';
import { storeFiles } from './files.ts';
import { editedSubmodules, isUnfetchable } from './nested.ts';
import { isAmong, type RawPath, shownPath } from './paths.ts';
import { preparedIn } from './prepared.ts';
import { tryGit } from './run.ts';
import { isAbsent, isSubmodule } from './scratch.ts';
import { endingAt, mergeHeadsOf, type Trail, trailOf } from './trail.ts';

/**
 * Why the files are not finished work: a rebase in progress, unmerged files, edits that clash with the base, a nested repository
 * that is not a submodule, or a submodule at a commit that only this worktree has.
 */
export type Flaw = { is: 'rebasing' | 'unmerged' | 'clashing' | 'repository' | 'submodule'; paths: string[] };

export interface Snapshot {
  /** The change is the diff from `base` to `tree`. */
  base: string;
  tree: string;
  head: string;
  isAside: boolean;
  /** The ignored paths that the worker made. */
  ignored: string[];
  /** Other repositories in the worktree, submodules with work of their own included. */
  nested: string[];
  flaw: Flaw | undefined;
}

/**
 * The paths at which a change points to commits that nobody else could fetch: first undeclared nested repositories, then
 * submodules.
 */
async function unreachableIn(
  worktree: Checkout,
  origin: Checkout,
  tree: string,
  change: Difference[],
): Promise<[string[], string[]]> {
  const [history, added, unfetchable] = [historyOf(worktree), [] as string[], [] as string[]];
  for (const { path: raw, before, after } of change) {
    if (!isSubmodule(after)) continue;
    const path = shownPath(raw);
    const declared = await tryGit(history, ['config', '-z', `--blob=${tree}:.gitmodules`, '--get-regexp', '\\.path$']);
    if (isAbsent(before) && !declared.stdout.includes(`\n${path}\0`)) added.push(path);
    else if (await isUnfetchable(worktree, origin, path, after.slice(after.indexOf(' ') + 1))) unfetchable.push(path);
  }
  return [added, unfetchable];
}

/** Collapses a folder whose own .gitignore ignores everything, such as pytest's cache, because git lists each of its files. */
function topmost(ignored: RawPath[]): RawPath[] {
  const folders = ignored.flatMap((path) => /^(.+)\/\.gitignore$/s.exec(path)?.[1] ?? []);
  const isInside = isAmong(folders);
  return [...folders, ...ignored.filter((path) => !isInside(path))].sort();
}

/** `earlier` is the worktree's trail from before it was last removed. */
export async function takeSnapshot(worktree: Checkout, lineage: Lineage, earlier: Trail): Promise<Snapshot> {
  const prepared = await preparedIn(worktree);
  const locate = async (): Promise<[Trail, ChangeBase]> => {
    const trail = await trailOf(worktree, earlier);
    return [trail, await findChangeBase(lineage, trail, await mergeHeadsOf(worktree))];
  };
  const [files, [trail, changeBase]] = await Promise.all([storeFiles(worktree, lineage.base, prepared.isIncluded), locate()]);
  const fromBase = (to: string): Promise<Difference[]> => differences(historyOf(worktree), changeBase.base, to);
  const all = await fromBase(files.tree);
  const { tree, clashes } = await editsOnBase(worktree, changeBase, await withoutPrepared(worktree, prepared, files.tree, all));
  const [added, unfetchable] = await unreachableIn(
    worktree,
    lineage.origin,
    tree,
    tree === files.tree ? all : await fromBase(tree),
  );
  const made = (paths: string[]): string[] =>
    paths.filter((path) => !prepared.had(path)).map((path) => shownPath(path.replace(/\/$/, '')));
  const repositories = [...made(files.repositories), ...added];
  const submodules = existsSync(join(worktree.directory, '.gitmodules')) ? await editedSubmodules(worktree, tree) : [];
  const isRebasing = ['rebase-merge', 'rebase-apply'].some((name) => existsSync(join(worktree.gitDir, name)));
  const flaws: Flaw[] = [
    { is: 'unmerged', paths: files.unmerged.map(shownPath) },
    { is: 'clashing', paths: clashes },
    { is: 'repository', paths: repositories },
    { is: 'submodule', paths: unfetchable },
  ];
  return {
    base: changeBase.base,
    tree,
    head: trail.at(-1)?.commit ?? lineage.base,
    isAside: changeBase.isAside,
    ignored: made(topmost(files.ignored.filter((path) => !prepared.had(path)))),
    nested: [...new Set([...repositories, ...submodules])],
    flaw: isRebasing ? { is: 'rebasing', paths: files.unmerged.map(shownPath) } : flaws.find(({ paths }) => paths.length > 0),
  };
}

/** The snapshot of a removed worktree, from the two commits that were kept of it. */
export async function snapshotOfKept(
  lineage: Lineage,
  trail: Trail,
  { head, files }: { head: string; files: string },
): Promise<Snapshot> {
  const changeBase = await findChangeBase(lineage, endingAt(trail, head));
  const { tree, clashes } = await editsOnBase(lineage.origin, changeBase, await treeOf(historyOf(lineage.origin), files));
  return {
    base: changeBase.base,
    tree,
    head,
    isAside: changeBase.isAside,
    ignored: [],
    nested: [],
    flaw: clashes.length > 0 ? { is: 'clashing', paths: clashes } : undefined,
  };
}
