import type { linkMethods } from '../../../protocol/methods/links.ts';
import type { RemoteRow } from '../../store/remotes.ts';
import { refuseWorkers } from '../access/ownership.ts';
import type { Requester } from '../context.ts';
import { whenDelivered } from '../links/delivery.ts';
import { addLink, releaseLinkWorkers, removeLink, requireNewLink } from '../links/home/managing.ts';
import type { Handlers } from '../rpc/call.ts';
import { callerOf } from '../rpc/caller.ts';

export const linkHandlers: Handlers<keyof typeof linkMethods> = {
  async link_add(call, params) {
    const { ctx } = call;
    const { links } = call.services;
    const { name, command = ['ssh', '-T', name, 'saidso', 'relay'] } = params;
    const check = (actor: Requester): void => {
      refuseWorkers(ctx, actor, 'use links');
      requireNewLink(ctx, name);
    };
    await call.preparedChange(check, () => {
      const { cwd, env } = callerOf(call, { cwd: params.cwd });
      return addLink(ctx, links, name, { command, cwd, env: { ...env, ...params.env } }, (save) =>
        call.change((actor) => {
          check(actor);
          return { link: links.view(save(actor)) };
        }),
      );
    });
    await links.opened(links.named(name).id);
    return call.step(() => ({ link: links.view(links.named(name)) }));
  },

  link_list(call) {
    const { ctx, services } = call;
    return call.step((actor) => {
      refuseWorkers(ctx, actor, 'use links');
      return { links: ctx.store.remotes.links().map((link) => services.links.view(link)) };
    });
  },

  link_remove(call, { name }) {
    const { ctx } = call;
    const { links } = call.services;
    const releaseWorkers = (actor: Requester): RemoteRow => {
      refuseWorkers(ctx, actor, 'use links');
      const link = links.named(name);
      releaseLinkWorkers(ctx, actor, link);
      return link;
    };
    return call.preparedChange(releaseWorkers, async () => {
      // Lets the release of its workers reach the far host before the link is removed.
      await whenDelivered(ctx, links.named(name).id);
      return call.change((actor) => {
        const link = releaseWorkers(actor);
        const result = { link: { ...links.view(link), state: 'down' as const } };
        removeLink(ctx, actor, links, link);
        return result;
      });
    });
  },
};
