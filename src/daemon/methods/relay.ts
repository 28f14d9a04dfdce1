// What a far host does for the homes that link to it.

import { SaidsoError } from '../../../protocol/errors.ts';
import type { relayMethods } from '../../../protocol/methods/relay.ts';
import { FEATURES } from '../../../protocol/traits.ts';
import { refuseWorkers } from '../access/ownership.ts';
import { acknowledgePull, pull, welcomeHome } from '../links/far/history.ts';
import { checkPlacement, type Relay, takeOrders } from '../links/far/orders.ts';
import { askerFor } from '../rpc/asker.ts';
import type { Call, Handlers } from '../rpc/call.ts';
import { inject } from '../workers/injecting.ts';

function relayOf(call: Call): Relay {
  const { ctx, actor, connection } = call;
  const { inbound } = call.services;
  refuseWorkers(ctx, actor, 'use links');
  return {
    homeId: inbound.of(connection).homeId,
    actor,
    transact: (body) => call.step(body),
    askerFor: (placement) => askerFor(call, placement, inbound.surroundings.get(connection)),
  };
}

export const relayHandlers: Handlers<keyof typeof relayMethods> = {
  relay_open(call, surroundings) {
    return call.step((actor) => {
      refuseWorkers(call.ctx, actor, 'use links');
      call.services.inbound.surroundings.set(call.connection, surroundings);
      return {};
    });
  },

  relay_attach(call, home) {
    const { ctx, services, connection } = call;
    return call.step((actor) => {
      refuseWorkers(ctx, actor, 'use links');
      const farHomeId = welcomeHome(ctx, home);
      ctx.store.db.afterCommit(() => services.inbound.attach(home.link, connection));
      return { farHomeId, features: [...FEATURES] };
    });
  },

  async relay_push(call, { items }) {
    const relay = relayOf(call);
    return { received: await call.services.inbound.inTurn(relay.homeId, () => takeOrders(call.ctx, relay, items)) };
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
    await checkPlacement(call.ctx, relayOf(call), worker, placement);
    return {};
  },

  async relay_inject(call, { worker: id, dispatch }) {
    const { homeId } = relayOf(call);
    const worker = call.ctx.store.workers.find(id);
    if (worker?.remoteId !== homeId)
      throw new SaidsoError('not_found', 'That worker has not been placed on this host.', 'saidso status');
    await inject(call.ctx, worker, dispatch);
    return {};
  },
};
