// Removes a worktree, but only once all its files and commits are reachable from refs.

import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { basename, dirname, join, resolve } from 'node:path';
import pLimit from 'p-limit';
import { messageOf } from '../../../protocol/errors.ts';
import { LIMITS } from '../../../protocol/limits.ts';
import type { PrunedWorktree, WorktreeBackup } from '../../../protocol/proof.ts';
import { withOwnSearchPaths } from '../../conventions/search-paths.ts';
import { currentRef } from '../../git/branch.ts';
import { historyOf } from '../../git/checkout.ts';
import { type IgnoredBackup, saveIgnored } from '../../git/ignored.ts';
import { listSome } from '../../git/paths.ts';
import { keepDeletedWorktree, keepWorktree, type Saved, type Unsaved } from '../../git/preserve.ts';
import { baseRefFor, deleteMerged, refsLeftBy } from '../../git/refs.ts';
import { tryGit } from '../../git/run.ts';
import { deleteFolders } from '../../git/scratch.ts';
import { deleteWorktree, moveBranch } from '../../git/worktree.ts';
import { savedEnvironment } from '../../process/environments.ts';
import { existing } from '../../store/database.ts';
import { newId } from '../../store/ids.ts';
import type { WorktreeRow } from '../../store/worktrees.ts';
import { mebibytes } from '../../text/bytes.ts';
import { describeExit } from '../../text/describe.ts';
import { joinWarnings } from '../../text/warning.ts';
import type { Context } from '../context.ts';
import { releaseEnvironment } from '../ledger/environments.ts';
import { commit } from '../ledger/transactions.ts';
import { releaseBases } from './bases.ts';
import { boundedPaths } from './bounded-paths.ts';
import { processesUsing } from './processes-using.ts';
import { checkoutOf, originOf, summaryOf, withWorktree, worktreeLineageOf, worktreeRemainsOf } from './rows.ts';

interface Removal {
  remains?: WorktreeBackup;
  /** A warning about a worktree that was removed. */
  remark?: string | undefined;
  /** Why the worktree was not removed. */
  reason?: string;
}

/** Few removals run at once, because each is heavy on the disk. */
const limitRemovals = pLimit(2);
const onePruneAtATime = pLimit(1);

/** Why the worktree cannot be removed, if it cannot. A folder moved without `git worktree move` counts as deleted. */
async function reasonToKeep(ctx: Context, { path, gitDir }: WorktreeRow): Promise<string | undefined> {
  if (existsSync(join(gitDir, 'locked'))) return 'it is locked. To allow this: git worktree unlock PATH';
  const pointer = await readFile(join(gitDir, 'gitdir'), 'utf8').catch(() => '');
  const moved = dirname(resolve(gitDir, pointer.trimEnd()));
  if (pointer !== '' && moved !== path && existsSync(moved)) return `it has been moved to ${moved}.`;
  const occupants = await processesUsing(ctx, path);
  return occupants.length > 0 ? `it is the working directory of ${listSome(occupants)}.` : undefined;
}

async function save(ctx: Context, row: WorktreeRow): Promise<Saved | Unsaved> {
  const { id, path, branch, base, commonDir, keptHead, keptCommit } = row;
  const [worktree, trail] = [checkoutOf(ctx, row), JSON.parse(row.trail)];
  if (existsSync(path))
    return keepWorktree(worktree, branch, worktreeLineageOf(ctx, worktree, row), trail, {
      message: `What was left in ${basename(path)}`,
      isPruned: !ctx.store.workers.find(id),
    });
  if (!existsSync(commonDir)) return { head: base, files: base, trail, otherRefs: [] };
  const reported = ctx.store.snapshots.versionsOf(id).at(-1);
  const last = reported
    ? { head: reported.head, files: reported.commit }
    : keptHead && keptCommit
      ? { head: keptHead, files: keptCommit }
      : undefined;
  return keepDeletedWorktree(worktree, branch, base, trail, last);
}

function describeUnsaved(unsaved: Unsaved): string {
  const what =
    'repositories' in unsaved
      ? `another repository has files or commits in it, which no ref can hold: ${listSome(unsaved.repositories)}.`
      : 'namedIgnored' in unsaved
        ? `its report named ignored files, which no ref holds: ${listSome(unsaved.namedIgnored)}.`
        : `its report named ignored files that are larger than the ${mebibytes(LIMITS.savedIgnoredBytes)} that saidso saves: ${listSome(unsaved.tooLarge)}.`;
  return `${what} Save those, and delete the folder.`;
}

function ignoredFolderOf({ home }: Context, { path }: WorktreeRow): string {
  return join(home.ignored, basename(path));
}

/** Each removal saves into a new folder, so that removing a recreated worktree overwrites nothing. */
async function saveIgnoredFiles(
  ctx: Context,
  row: WorktreeRow,
  salvage: IgnoredBackup | undefined,
): Promise<WorktreeBackup | undefined> {
  if (!salvage || salvage.files.length + salvage.tooLarge.length === 0) return undefined;
  const folder = join(ignoredFolderOf(ctx, row), newId().slice(0, 10).toLowerCase());
  await saveIgnored(checkoutOf(ctx, row), salvage, folder);
  return {
    ...(salvage.files.length > 0 && { ignoredAt: folder }),
    ...(salvage.tooLarge.length > 0 && { ignoredLost: boundedPaths(salvage.tooLargeNames) }),
  };
}

/** Resolves to a warning if the teardown fails. A failure does not stop the removal. */
async function tearDown(ctx: Context, { id, path, origin, subfolder, teardown }: WorktreeRow): Promise<string | undefined> {
  const saved = savedEnvironment(ctx.home, id);
  if (teardown === null || !saved || !existsSync(path)) return undefined;
  const script = {
    ...saved,
    ...JSON.parse(teardown),
    cwd: join(path, subfolder),
    env: withOwnSearchPaths(saved.env, { user: origin, own: path }),
  };
  const { exit, reason, tail } = await ctx.scripts
    .run(script)
    .catch((error) => ({ exit: null, reason: messageOf(error), tail: '' }));
  return exit?.code === 0
    ? undefined
    : `Its teardown failed${describeExit(exit)}. ${reason ?? tail.slice(-LIMITS.shortTextCharacters).toWellFormed()}`.trimEnd();
}

/** Saves the worktree's work, and then runs the teardown, which may delete files. */
async function saveAndTearDown(ctx: Context, row: WorktreeRow): Promise<Removal> {
  const wasGone = !existsSync(row.path);
  const saved = await save(ctx, row);
  if (!('files' in saved)) return { reason: describeUnsaved(saved) };
  const ignored = await saveIgnoredFiles(ctx, row, saved.salvage);
  const teardownWarning = await tearDown(ctx, row);
  // Check again: a process may have entered the worktree while it was being saved.
  const reason = await reasonToKeep(ctx, row);
  if (reason) return { reason };
  const kept = {
    keptHead: saved.head,
    keptCommit: saved.files,
    trail: JSON.stringify(saved.trail),
    ...(ignored && { ignored: JSON.stringify(ignored) }),
  };
  await commit(ctx, () => ctx.store.worktrees.update(row.id, { stage: 'removing', ...kept }));
  const remark = joinWarnings(
    wasGone && `The folder ${row.path} had been deleted or moved, so only what was committed, staged or reported there is kept.`,
    saved.otherRefs.length > 0 && `Other commits of that worktree are kept at ${listSome(saved.otherRefs)}.`,
    ignored?.ignoredLost && `These ignored paths were too large to save: ${listSome(ignored.ignoredLost)}.`,
    teardownWarning,
  );
  return { remark };
}

async function remove(ctx: Context, row: WorktreeRow): Promise<Removal> {
  const current = (): WorktreeRow => existing(ctx.store.worktrees.find(row.id));
  if (row.stage === 'making') return { reason: 'it is being recreated.' };
  if (row.stage === 'removed') return { remains: worktreeRemainsOf(row) };
  const reason = await reasonToKeep(ctx, row);
  const removal = reason ? { reason } : row.stage === 'ready' && row.kind === 'own' ? await saveAndTearDown(ctx, row) : {};
  if (removal.reason) return removal;
  const worktree = checkoutOf(ctx, row);
  await deleteWorktree(worktree);
  if (row.kind === 'own' && existsSync(row.commonDir))
    await ctx.locks.withLock(row.commonDir, () => moveBranch(historyOf(worktree), row.branch, current().keptCommit as string));
  await commit(ctx, () => {
    ctx.store.worktrees.update(row.id, { stage: 'removed' });
    releaseEnvironment(ctx, row.id);
  });
  return { ...removal, remains: worktreeRemainsOf(current()) };
}

/** Never rejects: any error becomes the `reason` for keeping the worktree. */
export function removeWorktree(ctx: Context, workerId: string): Promise<Removal> {
  return withWorktree(ctx, workerId, (row) => limitRemovals(() => remove(ctx, row))).catch((error) => ({
    reason: messageOf(error),
  }));
}

export function describeKept(path: string, reason: string): string {
  return `The worktree ${path} is kept: ${reason}`;
}

/**
 * Removes the folders of pruned runs' worktrees. Their refs and rows stay for `pruneWorktrees`, which has a caller to report to.
 */
export async function removePrunedWorktrees(ctx: Context): Promise<void> {
  for (const { id, path, stage } of ctx.store.worktrees.pruned()) {
    const reason = stage === 'removed' ? undefined : (await removeWorktree(ctx, id)).reason;
    if (reason) ctx.log.warn({ path, reason }, 'a worktree is kept');
  }
}

async function prune(ctx: Context, row: WorktreeRow): Promise<PrunedWorktree> {
  const { remains: { keptAt } = {}, reason } = await removeWorktree(ctx, row.id);
  const summary = summaryOf({ ...row, ignored: null });
  if (reason) return { ...summary, reason, deletedRefs: [], keptRefs: [] };
  await deleteFolders(ignoredFolderOf(ctx, row));
  const worktree = checkoutOf(ctx, row);
  const deleteRefs = async (): Promise<string[]> => {
    const [remains, deleted] = [
      { ...existing(ctx.store.worktrees.find(row.id)), superseded: JSON.parse(row.superseded) },
      [] as string[],
    ];
    for (const ref of new Set([await currentRef(originOf(worktree, row)).catch(() => 'HEAD'), row.landedOn ?? 'HEAD']))
      deleted.push(...(await deleteMerged(historyOf(worktree), remains, ref).catch(() => [])));
    await tryGit(historyOf(worktree), ['update-ref', '-d', baseRefFor(row.id)]);
    return deleted;
  };
  // If the repository is missing or busy, its refs are just left.
  const deletedRefs = await ctx.locks.withLock(row.commonDir, deleteRefs).catch(() => []);
  const keptRefs = await refsLeftBy(historyOf(worktree), row.path, row.branch).catch(() => []);
  return { ...summary, keptAt, deletedRefs, keptRefs, ...(row.kind === 'far' && { isFar: true }) };
}

/** Prunes the worktrees of pruned runs, or only those of one home. A worktree that must be kept is retried at the next prune. */
export function pruneWorktrees(ctx: Context, homeId?: string): Promise<PrunedWorktree[]> {
  return onePruneAtATime(async () => {
    const pruned: PrunedWorktree[] = [];
    for (const row of ctx.store.worktrees.pruned(homeId)) {
      const outcome = await prune(ctx, row);
      // A reviewer's checkout, or the home's row for a remote worktree, is reported only if something is left of it.
      if (row.kind === 'own' || outcome.reason || outcome.keptRefs.length > 0) pruned.push(outcome);
      else await commit(ctx, () => ctx.store.worktrees.remove(row.id));
    }
    await releaseBases(ctx);
    return pruned;
  });
}

/** Deletes the rows of removed worktrees, once a caller has been told what became of them. */
export async function forgetWorktrees(ctx: Context, paths: string[], homeId?: string): Promise<void> {
  const { worktrees } = ctx.store;
  const told = new Set(paths);
  if (told.size === 0) return;
  await commit(ctx, () => {
    for (const { id, path, stage } of worktrees.pruned(homeId)) if (stage === 'removed' && told.has(path)) worktrees.remove(id);
  });
}
