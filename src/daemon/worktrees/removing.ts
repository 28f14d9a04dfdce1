// Removes a worktree, but only once all that is in it is reachable from a ref.

import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { basename, dirname, join, resolve } from 'node:path';
import pLimit from 'p-limit';
import { messageOf } from '../../../protocol/errors.ts';
import type { PrunedWorktree } from '../../../protocol/proof.ts';
import { nameSome } from '../../git/paths.ts';
import { deleteMerged } from '../../git/refs.ts';
import type { Kept } from '../../git/worktree.ts';
import { deleteWorktree, keepRemains, keepWorktree } from '../../git/worktree.ts';
import { existing } from '../../store/database.ts';
import type { WorktreeRow } from '../../store/worktrees.ts';
import type { Context } from '../context.ts';
import { commit } from '../ledger/transactions.ts';
import { occupantsOf } from './occupants.ts';
import { checkoutOf, inTurn, originOf, summaryOf, withWorktree } from './rows.ts';
import { lineageOfWork } from './snapshots.ts';
/** One or the other. */
export interface Removal {
  keptAt?: string | undefined;
  /** Why it is still there. */
  reason?: string;
}

/** Each takes the disk's whole attention. */
const fewAtOnce = pLimit(2);

async function objectionTo(ctx: Context, { path, gitDir }: WorktreeRow): Promise<string | undefined> {
  if (existsSync(join(gitDir, 'locked'))) return 'it is locked. To allow this: git worktree unlock PATH';
  const pointer = await readFile(join(gitDir, 'gitdir'), 'utf8').catch(() => '');
  const moved = dirname(resolve(gitDir, pointer.trimEnd()));
  if (pointer !== '' && moved !== path && existsSync(moved)) return `it has been moved to ${moved}.`;
  const occupants = await occupantsOf(ctx, path);
  return occupants.length > 0 ? `it is the working directory of ${nameSome(occupants)}.` : undefined;
}

/** Resolves to why not, if its work cannot all be kept. */
async function keep(ctx: Context, row: WorktreeRow): Promise<string | undefined> {
  const { id, path, branch, base, commonDir } = row;
  const { snapshots, worktrees } = ctx.store;
  let kept: Kept = { head: base, files: base };
  if (existsSync(path)) {
    const { nested, ...commits } = await keepWorktree(
      checkoutOf(row),
      lineageOfWork(ctx, row),
      `What was left in ${basename(path)}`,
    );
    if (nested.length > 0)
      return `another repository has files or commits in it, which no ref can hold: ${nameSome(nested)}. Save those, and delete the folder.`;
    kept = commits;
  } else if (existsSync(commonDir))
    kept = await keepRemains(checkoutOf(row), branch, base, snapshots.latestCommit(id) ?? row.keptCommit ?? undefined);
  // Somebody may have come in while its files were read.
  const objection = await objectionTo(ctx, row);
  if (!objection)
    await commit(ctx, () => worktrees.update(id, { stage: 'removing', keptHead: kept.head, keptCommit: kept.files }));
  return objection;
}

async function remove(ctx: Context, row: WorktreeRow): Promise<Removal> {
  const { worktrees } = ctx.store;
  if (row.stage === 'making') return { reason: 'it is being made again.' };
  if (row.stage !== 'removed') {
    const reason = (await objectionTo(ctx, row)) ?? (row.stage === 'ready' ? await keep(ctx, row) : undefined);
    if (reason) return { reason };
    await deleteWorktree(checkoutOf(row));
    await commit(ctx, () => worktrees.update(row.id, { stage: 'removed' }));
  }
  return { keptAt: summaryOf(existing(worktrees.find(row.id))).keptAt };
}

/** It never fails: whatever goes wrong is a reason to keep the worktree. */
export function removeWorktree(ctx: Context, workerId: string): Promise<Removal> {
  return withWorktree(ctx, workerId, (row) => fewAtOnce(() => remove(ctx, row))).catch((error) => ({ reason: messageOf(error) }));
}

export function describeKept(path: string, reason: string): string {
  return `The worktree ${path} is kept: ${reason}`;
}

/** For the worktrees of runs that have been pruned. One that must be kept is tried again by each later prune. */
export async function pruneWorktrees(ctx: Context): Promise<PrunedWorktree[]> {
  const pruned: PrunedWorktree[] = [];
  for (const row of ctx.store.worktrees.pruned()) {
    const removal = await removeWorktree(ctx, row.id);
    // A repository that has gone, or is busy, only keeps its refs.
    const deletedRefs = removal.reason
      ? []
      : await inTurn(row.commonDir, () => deleteMerged(originOf(row), row.path, row.branch)).catch(() => []);
    if (!removal.reason) await commit(ctx, () => ctx.store.worktrees.remove(row.id));
    pruned.push({ ...summaryOf(row), ...removal, deletedRefs });
  }
  return pruned;
}
