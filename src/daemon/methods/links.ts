import { SaidsoError } from '../../../protocol/errors.ts';
import type { Params, Result } from '../../../protocol/methods.ts';
import type { Route } from '../../relay/stream.ts';
import { newId } from '../../store/ids.ts';
import type { PeerRow } from '../../store/peers.ts';
import { plural } from '../../text/quote.ts';
import { askerOf } from '../asker.ts';
import type { Call, Handlers } from '../call.ts';
import { record } from '../ledger/record.ts';
import { uplinkTo, whenDelivered } from '../links/remote-workers.ts';
import { attach } from '../links/uplink.ts';
import { refuseWorkers } from '../ownership.ts';
import { requireOwner } from '../scope.ts';
import { isOwnerAlive } from '../views.ts';

const NO_HISTORY = { farHomeId: null, sent: 0, acknowledged: 0, received: 0, lastReceivedId: null };
const FAREWELL_MS = 2000;

function routeOf(call: Call, params: Params<'link_add'>): Route {
  const { cwd, env } = askerOf(call);
  const { name, command = ['ssh', '-T', name, 'saidso', 'relay'] } = params;
  return { command, cwd: params.cwd ?? cwd, env: { ...env, ...params.env } };
}

function checkNew(call: Call, name: string): void {
  refuseWorkers(call, 'use links');
  if (call.store.peers.links().some((link) => link.name === name)) {
    throw new SaidsoError('conflict', `There is a link ${name} already.`, 'Choose another name, or see: saidso link list');
  }
}

async function addLink(call: Call, params: Params<'link_add'>): Promise<Result<'link_add'>> {
  const { daemon, store, actor } = call;
  const [id, route] = [newId(), routeOf(call, params)];
  const { stream, farHomeId } = await attach(daemon, id, route, NO_HISTORY);
  try {
    daemon.links.environments.save(id, route.env);
    return await call.change(() => {
      checkNew(call, params.name);
      store.peers.add({
        id,
        role: 'link',
        name: params.name,
        route: JSON.stringify({ ...route, env: {} }),
        otherHomeId: farHomeId,
      });
      store.journal.add({ runId: null, action: 'link_added', actor, detail: { link: params.name } }, false);
      const peer = store.peers.get(id);
      store.db.afterCommit(() => daemon.links.open(peer, stream));
      return { link: daemon.links.view(peer) };
    });
  } finally {
    if (!daemon.links.find(id)) {
      stream.close();
      daemon.links.environments.remove(id);
    }
  }
}

/** Releases the link's workers, unless one still has a task. */
function vacate(call: Call, name: string): PeerRow {
  const { daemon, store } = call;
  refuseWorkers(call, 'use links');
  const link = daemon.links.named(name);
  const active = store.dispatches.active().filter(({ workerId }) => store.workers.get(workerId).peerId === link.id);
  if (active.length > 0) {
    const own = active.find(({ runId }) => call.caller.runs.includes(runId));
    throw new SaidsoError(
      'conflict',
      `The link ${name} has ${plural(active.length, 'active task')}.`,
      own ? `End each first: saidso abandon ${own.id}` : 'Their coordinators must end them first: saidso status --all',
    );
  }
  for (const { id, runId } of store.workers.presentAt(link.id)) {
    if (isOwnerAlive(daemon, store.runs.get(runId))) requireOwner(call, runId);
    record(daemon, id, { type: 'released' }, call.actor);
  }
  return link;
}

export const linkHandlers: Handlers<'link_add' | 'link_list' | 'link_remove'> = {
  async link_add(call, params) {
    const { links } = call.daemon;
    await call.preparedChange(
      () => checkNew(call, params.name),
      () => addLink(call, params),
    );
    await uplinkTo(call, links.named(params.name).id);
    return call.step(() => ({ link: links.view(links.named(params.name)) }));
  },

  link_list(call) {
    return call.step(() => {
      refuseWorkers(call, 'use links');
      return { links: call.store.peers.links().map((peer) => call.daemon.links.view(peer)) };
    });
  },

  link_remove(call, { name }) {
    const { daemon, store } = call;
    return call.preparedChange(
      () => vacate(call, name),
      async () => {
        const { id } = daemon.links.named(name);
        await whenDelivered(call, id, daemon.links.isUp(id) ? FAREWELL_MS : 0);
        return call.change(() => {
          const peer = vacate(call, name);
          const link = { ...daemon.links.view(peer), state: 'down' as const };
          store.peers.remove(peer.id);
          store.journal.add({ runId: null, action: 'link_removed', actor: call.actor, detail: { link: name } }, false);
          store.db.afterCommit(() => {
            daemon.links.close(peer.id);
            daemon.links.environments.remove(peer.id);
          });
          return { link };
        });
      },
    );
  },
};
