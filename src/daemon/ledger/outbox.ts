import { type Change, order } from '../../../protocol/changes.ts';
import { LIMITS } from '../../../protocol/limits.ts';
import type { DownItem } from '../../../protocol/relay.ts';
import { type WorkerRow, whereIs } from '../../store/workers.ts';
import type { Actor, Context } from '../context.ts';
import { linkErrors } from '../wording/links.ts';
import { publish } from './publish.ts';

type Queued = Change | DownItem['change'];

const ORDERS = new Set<string>(order.options.map(({ shape }) => shape.type.value));

/**
 * A full queue refuses these changes, because their number has no bound. The others, including reports, are bounded by the
 * workers and dispatches that already exist.
 */
const OPEN_ENDED = new Set<Queued['type']>(['place', 'dispatched', 'told', 'asked', 'escalated']);

function asSent(change: Queued): Queued {
  if (change.type !== 'ended' || !change.report) return change;
  // Drop what the worker's host does not need, so that the order fits in a request.
  const { report, changes } = change;
  return {
    ...change,
    report: { ...report, data: undefined, because: undefined },
    changes: changes && { ...changes, files: [], unchanged: [], ignored: [], nested: [] },
  };
}

/** Queues a change for the other end of a link, in the same transaction as the change itself. */
export function enqueue(ctx: Context, actor: Actor, remoteId: string, worker: string, change: Queued): void {
  const { remotes } = ctx.store;
  const remote = remotes.find(remoteId);
  if (!remote) return;
  // Drop interim usage once the queue is a tenth full, so that a long outage leaves room for other changes. Nothing is lost: each
  // `used` holds the attempt's total, and a last one follows the attempt's end.
  const isInterim = change.type === 'used' && ctx.store.dispatches.get(change.dispatch).endedAt === null;
  if (
    isInterim &&
    remote.sent - remote.acknowledged >= LIMITS.linkQueueItems / 10 &&
    ctx.store.workers.get(worker).presence === 'present'
  )
    return;
  if (remote.sent - remote.acknowledged >= LIMITS.linkQueueItems || remote.queuedBytes >= LIMITS.linkQueueBytes) {
    // A refusal with no report is not sent. It stays in this host's own audit trail.
    if (change.type === 'refused' && change.report === null) return;
    // Dropped instead of refused, because a hook cannot retry, and the report or exit that follows says more.
    if (change.type === 'agent_activity' || change.type === 'agent_seen') return;
    if (OPEN_ENDED.has(change.type)) throw linkErrors.queueFull();
  }
  remotes.enqueue(remote, { worker, actor: actor.signature, change: asSent(change) });
  publish(ctx, 'queued', remoteId);
}

/** Orders go to the worker's host and observations to the run's home, so no change is ever sent back. */
export function forward(ctx: Context, actor: Actor, worker: WorkerRow, change: Change): void {
  const where = whereIs(worker);
  if (where.is === 'far' && ORDERS.has(change.type)) enqueue(ctx, actor, where.linkId, worker.id, change);
  if (where.is === 'guest' && !ORDERS.has(change.type)) enqueue(ctx, actor, where.homeId, worker.id, change);
}
