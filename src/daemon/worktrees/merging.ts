// Merges the snapshot of a dispatch into a caller's checkout.

import { SaidsoError } from '../../../protocol/errors.ts';
import type { Result } from '../../../protocol/methods.ts';
import type { Changes } from '../../../protocol/proof.ts';
import type { Checkout } from '../../git/checkout.ts';
import { type Merged, mergeInto } from '../../git/merge.ts';
import { nameSome } from '../../git/paths.ts';
import { commitAt } from '../../git/run.ts';
import { successorOf } from '../../git/succession.ts';
import type { DispatchRow } from '../../store/dispatches.ts';
import { type WorkerRow, whereIs } from '../../store/workers.ts';
import { quote } from '../../text/quote.ts';
import type { Context } from '../context.ts';
import type { JobSurroundings } from '../dispatches/check-surroundings.ts';
import { changesView } from '../ledger/proof-views.ts';
import { worktreeView } from '../ledger/views.ts';
import { checkoutAt, inTurn } from './rows.ts';

function requireMergeable(ctx: Context, { id, state, workerId, endedAt }: DispatchRow, force: boolean): Changes {
  const snapshot = ctx.store.snapshots.of(id);
  const worker = requireWorktree(ctx.store.workers.get(workerId));
  if (snapshot && (state === 'succeeded' || force)) return changesView(ctx, snapshot, 'short');
  const refuse = (why: string, next: string): SaidsoError =>
    new SaidsoError('conflict', `Dispatch ${id} of ${worker.name} ${why}.`, next);
  if (snapshot) throw refuse(`has ${state}`, `To take its work all the same: saidso merge ${id} --force`);
  if (endedAt === null) throw refuse(`is ${state}, and has no snapshot yet`, `saidso show ${id}`);
  const keptAt = worktreeView(worker)?.keptAt;
  throw refuse(
    'has no snapshot',
    keptAt ? `What its worktree held is at ${keptAt}.` : `To see what its worktree holds: saidso diff ${id}`,
  );
}

export function requireWorktree(worker: WorkerRow): WorkerRow {
  if (worker.worktree !== null) return worker;
  throw new SaidsoError(
    'invalid_params',
    `Worker ${worker.name} has no worktree, so saidso has no record of what it changed.`,
    'Start workers with --worktree.',
  );
}

/**
 * Refuses to merge a far worker's snapshot until the caller has fetched it. The daemon does not fetch it, because a link's
 * command need not be ssh, and the person may want to look first.
 */
async function requireFetched(
  checkout: Checkout,
  worker: WorkerRow,
  dispatchId: string,
  { commit, ref }: Changes,
): Promise<void> {
  const fetched = `refs/saidso/fetched/${dispatchId}`;
  if ((await commitAt(checkout, fetched)) === commit) return;
  // The far host chose these words, and they become an argument of git.
  if (!ref.startsWith('refs/saidso/'))
    throw new SaidsoError('conflict', `${worker.host} names a ref for that work which is none of saidso's.`, 'saidso link list');
  const source = [`${worker.host}:${worktreeView(worker)?.repository}`, `${ref}:${fetched}`].map(quote).join(' ');
  throw new SaidsoError(
    'conflict',
    `The work of ${worker.name} is on ${worker.host}. Fetch it, then merge again.`,
    `git fetch ${source}`,
  );
}

function clashError(worker: WorkerRow, dispatchId: string, merged: Extract<Merged, { clashes: string[] }>): SaidsoError {
  const isOwnEdit = merged.with === 'edits';
  return new SaidsoError(
    'conflict',
    `The work of ${worker.name} clashes with ${isOwnEdit ? 'your uncommitted edits' : "this branch's commits"} in ${nameSome(merged.clashes)}. Nothing was changed.`,
    isOwnEdit
      ? 'Commit those, move them away or run git stash -u, then merge again.'
      : `To resolve it yourself, run git merge on the commit that this shows: saidso show ${dispatchId}`,
  );
}

function describeSentBack({ store }: Context, { name, taskId }: WorkerRow, dispatch: DispatchRow): string | undefined {
  const task = taskId === null || dispatch.state !== 'succeeded' ? undefined : store.tasks.find(taskId);
  if (!task) return undefined;
  if (task.state !== 'succeeded') return `Task ${name} has been sent back, and this is the work that it had before.`;
  return task.unmet > 0 ? `A task before ${name} has been sent back, and this brings in the work that it had before.` : undefined;
}

function warningOf(worker: WorkerRow, undone: string[], nested: string[], sentBack: string | undefined): string | undefined {
  const warnings = [
    sentBack,
    undone.length > 0 &&
      `This undoes the earlier work of ${worker.name} on ${nameSome(undone)}, which its worktree no longer had.`,
    nested.length > 0 &&
      `Any files and commits that ${worker.name} made in ${nameSome(nested)} are not merged. They are only in ${worktreeView(worker)?.path}.`,
  ];
  return warnings.filter(Boolean).join('\n') || undefined;
}

export async function mergeWork(
  ctx: Context,
  asker: JobSurroundings,
  dispatch: DispatchRow,
  force: boolean,
): Promise<Result<'merge'>> {
  const [worker, changes] = [ctx.store.workers.get(dispatch.workerId), requireMergeable(ctx, dispatch, force)];
  const checkout = await checkoutAt(ctx, asker);
  if (whereIs(worker).is === 'far') await requireFetched(checkout, worker, dispatch.id, changes);
  else if (!(await commitAt(checkout, changes.commit))) {
    const message = `The work of ${worker.name} is in ${worktreeView(worker)?.repository}, and ${checkout.directory} does not have it.`;
    throw new SaidsoError('invalid_params', message, 'Run this in a checkout of that repository.');
  }
  const message = `Merge the work of ${worker.name}`;
  const earlier = ctx.store.snapshots
    .before(worker.id, dispatch.id)
    .map((each) => ({ ...each, isSameTask: each.firstAttempt === dispatch.firstAttempt }));
  return inTurn(checkout.commonDir, async () => {
    const { commit, undone, isRewritten } = await successorOf(checkout, changes, earlier, message);
    if (isRewritten && undone.length > 0 && !force) {
      const why = `${worker.name} has rewritten commits that you had merged, and its work would undo their changes to ${nameSome(undone)}.`;
      throw new SaidsoError('conflict', `${why} Nothing was changed.`, `If that is meant: saidso merge ${dispatch.id} --force`);
    }
    const merged = await mergeInto(checkout, commit, message);
    if ('clashes' in merged) throw clashError(worker, dispatch.id, merged);
    return { ...merged, warning: warningOf(worker, undone, changes.nested, describeSentBack(ctx, worker, dispatch)) };
  });
}
