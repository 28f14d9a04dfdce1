// Starts, adopts or rebinds a worker behind a link.

import { SaidsoError } from '../../../../protocol/errors.ts';
import type { Worker } from '../../../../protocol/objects.ts';
import type { Placement } from '../../../../protocol/placement.ts';
import type { Feature } from '../../../../protocol/traits.ts';
import type { RemoteRow } from '../../../store/remotes.ts';
import { type WorkerRow, whereIs } from '../../../store/workers.ts';
import { withWarning } from '../../../text/warning.ts';
import type { Actor, Context } from '../../context.ts';
import { enqueue } from '../../ledger/outbox.ts';
import { workerView } from '../../ledger/views.ts';
import { waitUntil } from '../../ledger/waiters.ts';
import type { TaskOrder } from '../../workers/assigning.ts';
import type { Placer } from '../../workers/hiring.ts';
import type { OutboundLinks } from './links.ts';
import { requireFarFeatures } from './orders.ts';

const PLACEMENT_MS = 30_000;

/** The order is queued like any other, so that a cut cannot leave a process there that the home does not know. */
function orderPlacement(
  ctx: Context,
  actor: Actor,
  linkId: string,
  worker: WorkerRow,
  placement: Placement,
  firstTask?: TaskOrder,
): void {
  const { runs, workers } = ctx.store;
  const { id, name } = runs.get(worker.runId);
  const isFirstThere = !workers.presentAt(linkId).some((other) => other.runId === id && other.pid !== null);
  const siblings = isFirstThere ? workers.names(id) : [];
  workers.update(worker.id, { placing: 1, placementError: null });
  enqueue(ctx, actor, linkId, worker.id, { type: 'place', run: { id, name }, name: worker.name, placement, siblings, firstTask });
}

export interface FarPlacement {
  placement: Placement;
  firstTask?: TaskOrder | undefined;
  needs: readonly Feature[];
}

export function farPlacer(
  ctx: Context,
  links: OutboundLinks,
  link: Pick<RemoteRow, 'id' | 'name'>,
  { placement, firstTask, needs }: FarPlacement,
): Placer {
  const withoutEnvironment = 'launch' in placement ? { launch: { ...placement.launch, env: undefined } } : placement;
  return {
    link,
    async prepare({ id }) {
      const uplink = await links.opened(link.id);
      requireFarFeatures(ctx, link.id, needs);
      const { warning } = await uplink.request('relay_check', { worker: id, placement: withoutEnvironment });
      return { place: (actor, worker) => orderPlacement(ctx, actor, link.id, worker, withoutEnvironment, firstTask), warning };
    },
  };
}

/** Waits to hear how it went. If the link fails first, the order stands, and the worker is unverifiable meanwhile. */
export async function afterPlacement<T extends { worker: Worker }>(ctx: Context, links: OutboundLinks, result: T): Promise<T> {
  const { id } = result.worker;
  const where = whereIs(ctx.store.workers.get(id));
  if (where.is !== 'far') return result;
  const link = await links.opened(where.linkId);
  return waitUntil(ctx, { topics: [id, where.linkId], timeoutMs: PLACEMENT_MS }, (isLast) => {
    const worker = ctx.store.workers.get(id);
    if (worker.placementError && worker.setup !== 'failed') throw SaidsoError.from(JSON.parse(worker.placementError));
    if (worker.placing && link.isUp && !isLast) return undefined;
    const warning = worker.placing
      ? `${worker.host} has not confirmed this yet. It is queued, and happens when the link is back.`
      : undefined;
    return withWarning({ ...result, worker: workerView(ctx, worker) }, warning);
  });
}
