import { type Change, order } from '../../../protocol/changes.ts';
import { LIMITS } from '../../../protocol/limits.ts';
import type { DownItem } from '../../../protocol/relay.ts';
import { type WorkerRow, whereIs } from '../../store/workers.ts';
import type { Actor, Context } from '../context.ts';
import { linkErrors } from '../wording/links.ts';
import { publish } from './subscribers.ts';

type Queued = Change | DownItem['change'];

const ORDERS = new Set<string>(order.options.map(({ shape }) => shape.type.value));

/**
 * A full queue refuses these, because their number has no bound. The rest, reports above all, are bounded by what exists already.
 */
const OPEN_ENDED = new Set<Queued['type']>(['place', 'dispatched', 'told', 'asked', 'escalated']);

function asSent(change: Queued): Queued {
  if (change.type !== 'ended' || !change.report) return change;
  // An order must fit the limits of a request, and the worker's host has no use for these.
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
  // Each holds the whole of an attempt's usage, and another follows the attempt's end. A long outage must leave room for the rest.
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
    // These are dropped, not refused: a hook cannot try again later, and the report or the exit that follows says more.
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
