// The far host's handlers for the homes that link to it.

import type { relayMethods } from '../../../protocol/methods/relay.ts';
import { FEATURES, RELAY_VERSION } from '../../../protocol/version.ts';
import { refuseWorkers } from '../access/ownership.ts';
import { dropBundles } from '../links/bundle-files.ts';
import { acceptHome, acknowledgePull, pull } from '../links/far/history.ts';
import { removeUnusedMirrors } from '../links/far/mirrors.ts';
import { checkPlacement, combineForHome, type Relay, requirePlacedWorker, takeOrders } from '../links/far/orders.ts';
import type { Call, Handlers } from '../rpc/call.ts';
import { callerOf, requireEligibleFor } from '../rpc/caller.ts';
import { linkErrors } from '../wording/links.ts';
import { inject } from '../workers/injecting.ts';
import { focusPane, readOutput } from '../workers/output.ts';
import { purge } from '../workers/pruning.ts';
import { forgetWorktrees, pruneWorktrees } from '../worktrees/removing.ts';
import { makeCandidate, readDiff } from '../worktrees/snapshots.ts';

export function relayOf(call: Call): Relay {
  const { ctx, actor, connection } = call;
  const { inbound } = call.services;
  refuseWorkers(ctx, actor, 'use links');
  return {
    homeId: inbound.of(connection).homeId,
    actor,
    transact: (body) => call.step(body),
    callerFor(placement) {
      requireEligibleFor(call, placement);
      return callerOf(call, inbound.environments.get(connection));
    },
  };
}

export const relayHandlers: Handlers<keyof typeof relayMethods> = {
  relay_open(call, environment) {
    return call.step((actor) => {
      refuseWorkers(call.ctx, actor, 'use links');
      call.services.inbound.environments.set(call.connection, environment);
      return {};
    });
  },

  async relay_attach(call, home) {
    const { ctx, services, connection } = call;
    const result = await call.step((actor) => {
      refuseWorkers(ctx, actor, 'use links');
      const farHomeId = acceptHome(ctx, home);
      ctx.store.db.afterCommit(() => services.inbound.attach(home.link, connection));
      return { farHomeId, protocol: RELAY_VERSION as typeof RELAY_VERSION, features: [...FEATURES] };
    });
    await dropBundles(ctx, home.link).catch((err) => ctx.log.warn({ err }, 'bundles could not be deleted'));
    return result;
  },

  async relay_push(call, { items }) {
    const relay = relayOf(call);
    // Applies one page of orders at a time, even when a new connection overlaps an old one.
    return { received: await call.ctx.locks.withLock(`orders ${relay.homeId}`, () => takeOrders(call.ctx, relay, items)) };
  },

  async relay_pull(call, { after, timeoutMs }) {
    const { ctx, connection } = call;
    const { inbound } = call.services;
    const { homeId } = relayOf(call);
    await call.step(() => acknowledgePull(ctx, homeId, after));
    return call.until([homeId], timeoutMs, (_actor, isLast) => {
      const page = pull(ctx, inbound, inbound.of(connection), after);
      return page.items.length > 0 || page.signs.length > 0 || isLast ? page : undefined;
    });
  },

  async relay_check(call, { worker, placement }) {
    return { warning: await checkPlacement(call.ctx, relayOf(call), worker, placement) };
  },

  relay_output(call, { worker, ...range }) {
    return readOutput(call.ctx, requirePlacedWorker(call.ctx, relayOf(call).homeId, worker), range);
  },

  relay_diff(call, { worker, ...range }) {
    return readDiff(call.ctx, requirePlacedWorker(call.ctx, relayOf(call).homeId, worker).id, range);
  },

  async relay_snapshot(call, { worker, report }) {
    const dispatch = call.ctx.store.dispatches.newestOf(requirePlacedWorker(call.ctx, relayOf(call).homeId, worker).id);
    if (!dispatch) throw linkErrors.notPlacedHere();
    return { changes: (await makeCandidate(call.ctx, dispatch, report, null)).changes };
  },

  relay_combine(call, { cwd, ...request }) {
    return combineForHome(call.ctx, relayOf(call), cwd, request);
  },

  async relay_prune(call, { isIdle }) {
    const { homeId, callerFor } = relayOf(call);
    await purge(call.ctx);
    await call.services.checkouts.tidy();
    const worktrees = await pruneWorktrees(call.ctx, homeId);
    if (isIdle) await removeUnusedMirrors(call.ctx, homeId, callerFor());
    return { worktrees };
  },

  async relay_pruned(call, { paths }) {
    await forgetWorktrees(call.ctx, paths, relayOf(call).homeId);
    return {};
  },

  relay_focus(call, { worker }) {
    return focusPane(call.ctx, requirePlacedWorker(call.ctx, relayOf(call).homeId, worker), []);
  },

  async relay_inject(call, { worker, ...pointer }) {
    await inject(call.ctx, requirePlacedWorker(call.ctx, relayOf(call).homeId, worker), pointer);
    return {};
  },
};
