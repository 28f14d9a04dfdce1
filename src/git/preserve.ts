// Makes all of a worktree's work reachable from refs, before the worktree is deleted.

import { existsSync } from 'node:fs';
import { appendFile, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { findChangeBase, type Lineage, withoutPrepared } from './change.ts';
import { type Checkout, historyOf } from './checkout.ts';
import { commitTree, newestAmong, treeOf } from './commits.ts';
import { differences } from './differences.ts';
import { stagedTree, storeFiles } from './files.ts';
import { chooseIgnoredToSave, type IgnoredBackup } from './ignored.ts';
import { filledSubmodules, hasOwnWork, submodulesIn, unsharedSubmoduleStores } from './nested.ts';
import { asInput, fieldsOf, isAmong, isWithin, rawPath, shownPath } from './paths.ts';
import { preparedIn } from './prepared.ts';
import { findKeptCommit, keepCommit } from './refs.ts';
import { commitAt, type GitPlace, isAncestor, withSettings } from './run.ts';
import { mergeHeadsOf, type Trail, trailOf } from './trail.ts';
import type { Kept } from './worktree.ts';

export interface Saved extends Kept {
  trail: Trail;
  /** Refs to the worker's commits that `files` does not reach. */
  otherRefs: string[];
  salvage?: IgnoredBackup;
}

/**
 * Why a worktree must stay: it holds work in nested repositories, or ignored files that a report named and that are too large to
 * save or would be pruned at once.
 */
export type Unsaved = { repositories: string[] } | { tooLarge: string[] } | { namedIgnored: string[] };

/** Makes git sync its writes, because the worktree is deleted next. The first setting is for git before 2.36. */
const DURABLE = ['core.fsyncObjectFiles=true', 'core.fsync=all'];
const NAMED_FILE = 'saidso-named';

/** Records the paths that a report names in the worktree's git directory, because the worktree may outlast the report's row. */
export async function recordReportedPaths({ gitDir }: Checkout, paths: string[]): Promise<void> {
  if (paths.length > 0) await appendFile(join(gitDir, NAMED_FILE), asInput(paths.map(rawPath)));
}

/** A commit of the index, if the index matches neither HEAD nor the stored files. Otherwise nothing. */
async function commitStaged(place: Checkout, head: string, storedTree: string): Promise<string[]> {
  const staged = await stagedTree(place, (await preparedIn(place)).isIncluded);
  const isKnown = !staged || staged === storedTree || staged === (await treeOf(place, head));
  return isKnown ? [] : [await commitTree(place, staged, [head], 'What was staged')];
}

/**
 * Makes refs that reach the files, the staged commits, the whole trail and the branch's tip. The reflog, which may be the only
 * reference to some commits, is deleted with the worktree, and the branch is about to be moved.
 */
export async function keepAll(
  history: GitPlace,
  path: string,
  branch: string,
  saved: Kept & { trail: Trail },
  staged: string[],
): Promise<Saved> {
  const tip = await commitAt(history, `refs/heads/${branch}`);
  const others = [...saved.trail.map(({ commit }) => commit), ...staged, ...(tip ? [tip] : [])];
  await keepCommit(history, path, saved.files);
  const otherRefs: string[] = [];
  for (const commit of await newestAmong(history, [saved.files, ...others]))
    if (commit !== saved.files) otherRefs.push(await keepCommit(history, path, commit));
  return { ...saved, otherRefs };
}

async function submoduleCommits(history: GitPlace, base: string): Promise<string[]> {
  return (await submodulesIn(history, base)).map(({ commit }) => commit);
}

export async function keepWorktree(
  given: Checkout,
  branch: string,
  lineage: Lineage,
  earlier: Trail,
  { message, isPruned }: { message: string; isPruned: boolean },
): Promise<Saved | Unsaved> {
  const worktree = withSettings(given, ...DURABLE);
  const [history, prepared, trail] = [historyOf(worktree), await preparedIn(worktree), await trailOf(worktree, earlier)];
  const stored = await storeFiles(worktree, lineage.base, prepared.isIncluded);
  const named = fieldsOf(await readFile(join(worktree.gitDir, NAMED_FILE)).catch(() => Buffer.alloc(0)));
  // An included file is in no change, even if the worker has staged it.
  const isIgnored = isAmong(stored.ignored.map((path) => path.replace(/\/$/, '')));
  const unignored = prepared.included.filter((path) => !isIgnored(path));
  const salvage = await chooseIgnoredToSave(worktree, prepared, [...stored.ignored, ...unignored], named);
  const known = await submoduleCommits(history, lineage.base);
  const nested = [
    ...stored.repositories.map((path) => shownPath(path.slice(0, -1))),
    ...(await filledSubmodules(worktree, stored.tree)),
    ...salvage.repositories,
  ];
  const repositories: string[] = [];
  for (const path of nested) if (await hasOwnWork(worktree, path, known)) repositories.push(path);
  if (repositories.length === 0) repositories.push(...(await unsharedSubmoduleStores(worktree, known)));
  if (repositories.length > 0) return { repositories };
  const namedAmong = (paths: string[]): string[] =>
    [...new Set(named)].filter((each) => paths.some((path) => isWithin(each, path))).map(shownPath);
  const tooLarge = namedAmong(salvage.tooLarge);
  if (tooLarge.length > 0) return { tooLarge };
  // What is saved for a pruned run is deleted at once.
  const namedIgnored = isPruned ? namedAmong(salvage.files.map(({ path }) => path)) : [];
  if (namedIgnored.length > 0) return { namedIgnored };

  const merging = await mergeHeadsOf(worktree);
  const head = trail.at(-1)?.commit ?? lineage.base;
  const { base } = await findChangeBase(lineage, trail, merging);
  const tree = await withoutPrepared(worktree, prepared, stored.tree, await differences(history, base, stored.tree));
  const reusable = tree === (await treeOf(history, head)) ? head : await findKeptCommit(history, worktree.directory, head, tree);
  const files = (merging.length === 0 && reusable) || (await commitTree(history, tree, [head, ...merging], message));
  // A merge in progress cannot be made again, so it is kept as if the worker had committed it.
  const kept =
    merging.length === 0
      ? { head, files, trail }
      : { head: files, files, trail: [...trail, { kind: 'committed' as const, commit: files, parents: [head, ...merging] }] };
  return {
    ...(await keepAll(history, worktree.directory, branch, kept, await commitStaged(worktree, head, stored.tree))),
    salvage,
  };
}

/** Keeps what is left of a worktree whose folder was deleted or moved: its commits, its index and its last candidate. */
export async function keepDeletedWorktree(
  worktree: Checkout,
  branch: string,
  base: string,
  earlier: Trail,
  last: Kept | undefined,
): Promise<Saved | Unsaved> {
  const history = historyOf(withSettings(worktree, ...DURABLE));
  const repositories = await unsharedSubmoduleStores(worktree, await submoduleCommits(history, base));
  if (repositories.length > 0) return { repositories };
  const trail = await trailOf(worktree, earlier);
  const head = trail.at(-1)?.commit ?? (await commitAt(history, `refs/heads/${branch}`)) ?? base;
  const files = last && (await isAncestor(history, head, last.head)) ? last.files : head;
  const own = { ...history, gitDir: worktree.gitDir };
  const staged = existsSync(join(own.gitDir, 'index')) ? await commitStaged(own, head, await treeOf(history, files)) : [];
  return keepAll(history, worktree.directory, branch, { head, files, trail }, staged);
}
