import { type Change, order } from '../../../protocol/changes.ts';
import { SaidsoError } from '../../../protocol/errors.ts';
import { LIMITS } from '../../../protocol/limits.ts';
import type { Actor } from '../../../protocol/objects.ts';
import type { DownItem } from '../../../protocol/relay.ts';
import type { WorkerRow } from '../../store/workers.ts';
import type { Daemon } from '../daemon.ts';

type Queued = Change | DownItem['change'];

const ORDERS = new Set<string>(order.options.map(({ shape }) => shape.type.value));

/** These can go on without end. All else, reports above all, is bounded by what exists already, and always finds room. */
const OPEN_ENDED = new Set<Queued['type']>(['place', 'dispatched', 'told', 'asked', 'escalated']);

/** Queues a change for the other end of a link, in the same transaction as the change itself. */
export function enqueue(daemon: Daemon, peerId: string, worker: string, change: Queued, actor: Actor | null): void {
  const { peers, db } = daemon.store;
  const peer = peers.find(peerId);
  if (!peer) return;
  if (peer.sent - peer.acknowledged >= LIMITS.linkQueueItems || peer.queuedBytes >= LIMITS.linkQueueBytes) {
    // It stays in this host's own audit trail.
    if (change.type === 'refused' && change.report === null) return;
    // A hook cannot try again later, and the report or the exit that follows says more.
    if (change.type === 'agent_activity' || change.type === 'agent_seen') return;
    if (OPEN_ENDED.has(change.type)) {
      throw new SaidsoError(
        'limit_exceeded',
        'The queue of the link is full, so this was not stored.',
        'Try again when the link is back. A report is still taken.',
      );
    }
  }
  peers.enqueue(peer, { worker, actor, change });
  db.afterCommit(() => (peer.role === 'link' ? daemon.links.find(peerId)?.push() : daemon.waiters.wake(peerId)));
}

/** Orders go to the worker's host and observations to the run's home, so no change is ever sent back. */
export function forward(daemon: Daemon, worker: WorkerRow, change: Change, actor: Actor | null): void {
  if (worker.peerId !== null && ORDERS.has(change.type) === (worker.host !== null))
    enqueue(daemon, worker.peerId, worker.id, change, actor);
}
