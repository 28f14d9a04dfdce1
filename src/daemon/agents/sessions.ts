// Tracks each worker's agent session, and handles another session that appears in the worker's pane.

import { decodeTime } from 'ulid';
import { adviceText } from '../../../protocol/commands.ts';
import type { Params } from '../../../protocol/methods.ts';
import { realPathOf } from '../../home/paths.ts';
import { ownAgent } from '../../rules/hook-agent.ts';
import { type Ancestor, isInteractiveShell, paneRoot } from '../../rules/process.ts';
import type { WorkerRow } from '../../store/workers.ts';
import { holdsItsName, rebindCommand } from '../access/advice.ts';
import type { Actor, Context, Requester } from '../context.ts';
import { updateCheckDirectory } from '../dispatches/directories.ts';
import { record } from '../ledger/record.ts';
import { writePin } from '../workers/pinning.ts';
import { markSandboxed, runsSandboxed } from '../workers/sandboxes.ts';
import { EMPTY_REPLY, type HookReply } from './news.ts';

type Hook = Params<'agent_hook'>;

/** The caller's agent, unless it is nested. If the pinned process starts two agents, only the first counts while it is alive. */
export function agentOfWorker({ store, processes }: Context, { caller }: Requester, workerId: string): Ancestor | undefined {
  const agent = ownAgent(caller.chain, caller.decidedBy as Ancestor);
  const known = store.agents.of(workerId);
  if (!agent || agent === caller.decidedBy || !known?.pid || !known.incarnation || known.incarnation === agent.incarnation)
    return agent;
  return processes.isAlive(known.pid, known.incarnation) ? undefined : agent;
}

/** Moves an adopted worker's checks to the directory of its resumed session, which may differ from the pinned process's. */
function followSession(ctx: Context, workerId: string, agent: Ancestor, { cwd }: Hook): void {
  const { store, processes } = ctx;
  const { pid, launched } = store.workers.get(workerId);
  if (launched || pid === null) return;
  const directory = realPathOf(cwd ?? processes.kernel.details(agent.pid).cwd);
  store.agents.set(workerId, { resumedIn: directory === processes.kernel.details(pid).cwd ? null : directory });
  updateCheckDirectory(ctx, workerId);
}

/**
 * Records the agent and the session that a hook shows. A session id that another live worker holds is ignored, because it would
 * let a resume in this pane pass for that worker's.
 */
export function noteSession(ctx: Context, actor: Actor, workerId: string, agent: Ancestor, hook: Hook): void {
  const { store } = ctx;
  const known = store.agents.of(workerId);
  const shown = hook.subagent ? undefined : hook.session;
  const isNew = shown !== undefined && !(known?.session === shown && known.sessionVerified);
  const isAccepted = isNew && store.agents.holdersOf(shown).every((id) => id === workerId);
  // A hook sent through MCP has no session and could come from the model, so it cannot change the agent's name.
  if (isAccepted || !known?.name || (hook.session !== undefined && known.name !== hook.agent)) {
    const [session, verified] = isAccepted ? [shown, true] : [known?.session ?? null, known?.sessionVerified === 1];
    record(ctx, actor, workerId, { type: 'agent_seen', agent: hook.agent, session, verified });
  }
  if (isAccepted) {
    const directory = hook.cwd ?? ctx.processes.kernel.details(agent.pid).cwd;
    store.agents.set(workerId, { sessionDirectory: realPathOf(directory), transcript: hook.transcript || null });
  } else if (!known?.transcript && !known?.sessionVerified && !hook.subagent && hook.hint?.transcript) {
    // The worker was adopted in the middle of a turn.
    store.agents.set(workerId, { transcript: hook.hint.transcript });
  }
  // For an agent that saidso launched, the sandbox was detected at the launch.
  if (known?.incarnation !== agent.incarnation && !store.launches.of(workerId)?.agent && runsSandboxed(ctx, agent, hook.agent))
    markSandboxed(ctx, actor, workerId);
  const replacesResumed = Boolean(known?.resumedIn) && known?.incarnation !== agent.incarnation;
  if (hook.moment === 'start' && shown !== undefined && (hook.resumed || replacesResumed))
    followSession(ctx, workerId, agent, hook);
  store.agents.set(workerId, { pid: agent.pid, incarnation: agent.incarnation });
}

/** The one worker whose session this is, if the caller is in that worker's pane. */
function resumedWorker(ctx: Context, actor: Requester, session: string): WorkerRow | undefined {
  const { store } = ctx;
  const { caller } = actor;
  // An intruder that was not identified by the pane's root runs under a formerly pinned process, and is never rebound.
  if (caller.decidedBy !== paneRoot(caller.chain)) return undefined;
  const matches = caller.intrudes.filter(({ id }) => store.agents.of(id)?.session === session);
  const active = matches.filter(({ id }) => store.workers.get(id).presence === 'present' || store.dispatches.activeOf(id));
  const [match, other] = active.length > 0 ? active : matches;
  if (!match || other || store.agents.holdersOf(session).some((id) => id !== match.id)) return undefined;
  const worker = store.workers.get(match.id);
  return holdsItsName(ctx, worker) && store.dispatches.activeOf(worker.id)?.state !== 'stopping' ? worker : undefined;
}

/** Pins the pane's foreground process if it has resumed a worker's session. Returns that worker's id and its new agent. */
export function rebindResumed(ctx: Context, actor: Requester, hook: Hook): { workerId: string; agent: Ancestor } | undefined {
  const { moment, session, subagent } = hook;
  const { chain, decidedBy: root } = actor.caller;
  const worker = moment === 'start' && session && !subagent ? resumedWorker(ctx, actor, session) : undefined;
  const at = chain.findIndex(({ pid }) => pid === root?.foregroundGroup);
  const foreground = chain[at];
  if (!worker || !foreground || at === 0 || isInteractiveShell(foreground)) return undefined;
  const agent = ownAgent(chain, foreground);
  if (!agent || ctx.store.workers.wasPinnedTo(worker.id, foreground.incarnation)) return undefined;
  const terminal = { pane: worker.pane, paneRoot: root?.incarnation ?? null, paneServer: worker.paneServer };
  writePin(ctx, actor, worker, { chain: chain.slice(at), ...terminal, launched: false, logFile: null });
  followSession(ctx, worker.id, agent, hook);
  return { workerId: worker.id, agent };
}

/** Tells each intruding session, once, who holds the dispatch and how to take it over. */
export function warnIntruder(ctx: Context, actor: Requester, { moment, session, hint, subagent }: Hook): HookReply {
  const { store } = ctx;
  const { caller } = actor;
  const held = caller.intrudes.map(({ id }) => store.dispatches.activeOf(id)).find(Boolean);
  if (!held || subagent || !['start', 'prompt', 'after_tool'].includes(moment)) return EMPTY_REPLY;
  if (!store.agents.markNoticeIfNew(held.workerId, `intruder ${session ?? hint?.session ?? ''}`)) return EMPTY_REPLY;
  const worker = store.workers.get(held.workerId);
  const agent = store.agents.of(worker.id);
  const facts = [
    `pid ${worker.pid}${worker.presence === 'exited' ? ' (exited)' : ''}`,
    `session ${agent?.session ?? 'unknown'}`,
    `started ${new Date(agent?.startedAt ?? decodeTime(worker.id)).toISOString()}`,
    `pane ${worker.pane ?? 'none'}`,
  ];
  const command = rebindCommand(ctx, actor, worker);
  return {
    text: [
      `You are not saidso worker ${worker.name}, and cannot report on its dispatch ${held.id}.`,
      `That is held by ${facts.join(', ')}.`,
      command ? `To hand it over to you, the coordinator runs: ${adviceText(command)}` : '',
    ].join(' '),
    messages: [],
  };
}
