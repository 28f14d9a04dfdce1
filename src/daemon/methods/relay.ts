// What a far host does for the homes that link to it.

import { SaidsoError } from '../../../protocol/errors.ts';
import type { Params } from '../../../protocol/methods.ts';
import type { UpItem } from '../../../protocol/relay.ts';
import { linkFailure } from '../../relay/diagnose.ts';
import type { Call, Handlers } from '../call.ts';
import { inject } from '../injecting.ts';
import type { Attachment } from '../links/homes.ts';
import { obey, onThisHost, takeOrder } from '../links/orders.ts';
import { refuseWorkers } from '../ownership.ts';
import { checkPinnable } from '../pinning.ts';
import { findProcess, planLaunch } from '../placing.ts';

const START_AFRESH = 'Nothing was replayed into it. Abandon its dispatches, then remove the link and add it again.';

function attachmentOf(call: Call): Attachment {
  refuseWorkers(call, 'use links');
  return call.daemon.homes.of(call.session);
}

/** Each end must have stored no more than the other sent, and no less than the other saw acknowledged. */
function checkHistory({ store }: Call, home: Params<'relay_attach'>): void {
  const peer = store.peers.find(home.link);
  if (peer?.role !== 'home' || home.farHomeId !== store.peers.ownHomeId()) {
    throw linkFailure("That host's saidso home was wiped or replaced since the link was added.", START_AFRESH);
  }
  const [lastPulled] = home.received > peer.acknowledged ? store.peers.queued<UpItem>(peer.id, home.received - 1) : [];
  const agreesDown = home.acknowledged <= peer.received && peer.received <= home.sent;
  const agreesUp = home.received === peer.acknowledged || lastPulled?.id === home.lastReceivedId;
  if (!agreesDown || !agreesUp)
    throw linkFailure('The two homes disagree on what has crossed the link: one was restored from a backup.', START_AFRESH);
}

export const relayHandlers: Handlers<
  'relay_open' | 'relay_attach' | 'relay_push' | 'relay_pull' | 'relay_check' | 'relay_inject'
> = {
  relay_open(call, surroundings) {
    return call.step(() => {
      refuseWorkers(call, 'use links');
      call.daemon.homes.surroundings.set(call.session, surroundings);
      return {};
    });
  },

  relay_attach(call, home) {
    const { store, daemon } = call;
    return call.step(() => {
      refuseWorkers(call, 'use links');
      const farHomeId = store.peers.ownHomeId();
      if (home.homeId === farHomeId)
        throw linkFailure('The link leads back to this same home.', 'Workers on this host need no link.');
      if (home.farHomeId === null && !store.peers.find(home.link))
        store.peers.add({ id: home.link, role: 'home', otherHomeId: home.homeId });
      else checkHistory(call, home);
      // A link that was removed while it was down could not release its workers.
      for (const { id } of store.peers.openedBy(home.homeId)) {
        if (id === home.link || home.otherLinks.includes(id)) continue;
        for (const worker of store.workers.presentAt(id)) obey(call, id, worker.id, { type: 'released' }, null);
      }
      store.db.afterCommit(() => daemon.homes.attach(home.link, call.session));
      return { farHomeId };
    });
  },

  async relay_push(call, { items }) {
    const { peerId } = attachmentOf(call);
    return call.daemon.homes.inTurn(peerId, async () => {
      // Plain orders share a commit. A placement waits for those before it, and those after it wait for it.
      let applying: Promise<void>[] = [];
      for (const item of items) {
        if (item.change.type !== 'place') applying.push(takeOrder(call, peerId, item));
        else {
          await Promise.all(applying);
          await takeOrder(call, peerId, item);
          applying = [];
        }
      }
      await Promise.all(applying);
      return call.step(() => ({ received: call.store.peers.get(peerId).received }));
    });
  },

  async relay_pull(call, { after, timeoutMs }) {
    const { store, daemon } = call;
    const { peerId } = await call.step(() => {
      const { peerId: id } = attachmentOf(call);
      const peer = store.peers.get(id);
      if (after > peer.sent) throw new SaidsoError('invalid_params', `Nothing as late as ${after} was sent.`, 'Attach again.');
      store.peers.acknowledge(peer, after);
      store.db.afterCommit(() => daemon.waiters.wake(id));
      return { peerId: id };
    });
    return call.until([peerId], timeoutMs, (isLast) => {
      const attachment = daemon.homes.of(call.session);
      const items = store.peers.queued<UpItem>(peerId, after);
      const more = (items.at(-1)?.seq ?? after) < store.peers.get(peerId).sent;
      // Signs describe the present, so they follow the last of the backlog.
      const signs = more ? [] : daemon.homes.takeSigns(attachment);
      return items.length > 0 || signs.length > 0 || isLast ? { items, signs, more } : undefined;
    });
  },

  async relay_check(call, params) {
    attachmentOf(call);
    const placement = onThisHost(call, params.placement);
    if ('launch' in placement) await planLaunch(call, placement.launch, params.worker);
    else checkPinnable(call, await findProcess(call, placement.existing, params.worker));
    return {};
  },

  async relay_inject(call, { worker: id, dispatch }) {
    const { peerId } = attachmentOf(call);
    const worker = call.store.workers.find(id);
    if (worker?.peerId !== peerId)
      throw new SaidsoError('not_found', 'That worker has not been placed on this host.', 'saidso status');
    await inject(call.daemon, worker, dispatch);
    return {};
  },
};
