import type { Context } from '../context.ts';
import { waitUntil } from '../ledger/waiters.ts';

/** How long a verb waits for the other end of a link that is up. */
const DELIVERY_MS = 2000;

/** Resolves to whether the other end has stored all that is queued for it now. It does not wait for a link that is down. */
export function whenDelivered(ctx: Context, remoteId: string, timeoutMs: number = DELIVERY_MS): Promise<boolean> {
  const { remotes } = ctx.store;
  const sent = remotes.find(remoteId)?.sent ?? 0;
  return waitUntil(ctx, { topics: [remoteId], timeoutMs: ctx.isLinked(remoteId) ? timeoutMs : 0 }, (isLast) => {
    const isDelivered = (remotes.find(remoteId)?.acknowledged ?? 0) >= sent;
    return isDelivered || isLast ? isDelivered : undefined;
  });
}
