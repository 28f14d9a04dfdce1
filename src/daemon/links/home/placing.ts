// Starts, adopts or rebinds a worker behind a link.

import type { AttemptOrder } from '../../../../protocol/changes.ts';
import { SaidsoError } from '../../../../protocol/errors.ts';
import type { Placement } from '../../../../protocol/placement.ts';
import type { WorkerRow } from '../../../store/workers.ts';
import type { Actor, Context } from '../../context.ts';
import { enqueue } from '../../ledger/outbox.ts';
import { waitUntil } from '../../ledger/waiters.ts';
import type { OutboundLinks } from './links.ts';
import { linkTo } from './orders.ts';

const PLACEMENT_MS = 30_000;

/** Queues the placement like any other order, so that a dropped link cannot leave a remote process unknown to the home. */
export function orderPlacement(
  ctx: Context,
  actor: Actor,
  linkId: string,
  worker: WorkerRow,
  placement: Placement,
  firstTask?: AttemptOrder,
): void {
  const { runs, workers } = ctx.store;
  const { id, name } = runs.get(worker.runId);
  const isFirstThere = !workers.presentAt(linkId).some((other) => other.runId === id && other.pid !== null);
  const siblings = isFirstThere ? workers.names(id) : [];
  workers.update(worker.id, { placing: 1, placementError: null });
  enqueue(ctx, actor, linkId, worker.id, {
    type: 'place',
    run: { id, name },
    name: worker.name,
    placement,
    options: { checkJobs: runs.settingsOf(id).checkJobs },
    siblings,
    firstTask,
  });
}

/** Waits for the placement's result. If the link fails first, the order stays queued and this resolves to a warning. */
export async function awaitPlacement(ctx: Context, links: OutboundLinks, workerId: string): Promise<string | undefined> {
  const link = await linkTo(links, ctx.store.workers.get(workerId));
  if (!link) return undefined;
  const isPlacing = await waitUntil(ctx, { topics: [workerId, link.id], timeoutMs: PLACEMENT_MS }, (isLast) => {
    const { placementError, setup, placing } = ctx.store.workers.get(workerId);
    if (placementError && setup !== 'failed') throw SaidsoError.from(JSON.parse(placementError));
    return placing && link.isUp && !isLast ? undefined : placing;
  });
  return isPlacing ? `${link.name} has not confirmed this yet. It is queued, and happens when the link is back.` : undefined;
}
