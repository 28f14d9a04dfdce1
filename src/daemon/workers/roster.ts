// Creates and releases workers, and checks whether a worker can take a name, take work or be rebound.

import { isUnfinished } from '../../../protocol/states.ts';
import type { Options } from '../../../protocol/terms.ts';
import { type WorkerRow, whereIs } from '../../store/workers.ts';
import { requireIdle, requireOpen, requirePresent } from '../access/lookup.ts';
import type { Actor, Context } from '../context.ts';
import { enqueue } from '../ledger/outbox.ts';
import { record } from '../ledger/record.ts';
import { linkErrors } from '../wording/links.ts';
import { reviewErrors } from '../wording/reviews.ts';
import { workerErrors } from '../wording/workers.ts';

/** The work that a worker is about to get. `taskId` is absent for a new task. */
type NextWork = Pick<Options, 'review'> & { taskId?: string };

export function requireFreeName({ store }: Context, actor: Actor, runId: string, name: string): void {
  const holder = store.workers.named(name, runId);
  const active = holder && store.dispatches.activeOf(holder.id);
  if (holder?.presence === 'present') throw workerErrors.nameInUse(actor, holder, !active);
  if (holder && active) throw workerErrors.nameHeldByDispatch(actor, holder, active);
}

/** `link` is the link to the worker's host, or undefined for a local worker. */
export function createWorker(
  ctx: Context,
  actor: Actor,
  { id, name }: Pick<WorkerRow, 'id' | 'name'>,
  runId: string,
  link: { id: string; name: string } | undefined,
): WorkerRow {
  const { workers, remotes, runs } = ctx.store;
  requireFreeName(ctx, actor, runId, name);
  if (link && !remotes.find(link.id)) throw linkErrors.removed();
  // Tell the run's other hosts the new name, so that they can refuse a report that falsely uses it.
  for (const linkId of workers.linksOf(runId)) {
    if (linkId !== link?.id)
      enqueue(ctx, actor, linkId, id, { type: 'named', run: { id: runId, name: runs.get(runId).name }, name });
  }
  return workers.add({ id, runId, name, remoteId: link?.id ?? null, host: link?.name ?? null });
}

/**
 * New work in the same worktree would include an earlier unapproved change. So it is allowed only after that review has ended,
 * and only if the new work has its own review or explicitly has none.
 */
function requireNothingUnreviewed({ store }: Context, actor: Actor, worker: WorkerRow, { taskId, review }: NextWork): void {
  const last = store.dispatches.newestOf(worker.id);
  const task = last?.isUnapproved && last.taskId !== taskId ? store.tasks.get(last.taskId) : undefined;
  if (!task || !store.tasks.optionsOf(task).review) return;
  if (isUnfinished(task.state)) throw reviewErrors.inReview(actor, task);
  if (review === undefined) throw reviewErrors.hasUnreviewedChange(worker);
}

/** For work that is given by hand. */
export function requireAvailable(ctx: Context, actor: Actor, worker: WorkerRow, next: NextWork): WorkerRow {
  if (worker.taskId !== null) throw workerErrors.ownedByTask(actor, worker);
  requireNothingUnreviewed(ctx, actor, requireIdle(ctx, worker), next);
  const where = whereIs(requirePresent(actor, worker));
  if (where.is === 'far' && worker.launched && ctx.store.remotes.hasQueued(where.linkId, worker.id, 'stop_asked'))
    throw workerErrors.stopUnderWay(worker);
  return worker;
}

export function requireRebindable({ store }: Context, actor: Actor, worker: WorkerRow): WorkerRow {
  if (requireOpen(actor, worker).presence === 'released') throw workerErrors.released(worker);
  if (store.dispatches.activeOf(worker.id)?.state === 'stopping') throw workerErrors.stopping(worker);
  return worker;
}

export function releaseWorker(ctx: Context, actor: Actor, worker: WorkerRow): void {
  record(ctx, actor, requireIdle(ctx, requireOpen(actor, worker)).id, { type: 'released' });
}
