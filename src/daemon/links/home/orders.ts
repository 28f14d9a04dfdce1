// Reaches a worker's host: waits for queued orders to arrive there, and makes the requests that cannot be queued.

import { type WorkerRow, whereIs } from '../../../store/workers.ts';
import type { Context } from '../../context.ts';
import { inject, type Pointer } from '../../workers/injecting.ts';
import { whenDelivered } from '../delivery.ts';
import type { OutboundLinks } from './links.ts';
import type { Uplink } from './uplink.ts';

const INJECTION_TIMEOUT_MS = 20_000;

/** Resolves to a warning that names the hosts that do not have their orders yet. */
export async function awaitOrders(ctx: Context, links: OutboundLinks, workerIds: string[]): Promise<string | undefined> {
  const workers = workerIds.flatMap((id) => ctx.store.workers.find(id) ?? []);
  const late: (string | null)[] = [];
  for (const [linkId, host] of new Map(workers.map(({ remoteId, host }) => [remoteId, host]))) {
    if (linkId === null || !links.find(linkId)) continue;
    await links.opened(linkId);
    if (!(await whenDelivered(ctx, linkId))) late.push(host);
  }
  return late.length > 0 ? `This is queued for ${late.join(', ')}, and arrives when the link is back.` : undefined;
}

/** With no `pointer`, only checks that typing would be safe. */
export async function injectOnWorkerHost(
  ctx: Context,
  links: OutboundLinks,
  worker: WorkerRow,
  pointer: Pointer = {},
): Promise<void> {
  const where = whereIs(worker);
  if (where.is !== 'far') return inject(ctx, worker, pointer);
  const link = await links.opened(where.linkId);
  // The dispatch or the mail must reach that host before the line that points to it is typed.
  if (pointer.dispatch || pointer.mail) await whenDelivered(ctx, where.linkId, INJECTION_TIMEOUT_MS);
  await link.request('relay_inject', { worker: worker.id, ...pointer });
}

/** The link to a worker's host, for a request that is not queued. Undefined for a worker on this host. */
export async function linkTo(links: OutboundLinks, worker: WorkerRow): Promise<Uplink | undefined> {
  const where = whereIs(worker);
  return where.is === 'far' ? links.opened(where.linkId) : undefined;
}
