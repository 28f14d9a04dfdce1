// Handles an agent's hook: works out which party the hook speaks for, and what to tell the agent.

import type { Params } from '../../../protocol/methods.ts';
import { isParty } from '../../rules/caller.ts';
import { ownAgent } from '../../rules/hook-agent.ts';
import { type Ancestor, programName } from '../../rules/process.ts';
import type { Context, Requester } from '../context.ts';
import { markHeard } from '../dispatches/questions.ts';
import type { IdleWaits } from './idle-waits.ts';
import { EMPTY_REPLY, type HookReply } from './news.ts';
import { type Recaps, recapForResumed } from './recaps.ts';
import { agentOfWorker, noteSession, rebindResumed, warnIntruder } from './sessions.ts';
import type { Transcripts } from './transcripts.ts';
import { handleWorkerHook } from './turns.ts';
import { newsForCoordinator, newsForWorker } from './waking.ts';

type Hook = Params<'agent_hook'>;

/** The in-memory state that the daemon keeps between hooks. */
interface HookState {
  idleWaits: IdleWaits;
  recaps: Recaps;
  transcripts: Transcripts;
}

const SUBAGENT_DENIAL = 'Only the main agent reports on a saidso task. Return your result to it, and it will report.';

/** The agent process of the calling party. Undefined for a nested agent, or a caller that is not a party. */
export function agentOfParty(ctx: Context, actor: Requester): Ancestor | undefined {
  const { caller } = actor;
  if (caller.worker) return agentOfWorker(ctx, actor, caller.worker.id);
  return isParty(caller) ? ownAgent(caller.chain, caller.decidedBy as Ancestor) : undefined;
}

/** Marks the reply's answers as delivered, unless `keep` says that the caller will acknowledge them itself. */
function deliver(ctx: Context, workerId: string, reply: HookReply, keep = false): HookReply {
  if (!keep) markHeard(ctx, workerId, reply.answers ?? []);
  return reply;
}

function runsHeadless({ store }: Context, workerId: string, agent: Ancestor): boolean {
  const launch = store.workers.get(workerId).launched ? store.launches.of(workerId) : undefined;
  return (
    Boolean(launch?.agent && launch.background) ||
    (programName(agent) === 'claude' && agent.argv.some((arg) => arg === '-p' || arg === '--print'))
  );
}

function handleOwnAgentHook(ctx: Context, actor: Requester, workerId: string, agent: Ancestor, hook: Hook): HookReply {
  const facts = { isFirstHook: ctx.store.agents.of(workerId) === null, isHeadless: () => runsHeadless(ctx, workerId, agent) };
  noteSession(ctx, actor, workerId, agent, hook);
  return deliver(ctx, workerId, handleWorkerHook(ctx, actor, workerId, hook, facts), hook.keep);
}

export function handleHook(ctx: Context, actor: Requester, { idleWaits, recaps, transcripts }: HookState, hook: Hook): HookReply {
  const { caller } = actor;
  if (hook.moment === 'before_report')
    return caller.worker && hook.subagent ? { text: SUBAGENT_DENIAL, messages: [] } : EMPTY_REPLY;
  const resumed = caller.role === 'intruder' ? rebindResumed(ctx, actor, hook) : undefined;
  if (caller.role === 'intruder' && !resumed) return warnIntruder(ctx, actor, hook);
  if (!resumed && !isParty(caller)) return recapForResumed(ctx, hook, EMPTY_REPLY);
  const agent = resumed?.agent ?? agentOfParty(ctx, actor);
  if (!agent) return EMPTY_REPLY;
  const workerId = resumed?.workerId ?? caller.worker?.id;
  if (!hook.subagent && (hook.moment === 'prompt' || hook.moment === 'after_tool')) idleWaits.dismiss(agent.incarnation);
  const reply = workerId === undefined ? EMPTY_REPLY : handleOwnAgentHook(ctx, actor, workerId, agent, hook);
  if (hook.subagent) return reply;
  if (workerId !== undefined) transcripts.follow(workerId, hook.moment === 'prompt' ? Date.now() : undefined);
  if (caller.runs.length > 0) return recaps.add(ctx, actor, agent, hook, reply);
  return recapForResumed(ctx, hook, reply);
}

/** The news to wake an idle agent with. Undefined means keep waiting, and an empty reply means that no news can come. */
export function newsForIdleAgent(
  ctx: Context,
  actor: Requester,
  idleWaits: IdleWaits,
  keep: boolean | undefined,
): HookReply | undefined {
  const { worker, runs } = actor.caller;
  const ownNews = worker && newsForWorker(ctx, actor, worker.id);
  if (worker && ownNews) return deliver(ctx, worker.id, ownNews, keep);
  const canGetNews =
    worker !== null || runs.some((id) => ctx.store.workers.present(id).length > 0 || ctx.store.tasks.isAtWork(id));
  return newsForCoordinator(ctx, actor, idleWaits) ?? (canGetNews ? undefined : EMPTY_REPLY);
}
