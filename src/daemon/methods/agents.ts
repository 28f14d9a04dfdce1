import type { agentMethods } from '../../../protocol/methods/agents.ts';
import { agentOfParty, handleHook, newsForIdleAgent } from '../agents/hooks.ts';
import { EMPTY_REPLY, type HookReply } from '../agents/news.ts';
import { newsForCoordinator } from '../agents/waking.ts';
import type { Requester } from '../context.ts';
import type { Handlers } from '../rpc/call.ts';

export const agentHandlers: Handlers<keyof typeof agentMethods> = {
  agent_hook(call, hook) {
    return call.step((actor) => handleHook(call.ctx, actor, call.services, hook));
  },

  async agent_wake(call, { wait, timeoutMs, keep }) {
    const { ctx } = call;
    const { idleWaits } = call.services;
    const agent = await call.step((actor) => agentOfParty(ctx, actor));
    if (!agent) return EMPTY_REPLY;
    if (!wait) return call.step((actor) => newsForCoordinator(ctx, actor, idleWaits) ?? EMPTY_REPLY);
    // A headless agent exits when its turn ends, and a waiting call would delay that exit.
    if (agent.terminal === 0) return EMPTY_REPLY;
    let isDismissed = false;
    const withdraw = idleWaits.enter(agent.incarnation, () => {
      isDismissed = true;
      ctx.waiters.wake(agent.incarnation);
    });
    const { runs, worker } = call.actor.caller;
    const poll = (actor: Requester, isLast: boolean): HookReply | undefined => {
      if (isDismissed || agentOfParty(ctx, actor)?.incarnation !== agent.incarnation) return EMPTY_REPLY;
      return newsForIdleAgent(ctx, actor, idleWaits, keep) ?? (isLast ? EMPTY_REPLY : undefined);
    };
    return call.until([agent.incarnation, ...runs, ...(worker ? [worker.id] : [])], timeoutMs, poll).finally(withdraw);
  },
};
