// Removes a worktree, but only once all that is in it is reachable from a ref.

import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { basename, dirname, join, resolve } from 'node:path';
import pLimit from 'p-limit';
import { messageOf } from '../../../protocol/errors.ts';
import type { PrunedWorktree } from '../../../protocol/proof.ts';
import { historyOf } from '../../git/checkout.ts';
import { nameSome } from '../../git/paths.ts';
import { deleteMerged, refsLeftBy } from '../../git/refs.ts';
import { deleteWorktree, keepRemains, keepWorktree, type Saved, type Unsaved } from '../../git/worktree.ts';
import { existing } from '../../store/database.ts';
import type { WorktreeRow } from '../../store/worktrees.ts';
import type { Context } from '../context.ts';
import { commit } from '../ledger/transactions.ts';
import { occupantsOf } from './occupants.ts';
import { checkoutOf, originOf, summaryOf, withWorktree } from './rows.ts';

export interface Removal {
  keptAt?: string | undefined;
  /** What its owner should know of one that was removed. */
  remark?: string | undefined;
  /** Why it is still there. */
  reason?: string;
}

/** Few removals run at once, because each is heavy on the disk. */
const fewAtOnce = pLimit(2);
const onePruneAtATime = pLimit(1);

async function objectionTo(ctx: Context, { path, gitDir }: WorktreeRow): Promise<string | undefined> {
  if (existsSync(join(gitDir, 'locked'))) return 'it is locked. To allow this: git worktree unlock PATH';
  const pointer = await readFile(join(gitDir, 'gitdir'), 'utf8').catch(() => '');
  const moved = dirname(resolve(gitDir, pointer.trimEnd()));
  if (pointer !== '' && moved !== path && existsSync(moved)) return `it has been moved to ${moved}.`;
  const occupants = await occupantsOf(ctx, path);
  return occupants.length > 0 ? `it is the working directory of ${nameSome(occupants)}.` : undefined;
}

async function save(ctx: Context, row: WorktreeRow): Promise<Saved | Unsaved> {
  const { id, path, branch, base, commonDir, keptCommit } = row;
  if (existsSync(path)) return keepWorktree(checkoutOf(row), base, `What was left in ${basename(path)}`);
  if (!existsSync(commonDir)) return { head: base, files: base, otherRefs: [] };
  return keepRemains(checkoutOf(row), branch, base, ctx.store.snapshots.latestCommit(id) ?? keptCommit ?? undefined);
}

async function keep(ctx: Context, row: WorktreeRow): Promise<Removal> {
  const wasGone = !existsSync(row.path);
  const saved = await save(ctx, row);
  if ('nested' in saved)
    return {
      reason: `another repository has files or commits in it, which no ref can hold: ${nameSome(saved.nested)}. Save those, and delete the folder.`,
    };
  // Somebody may have come in while its files were read.
  const reason = await objectionTo(ctx, row);
  if (reason) return { reason };
  await commit(ctx, () =>
    ctx.store.worktrees.update(row.id, { stage: 'removing', keptHead: saved.head, keptCommit: saved.files }),
  );
  const remarks = [
    wasGone && `The folder ${row.path} had been deleted or moved, so only what was committed, staged or reported there is kept.`,
    saved.otherRefs.length > 0 && `Other commits of that worktree are kept at ${nameSome(saved.otherRefs)}.`,
  ];
  return { remark: remarks.filter(Boolean).join(' ') || undefined };
}

async function remove(ctx: Context, row: WorktreeRow): Promise<Removal> {
  const { worktrees } = ctx.store;
  if (row.stage === 'making') return { reason: 'it is being made again.' };
  if (row.stage === 'removed') return { keptAt: summaryOf(row).keptAt };
  const reason = await objectionTo(ctx, row);
  const removal = reason ? { reason } : row.stage === 'ready' ? await keep(ctx, row) : {};
  if (removal.reason) return removal;
  await deleteWorktree(checkoutOf(row));
  await commit(ctx, () => worktrees.update(row.id, { stage: 'removed' }));
  return { ...removal, keptAt: summaryOf(existing(worktrees.find(row.id))).keptAt };
}

/** It never fails: whatever goes wrong is a reason to keep the worktree. */
export function removeWorktree(ctx: Context, workerId: string): Promise<Removal> {
  return withWorktree(ctx, workerId, (row) => fewAtOnce(() => remove(ctx, row))).catch((error) => ({ reason: messageOf(error) }));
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
  const { keptAt, reason } = await removeWorktree(ctx, row.id);
  if (reason) return { ...summaryOf(row), reason, deletedRefs: [], keptRefs: [] };
  // A repository that has gone, or is busy, only keeps its refs.
  const deletedRefs = await ctx.locks
    .inTurn(row.commonDir, () => deleteMerged(originOf(row), row.path, row.branch))
    .catch(() => []);
  const keptRefs = await refsLeftBy(historyOf(checkoutOf(row)), row.path, row.branch).catch(() => []);
  return { ...summaryOf(row), keptAt, deletedRefs, keptRefs };
}

/** For the worktrees of runs that have been pruned, or only those of one home. One that must be kept is tried again next time. */
export function pruneWorktrees(ctx: Context, homeId?: string): Promise<PrunedWorktree[]> {
  return onePruneAtATime(async () => {
    const pruned: PrunedWorktree[] = [];
    for (const row of ctx.store.worktrees.pruned(homeId)) pruned.push(await prune(ctx, row));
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
