// The remote host's side of a link's sequence numbers: checks them when a home attaches, and serves the home's pulls.

import type { Params, Result } from '../../../../protocol/methods.ts';
import type { UpItem } from '../../../../protocol/relay.ts';
import { type Context, DAEMON } from '../../context.ts';
import { publish } from '../../ledger/publish.ts';
import { linkErrors } from '../../wording/links.ts';
import type { Attachment, InboundLinks } from './inbound.ts';
import { applyOrder } from './orders.ts';

/**
 * Detects a wiped or restored database at either end. Each end must have received no more than the other sent, and no less than
 * the other saw acknowledged.
 */
function checkHistory({ store: { remotes } }: Context, home: Params<'relay_attach'>): void {
  const remote = remotes.find(home.link);
  if (remote?.role !== 'home' || home.farHomeId !== remotes.ownHomeId()) throw linkErrors.homeReplaced();
  const [lastPulled] = home.received > remote.acknowledged ? remotes.queued<UpItem>(remote.id, home.received - 1) : [];
  const agreesDown = home.acknowledged <= remote.received && remote.received <= home.sent;
  const agreesUp = home.received === remote.acknowledged || lastPulled?.id === home.lastReceivedId;
  if (!agreesDown || !agreesUp) throw linkErrors.historiesDiffer();
}

/** Accepts a new link, or a known link whose sequence numbers agree with this host's. Returns this host's home id. */
export function acceptHome(ctx: Context, home: Params<'relay_attach'>): string {
  const { remotes, workers } = ctx.store;
  const farHomeId = remotes.ownHomeId();
  if (home.homeId === farHomeId) throw linkErrors.loop();
  if (home.farHomeId === null && !remotes.find(home.link)) remotes.add({ id: home.link, role: 'home', otherHomeId: home.homeId });
  else checkHistory(ctx, home);

  // Release the workers of the home's removed links. A link that was removed while down could not release them itself.
  for (const { id } of remotes.openedBy(home.homeId)) {
    if (id === home.link || home.otherLinks.includes(id)) continue;
    for (const worker of workers.presentAt(id)) applyOrder(ctx, DAEMON, id, worker.id, { type: 'released' });
  }
  return farHomeId;
}

export function acknowledgePull(ctx: Context, homeId: string, after: number): void {
  const remote = ctx.store.remotes.get(homeId);
  if (after > remote.sent) throw linkErrors.neverSent(after);
  ctx.store.remotes.acknowledge(remote, after);
  publish(ctx, 'news', homeId);
}

/** The next page of observations after sequence number `after`. */
export function pull(
  { store: { remotes } }: Context,
  inbound: InboundLinks,
  attachment: Attachment,
  after: number,
): Result<'relay_pull'> {
  const items = remotes.queued<UpItem>(attachment.homeId, after);
  const more = (items.at(-1)?.seq ?? after) < remotes.get(attachment.homeId).sent;
  // Signs of life describe the present, so they are sent only after the whole backlog.
  return { items, signs: more ? [] : inbound.takeSignsOfLife(attachment), more };
}
