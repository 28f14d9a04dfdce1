import type { Params } from '../../../protocol/methods.ts';
import { isParty } from '../../rules/caller.ts';
import type { Ancestor } from '../../rules/process.ts';
import { ownAgent } from '../../rules/speaker.ts';
import type { Call, Handlers } from '../call.ts';
import { NOTHING, type Told } from '../hooks/news.ts';
import { noteSession, rebindResumed, tellIntruder, workersOwnAgent } from '../hooks/sessions.ts';
import { hearWorker } from '../hooks/turns.ts';
import { newsForCoordinator, newsForWorker } from '../hooks/waking.ts';

const SUBAGENT_DENIAL = 'Only the main agent reports on a saidso task. Return your result to it, and it will report.';

/** The agent of the party that the caller is; undefined for one that is nested, or no party. */
function partysAgent(call: Call): Ancestor | undefined {
  const { caller } = call;
  if (caller.worker) return workersOwnAgent(call, caller.worker.id);
  return isParty(caller) ? ownAgent(caller.chain, caller.decidedBy as Ancestor) : undefined;
}

function hear(call: Call, hook: Params<'agent_hook'>): Told {
  const { caller, store, daemon } = call;
  if (hook.moment === 'before_report') return caller.worker && hook.subagent ? { text: SUBAGENT_DENIAL, messages: [] } : NOTHING;
  const resumed = caller.role === 'intruder' ? rebindResumed(call, hook) : undefined;
  if (caller.role === 'intruder' && !resumed) return tellIntruder(call, hook);
  const agent = resumed?.agent ?? partysAgent(call);
  const workerId = resumed?.workerId ?? caller.worker?.id;
  if (agent && !hook.subagent && (hook.moment === 'prompt' || hook.moment === 'after_tool'))
    daemon.sleepers.dismiss(agent.incarnation);
  if (!agent || workerId === undefined) return NOTHING;
  const isFirstHook = store.agents.of(workerId) === null;
  noteSession(call, workerId, agent, hook);
  return hearWorker(call, workerId, hook, isFirstHook);
}

/** A caller that will not acknowledge the answers has heard them now. */
function handOut({ store }: Call, told: Told, keep = false): Told {
  if (!keep) for (const id of told.answers ?? []) store.questions.markHeard(id);
  return told;
}

export const agentHandlers: Handlers<'agent_hook' | 'agent_wake'> = {
  agent_hook(call, params) {
    return call.step(() => handOut(call, hear(call, params), params.keep));
  },

  async agent_wake(call, { wait, timeoutMs, keep }) {
    const { daemon, store } = call;
    const agent = await call.step(() => partysAgent(call));
    if (!agent) return NOTHING;
    if (!wait) return call.step(() => newsForCoordinator(call) ?? NOTHING);
    // A headless agent ends with its turn, and would wait for this call first.
    if (agent.terminal === 0) return NOTHING;
    let isDismissed = false;
    const withdraw = daemon.sleepers.enter(agent.incarnation, () => {
      isDismissed = true;
      daemon.waiters.wake(agent.incarnation);
    });
    const topics = [agent.incarnation, ...call.caller.runs, ...(call.caller.worker ? [call.caller.worker.id] : [])];
    const look = (isLast: boolean): Told | undefined => {
      const { worker, runs } = call.caller;
      if (isDismissed || partysAgent(call)?.incarnation !== agent.incarnation) return NOTHING;
      const news = (worker ? newsForWorker(call, worker.id) : undefined) ?? newsForCoordinator(call);
      const mayCome = worker !== null || runs.some((id) => store.workers.present(id).length > 0);
      if (news) return handOut(call, news, keep);
      return isLast || !mayCome ? NOTHING : undefined;
    };
    return call.until(topics, timeoutMs, look).finally(withdraw);
  },
};
