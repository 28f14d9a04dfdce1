// Gives a task the code of the tasks before it. This runs on the host that has their worktrees.

import { SaidsoError } from '../../../protocol/errors.ts';
import type { Params, Result } from '../../../protocol/methods.ts';
import type { Checkout } from '../../git/checkout.ts';
import { historyOf } from '../../git/checkout.ts';
import { combine, type Work } from '../../git/combine.ts';
import { markedFiles } from '../../git/markers.ts';
import { nameSome } from '../../git/paths.ts';
import { keepCommit } from '../../git/refs.ts';
import { isAncestor, tryGit } from '../../git/run.ts';
import type { WorktreeRow } from '../../store/worktrees.ts';
import { quote } from '../../text/quote.ts';
import type { Context } from '../context.ts';
import type { JobSurroundings } from '../dispatches/check-surroundings.ts';
import { changesView } from '../ledger/proof-views.ts';
import { commit } from '../ledger/transactions.ts';
import { planWorktree } from './making.ts';
import { removeWorktree } from './removing.ts';
import { checkoutOf, withWorktree } from './rows.ts';

export type Beginning = Result<'relay_combine'>;

/** Work in another repository has nothing to add to this one. */
function workIn(ctx: Context, commonDir: string, dispatchIds: string[]): Work[] {
  const { dispatches, workers, worktrees, snapshots } = ctx.store;
  return dispatchIds.toSorted().flatMap((id) => {
    const { workerId } = dispatches.get(id);
    const [{ name }, snapshot] = [workers.get(workerId), snapshots.of(id)];
    if (worktrees.find(workerId)?.commonDir !== commonDir) return [];
    if (snapshot) return { ...changesView(ctx, snapshot, 'short'), name, earlier: snapshots.before(workerId, id) };
    throw new SaidsoError(
      'conflict',
      `Task ${name} was settled with no snapshot, so its code cannot be passed on.`,
      `Have it report again: saidso task retry ${quote(name)} --note TEXT. Then retry this task.`,
    );
  });
}

async function markersIn(repository: Checkout, commit: string | null): Promise<Beginning['markers']> {
  const files = commit ? await markedFiles(historyOf(repository), commit) : [];
  return commit && files.length > 0 ? { commit, files: nameSome(files) } : undefined;
}

/** The worktree is put away, and the launch makes it again from what is kept. So a crash at any point loses none of its files. */
async function moveOnto(ctx: Context, { id, path }: WorktreeRow, repository: Checkout, base: string): Promise<void> {
  const { reason } = await removeWorktree(ctx, id);
  if (reason) {
    const message = `The tasks before it have new code, which cannot be brought into ${path}: ${reason}`;
    throw new SaidsoError('conflict', message, 'Mend that, then retry this task.');
  }
  await withWorktree(ctx, id, async ({ keptCommit, branch }) => {
    const own = { name: ctx.store.workers.get(id).name, commit: keptCommit as string };
    const before = { name: 'the tasks before it', commit: base, head: base, base, earlier: [] };
    const { commit: files } = await combine(repository, own, [before]);
    await keepCommit(repository, path, files);
    if (await isAncestor(repository, `refs/heads/${branch}`, files))
      await tryGit(repository, ['branch', '--force', '--no-track', branch, files]);
    await commit(ctx, () => ctx.store.worktrees.update(id, { base, keptHead: files, keptCommit: files }));
  });
}

/** For a retry. A task before it may have been sent back since its last attempt. */
async function catchUp(ctx: Context, row: WorktreeRow, dispatchIds: string[]): Promise<Beginning> {
  const repository = { ...checkoutOf(row), directory: row.commonDir, gitDir: row.commonDir };
  const start = { name: 'the tasks before it', commit: row.base };
  const { commit: base } = await combine(repository, start, workIn(ctx, row.commonDir, dispatchIds));
  if (base !== row.base) await moveOnto(ctx, row, repository, base);
  const kept = ctx.store.worktrees.find(row.id)?.keptCommit ?? null;
  return { base, markers: (await markersIn(repository, kept)) ?? (await markersIn(repository, base)) };
}

export async function combineWork(
  ctx: Context,
  asker: JobSurroundings,
  { base: revision, dispatches, worker }: Omit<Params<'relay_combine'>, 'cwd'>,
): Promise<Beginning> {
  const row = worker === undefined ? undefined : ctx.store.worktrees.find(worker);
  if (row) return catchUp(ctx, row, dispatches);
  const { origin, base } = await planWorktree(ctx, asker, revision);
  const combined = await combine(origin, { name: 'its base', commit: base }, workIn(ctx, origin.commonDir, dispatches));
  return { base: combined.commit, markers: combined.hasMarkers ? await markersIn(origin, combined.commit) : undefined };
}
