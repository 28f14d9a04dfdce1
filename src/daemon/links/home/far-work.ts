// Fetches a remote worker's candidate. The remote host only names the commit, and the home computes the change itself.

import { dirname, posix } from 'node:path';
import { messageOf } from '../../../../protocol/errors.ts';
import type { Result } from '../../../../protocol/methods.ts';
import type { Report } from '../../../../protocol/objects.ts';
import type { Changes } from '../../../../protocol/proof.ts';
import { hasCompleteCommit, presentAmong } from '../../../git/bundles.ts';
import type { Checkout } from '../../../git/checkout.ts';
import { historyOf } from '../../../git/checkout.ts';
import { changedFiles } from '../../../git/differences.ts';
import { missingLfsFiles } from '../../../git/outside-content.ts';
import { keepCommit } from '../../../git/refs.ts';
import { git, isAncestor } from '../../../git/run.ts';
import { existing } from '../../../store/database.ts';
import type { DispatchRow } from '../../../store/dispatches.ts';
import { startOf } from '../../../store/texts.ts';
import type { WorkerRow } from '../../../store/workers.ts';
import { whereIs } from '../../../store/workers.ts';
import type { WorktreeRow } from '../../../store/worktrees.ts';
import type { Context } from '../../context.ts';
import { commit } from '../../ledger/transactions.ts';
import { changesView } from '../../views/proof.ts';
import { worktreeView } from '../../views/rows.ts';
import { codeErrors } from '../../wording/code.ts';
import { boundedPaths } from '../../worktrees/bounded-paths.ts';
import { checkoutOf } from '../../worktrees/rows.ts';
import type { DiffRange } from '../../worktrees/snapshots.ts';
import { makeCandidate, readDiff, sizeOfChange } from '../../worktrees/snapshots.ts';
import { farRowFor, findClone } from './far-places.ts';
import type { OutboundLinks } from './links.ts';
import { linkTo } from './orders.ts';
import { fetchCommit } from './transfers.ts';

/**
 * The commit to measure the change from. Normally that is the candidate's parent. If the remote host built the parent from
 * earlier candidates, the parent would land too, so the change is measured from the worktree's base.
 */
async function baseOf(ctx: Context, history: Checkout, row: WorktreeRow, dispatch: DispatchRow, commit: string): Promise<string> {
  const { tasks, snapshots, workers } = ctx.store;
  const [, parent, other] = (await git(history, ['rev-list', '--parents', '-1', commit, '--'])).split(' ');
  if (!parent || other) throw codeErrors.notACandidate(workers.get(row.id).host);
  const own = snapshots.versionsOf(row.id).filter(({ dispatchId }) => dispatchId !== dispatch.id);
  if (parent === row.base || own.some((version) => version.isMerged && version.commit === parent)) return parent;
  const earlier = tasks.allDependencies(dispatch.taskId).flatMap(({ workerId }) => snapshots.versionsOf(workerId ?? ''));
  for (const version of [...own, ...earlier]) if (await isAncestor(history, version.commit, parent)) return row.base;
  return parent;
}

/** Fetches the candidate, holds it with a local ref and recomputes its change. `claimed` is the remote host's version. */
export async function fetchCandidate(
  ctx: Context,
  links: OutboundLinks,
  row: WorktreeRow,
  dispatch: DispatchRow,
  claimed: Changes,
): Promise<Changes> {
  const [worker, history, { commit }] = [ctx.store.workers.get(row.id), historyOf(checkoutOf(ctx, row)), claimed];
  if (!(await hasCompleteCommit(history, commit))) {
    const link = await links.opened(worker.remoteId as string);
    await fetchCommit(ctx, link, history, worktreeView(worker)?.repository ?? '', commit, row.base);
  }
  const base = await baseOf(ctx, history, row, dispatch, commit);
  const missing = await missingLfsFiles(history, base, commit);
  if (missing.length > 0) throw codeErrors.lfsCannotCrossLink(boundedPaths(missing), worker.host);
  const files = await changedFiles(history, base, commit);
  return { ...claimed, ...sizeOfChange(files), base, ref: await keepCommit(history, row.path, commit) };
}

/** Call in the transaction that stores the candidate. `prune` looks at the newest candidate. */
export function noteArrived({ store }: Context, workerId: string, { commit }: Changes): void {
  store.worktrees.update(workerId, { keptCommit: commit });
}

/**
 * Fetches remote work into `checkout`, if that is a clone of the same repository. For work that had no local repository when it
 * was reported, such as a task given outside any checkout.
 */
export async function importFarWork(ctx: Context, links: OutboundLinks, checkout: Checkout, workerId: string): Promise<void> {
  const { workers, worktrees, snapshots, dispatches } = ctx.store;
  const worker = workers.get(workerId);
  const [there, versions] = [worktreeView(worker), snapshots.versionsOf(workerId)];
  const newest = versions.at(-1);
  if (whereIs(worker).is !== 'far' || !there || !newest) return;
  await ctx.locks.withLock(`adopting ${workerId}`, async () => {
    if (worktrees.find(workerId)) return;
    const isSame =
      (await presentAmong(historyOf(checkout), [there.base, newest.base])).length > 0 ||
      (await findClone(await links.opened(worker.remoteId as string), checkout, there.checkout ?? dirname(there.repository)));
    if (!isSame) return;
    const folder = posix.join('/', there.folder ?? '').slice(1);
    const row = await farRowFor(ctx, checkout, worker, { folder, base: newest.base });
    const brought = new Map<string, Changes>();
    for (const { dispatchId, base } of versions.filter(({ isMerged }) => !isMerged)) {
      const claimed = changesView(ctx, existing(snapshots.of(dispatchId)));
      brought.set(dispatchId, await fetchCandidate(ctx, links, { ...row, base }, dispatches.get(dispatchId), claimed));
    }
    await commit(ctx, () => {
      worktrees.add({ ...row, keptCommit: newest.commit });
      for (const [dispatchId, changes] of brought) snapshots.add(worker.runId, dispatchId, changes);
    });
  });
}

/** A candidate that has been fetched is diffed locally, so `diff` works while the link is down. */
export async function diffOnWorkerHost(
  ctx: Context,
  links: OutboundLinks,
  worker: WorkerRow,
  range: DiffRange,
): Promise<Result<'diff'>> {
  const link = range.commit && ctx.store.worktrees.find(worker.id) ? undefined : await linkTo(links, worker);
  return link ? link.request('relay_diff', { worker: worker.id, ...range }) : readDiff(ctx, worker.id, range);
}

/** Takes a snapshot for `accept`. A failure is only a warning, because `accept` must succeed without a snapshot. */
export async function snapshotOnWorkerHost(
  ctx: Context,
  links: OutboundLinks,
  dispatch: DispatchRow,
  { outcome, summary, files }: Report,
): Promise<{ changes?: Changes; warning?: string }> {
  const [worker, row] = [ctx.store.workers.get(dispatch.workerId), ctx.store.worktrees.find(dispatch.workerId)];
  if (worker.worktree === null) return {};
  const report = { outcome, summary: startOf(summary), files };
  try {
    const link = await linkTo(links, worker);
    if (!link) return { changes: (await makeCandidate(ctx, dispatch, report, null)).changes };
    const { changes: claimed } = await link.request('relay_snapshot', { worker: worker.id, report });
    if (!row) return { changes: claimed };
    const changes = await fetchCandidate(ctx, links, row, dispatch, claimed);
    await commit(ctx, () => noteArrived(ctx, worker.id, changes));
    return { changes };
  } catch (error) {
    return {
      warning: `No snapshot could be taken, so there is nothing to merge. The worktree is as it was. ${messageOf(error)}`,
    };
  }
}
