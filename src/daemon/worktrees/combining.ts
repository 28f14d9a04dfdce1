// Gives a task the code of the tasks before it. This runs on the host that has their worktrees.

import type { Params, Result } from '../../../protocol/methods.ts';
import { type Checkout, historyOf } from '../../git/checkout.ts';
import { carryOver, combine, type Work } from '../../git/combine.ts';
import { newestAmong } from '../../git/commits.ts';
import { markedFiles, markersLeft } from '../../git/markers.ts';
import { nameSome } from '../../git/paths.ts';
import { keepCommit } from '../../git/refs.ts';
import { moveBranch } from '../../git/worktree.ts';
import type { CallerEnvironment } from '../../process/environments.ts';
import { existing } from '../../store/database.ts';
import type { WorktreeRow } from '../../store/worktrees.ts';
import type { Context } from '../context.ts';
import { commit } from '../ledger/transactions.ts';
import { worktreeErrors } from '../wording/worktrees.ts';
import { planWorktree } from './making.ts';
import { removeWorktree } from './removing.ts';
import { checkoutOf, withWorktree } from './rows.ts';
import { snapshotOf } from './snapshots.ts';

export type Beginning = Result<'relay_combine'>;

/** Work in another repository has nothing to add to this one. */
function workIn(ctx: Context, commonDir: string, dispatchIds: string[]): Work[] {
  const { dispatches, workers, worktrees, snapshots } = ctx.store;
  return dispatchIds.toSorted().flatMap((id) => {
    const { workerId } = dispatches.get(id);
    const [{ name }, versions] = [workers.get(workerId), snapshots.versionsOf(workerId)];
    if (worktrees.find(workerId)?.commonDir !== commonDir) return [];
    const commit = versions.find(({ dispatchId }) => dispatchId === id)?.commit;
    if (commit) return { name, commit, versions };
    throw worktreeErrors.nothingToPassOn(name);
  });
}

async function markersIn(repository: Checkout, commit: string): Promise<Beginning['markers']> {
  const files = await markedFiles(historyOf(repository), commit);
  return files.length > 0 ? { commit, files: nameSome(files) } : undefined;
}

/**
 * The worktree is put away, and the launch makes it again from what is kept. So a crash at any point loses none of its files.
 * Resolves to the files whose changes had to give way.
 */
async function moveOnto(
  ctx: Context,
  { id, path }: WorktreeRow,
  repository: Checkout,
  base: string,
): Promise<Beginning['undone']> {
  const { reason } = await removeWorktree(ctx, id);
  if (reason) throw worktreeErrors.notUpdated(path, reason);
  return withWorktree(ctx, id, async (row) => {
    const own = { ...(await snapshotOf(ctx, row, checkoutOf(ctx, row))), name: ctx.store.workers.get(id).name };
    const { commit: files, yielded } = await carryOver(repository, own, base);
    await keepCommit(repository, path, files);
    await moveBranch(repository, row.branch, files);
    const trail = JSON.stringify([{ kind: 'committed', commit: files, parents: [base] }]);
    await commit(ctx, () => ctx.store.worktrees.update(id, { base, keptHead: files, keptCommit: files, trail }));
    return yielded.length > 0 ? { commit: row.keptCommit as string, files: nameSome(yielded) } : undefined;
  });
}

/**
 * The conflict markers that a retry must resolve. Files that the last attempt resolved are not listed, but the retry's report is
 * still checked for their markers.
 */
async function markersForRetry(ctx: Context, repository: Checkout, id: string): Promise<Beginning['markers']> {
  const { base, stage, keptCommit } = existing(ctx.store.worktrees.find(id));
  const latest = (stage === 'removed' ? keptCommit : (ctx.store.snapshots.versionsOf(id).at(-1)?.commit ?? keptCommit)) ?? base;
  const markers = (await markersIn(repository, latest)) ?? (await markersIn(repository, base));
  return markers && { ...markers, files: nameSome(await markersLeft(historyOf(repository), markers.commit, latest)) };
}

/** For a retry. If a task before it has been sent back since, their work is merged afresh: the old clashes may be gone. */
async function catchUp(ctx: Context, row: WorktreeRow, root: string, dispatchIds: string[]): Promise<Beginning> {
  const repository = historyOf(checkoutOf(ctx, row));
  const works = workIn(ctx, row.commonDir, dispatchIds);
  const newest = await newestAmong(repository, [row.base, ...works.map((work) => work.commit)]);
  if (newest.every((each) => each === row.base))
    return { root, base: row.base, markers: await markersForRetry(ctx, repository, row.id) };
  const { commit: base } = await combine(repository, { name: 'its base', commit: root }, works);
  const undone = await moveOnto(ctx, row, repository, base);
  return { root, base, markers: await markersForRetry(ctx, repository, row.id), undone };
}

/** For a retry, `base` is the `root` that the first attempt was given. */
export async function combineWork(
  ctx: Context,
  caller: CallerEnvironment,
  { base: revision, dispatches, worker }: Omit<Params<'relay_combine'>, 'cwd'>,
): Promise<Beginning> {
  const row = worker === undefined ? undefined : ctx.store.worktrees.find(worker);
  if (row) return catchUp(ctx, row, revision ?? row.base, dispatches);
  const { origin, base: root } = await planWorktree(ctx, caller, revision);
  const combined = await combine(origin, { name: 'its base', commit: root }, workIn(ctx, origin.commonDir, dispatches));
  return { root, base: combined.commit, markers: combined.hasMarkers ? await markersIn(origin, combined.commit) : undefined };
}
