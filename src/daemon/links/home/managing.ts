// Adds and removes links.

import { newId } from '../../../store/ids.ts';
import type { RemoteRow } from '../../../store/remotes.ts';
import { requireOwner } from '../../access/lookup.ts';
import type { Actor, Context, Requester } from '../../context.ts';
import { releaseEnvironment, saveEnvironment } from '../../ledger/environments.ts';
import { publish } from '../../ledger/publish.ts';
import { audit } from '../../ledger/runs.ts';
import { isOwnerAlive } from '../../views/rows.ts';
import { linkErrors } from '../../wording/links.ts';
import { releaseWorker } from '../../workers/roster.ts';
import type { OutboundLinks } from './links.ts';
import type { Route } from './stream.ts';
import { attachLink } from './uplink.ts';

const NO_HISTORY = { farHomeId: null, sent: 0, acknowledged: 0, received: 0, lastReceivedId: null };

export function requireNewLink({ store }: Context, name: string): void {
  if (store.remotes.links().some((link) => link.name === name)) throw linkErrors.nameTaken(name);
}

/** Opens the link, then calls `finish` with a function that stores it in a transaction. A link that is not stored is closed. */
export async function addLink<T>(
  ctx: Context,
  links: OutboundLinks,
  name: string,
  route: Route,
  finish: (store: (actor: Actor) => RemoteRow) => Promise<T>,
): Promise<T> {
  const { remotes, db } = ctx.store;
  const id = newId();
  const { stream, farHomeId } = await attachLink(ctx, id, route, NO_HISTORY);
  try {
    return await finish((actor) => {
      requireNewLink(ctx, name);
      remotes.add({ id, role: 'link', name, route: JSON.stringify({ ...route, env: {} }), otherHomeId: farHomeId });
      saveEnvironment(ctx, { cwd: route.cwd, env: route.env, chain: [] }, id);
      audit(ctx, actor, null, 'link_added', { link: name });
      const link = remotes.get(id);
      db.afterCommit(() => links.open(link, stream));
      return link;
    });
  } finally {
    if (!links.find(id)) stream.close();
  }
}

/** Releases the link's workers, unless one still has a task. */
export function releaseLinkWorkers(ctx: Context, actor: Requester, link: RemoteRow): void {
  const { dispatches, workers, runs } = ctx.store;
  const active = dispatches.active().filter(({ workerId }) => workers.get(workerId).remoteId === link.id);
  if (active.length > 0) {
    const own = active.find(({ runId }) => actor.caller.runs.includes(runId));
    throw linkErrors.inUse(link.name, active.length, own);
  }
  for (const worker of workers.presentAt(link.id)) {
    if (isOwnerAlive(ctx, runs.get(worker.runId))) requireOwner(ctx, actor, worker.runId);
    releaseWorker(ctx, actor, worker);
  }
}

export function removeLink(ctx: Context, actor: Actor, links: OutboundLinks, { id, name }: RemoteRow): void {
  ctx.store.remotes.remove(id);
  audit(ctx, actor, null, 'link_removed', { link: name });
  ctx.store.db.afterCommit(() => links.close(id));
  releaseEnvironment(ctx, id);
  publish(ctx, 'links');
}
