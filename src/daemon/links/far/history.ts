// What a far host keeps of each home's link: which changes have crossed, in each direction.

import type { Params, Result } from '../../../../protocol/methods.ts';
import type { UpItem } from '../../../../protocol/relay.ts';
import { type Context, DAEMON } from '../../context.ts';
import { publish } from '../../ledger/subscribers.ts';
import { linkErrors } from '../../wording/links.ts';
import type { Attachment, InboundLinks } from './inbound.ts';
import { obey } from './orders.ts';

/** Each end must have stored no more than the other sent, and no less than the other saw acknowledged. */
function checkHistory({ store: { remotes } }: Context, home: Params<'relay_attach'>): void {
  const remote = remotes.find(home.link);
  if (remote?.role !== 'home' || home.farHomeId !== remotes.ownHomeId()) throw linkErrors.homeReplaced();
  const [lastPulled] = home.received > remote.acknowledged ? remotes.queued<UpItem>(remote.id, home.received - 1) : [];
  const agreesDown = home.acknowledged <= remote.received && remote.received <= home.sent;
  const agreesUp = home.received === remote.acknowledged || lastPulled?.id === home.lastReceivedId;
  if (!agreesDown || !agreesUp) throw linkErrors.historiesDiffer();
}

/** Takes a new link, or an old one whose history agrees with ours. Returns the id of this home. */
export function welcomeHome(ctx: Context, home: Params<'relay_attach'>): string {
  const { remotes, workers } = ctx.store;
  const farHomeId = remotes.ownHomeId();
  if (home.homeId === farHomeId) throw linkErrors.loop();
  if (home.farHomeId === null && !remotes.find(home.link)) remotes.add({ id: home.link, role: 'home', otherHomeId: home.homeId });
  else checkHistory(ctx, home);

  // A link that was removed while it was down could not release its workers.
  for (const { id } of remotes.openedBy(home.homeId)) {
    if (id === home.link || home.otherLinks.includes(id)) continue;
    for (const worker of workers.presentAt(id)) obey(ctx, DAEMON, id, worker.id, { type: 'released' });
  }
  return farHomeId;
}

export function acknowledgePull(ctx: Context, homeId: string, after: number): void {
  const remote = ctx.store.remotes.get(homeId);
  if (after > remote.sent) throw linkErrors.neverSent(after);
  ctx.store.remotes.acknowledge(remote, after);
  publish(ctx, 'news', homeId);
}

/** The next page of what the home has not had. */
export function pull(
  { store: { remotes } }: Context,
  inbound: InboundLinks,
  attachment: Attachment,
  after: number,
): Result<'relay_pull'> {
  const items = remotes.queued<UpItem>(attachment.homeId, after);
  const more = (items.at(-1)?.seq ?? after) < remotes.get(attachment.homeId).sent;
  // Signs describe the present, so they follow the last of the backlog.
  return { items, signs: more ? [] : inbound.takeSigns(attachment), more };
}
