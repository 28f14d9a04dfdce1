// Launches an exited worker again, on its own host, from what was stored at its first launch.

import { existsSync } from 'node:fs';
import { hasHooks } from '../../../protocol/agents.ts';
import type { Restart } from '../../../protocol/objects.ts';
import type { Relaunch } from '../../../protocol/placement.ts';
import { realPathOf } from '../../home/paths.ts';
import type { CallerEnvironment } from '../../process/environments.ts';
import { PROFILES } from '../../profiles/index.ts';
import { hasProgram } from '../../rules/options.ts';
import { paneServer } from '../../rules/process.ts';
import type { StoredLaunch } from '../../store/launches.ts';
import type { WorkerRow } from '../../store/workers.ts';
import { requireOpen } from '../access/lookup.ts';
import type { Actor, Context } from '../context.ts';
import { workerErrors } from '../wording/workers.ts';
import type { LaunchOrder } from './agent-command.ts';

export function requireRestartable({ store }: Context, actor: Actor, worker: WorkerRow): WorkerRow {
  const { id, presence, launched, placing } = requireOpen(actor, worker);
  if (presence === 'released') throw workerErrors.released(worker);
  if (presence === 'present') throw workerErrors.stillRunning(actor, worker, store.dispatches.activeOf(id) !== undefined);
  if (placing) throw workerErrors.beingPlaced(worker);
  if (!launched) throw workerErrors.adopted(actor, worker);
  return worker;
}

/** The session to resume, or why there is none. */
function sessionOf({ store }: Context, workerId: string, launch: StoredLaunch): { id: string } | { reason: string } {
  const agent = store.agents.of(workerId);
  // An agent without hooks uses the session id assigned at its launch, and starts that session anew if it was not saved.
  if (agent?.session && agent.name === launch.agent && !hasHooks(agent.name)) return { id: agent.session };
  if (!agent?.session || !agent.sessionVerified || agent.name !== launch.agent)
    return { reason: 'no hook of its agent had reported a session' };
  const { session, sessionDirectory, transcript } = agent;
  // The id becomes an argument of the agent's command, so it must not look like a flag.
  if (!/^\w[\w.-]*$/.test(session)) return { reason: 'the id of its session is not one that an agent gives' };
  if (sessionDirectory === null || sessionDirectory !== realPathOf(launch.cwd))
    return { reason: 'its session belongs to another directory' };
  if (store.agents.holdersOf(session).length > 0) return { reason: 'a live worker holds its session' };
  return transcript === null || existsSync(transcript) ? { id: session } : { reason: 'its agent had not saved the session' };
}

/** Where a relaunched window opens: in the session that `start` named, else in the caller's, else where it was before. */
export function placeFor(
  { chain }: Pick<CallerEnvironment, 'chain'>,
  { place, background, tmuxSession }: Omit<StoredLaunch, 'cwd'>,
): Partial<LaunchOrder> {
  if (background || !place) return {};
  const isInPane = paneServer(chain) !== undefined;
  if (tmuxSession === undefined && isInPane) return {};
  if ('workspace' in place) return place;
  return { tmuxSession: tmuxSession ?? place.session, tmuxSocket: place.socket, split: false };
}

interface RelaunchPlan {
  launch: LaunchOrder;
  /** The launch to store for next time. It omits a fallback to another tmux session, which applies only this once. */
  kept: StoredLaunch;
  restart: Restart;
}

export function planRelaunch(
  ctx: Context,
  caller: CallerEnvironment,
  workerId: string,
  { fresh, dispatch, options = {} }: Relaunch,
): RelaunchPlan {
  const stored = ctx.store.launches.of(workerId);
  if (!stored) throw workerErrors.noStoredLaunch();
  const kept: StoredLaunch = { ...(!hasProgram(options) && stored), ...options, cwd: stored.cwd };
  const { agent, command = [] } = kept;
  const launch = { ...kept, ...placeFor(caller, kept), dispatch };
  if (!agent) return { launch, kept, restart: { resumed: false, reason: null } };
  const session = fresh ? { reason: 'a fresh one was asked for' } : sessionOf(ctx, workerId, kept);
  return {
    launch: { ...launch, command: PROFILES[agent].withoutSession(command), resume: 'id' in session ? session.id : undefined },
    kept,
    restart: { resumed: 'id' in session, reason: 'reason' in session ? session.reason : null },
  };
}
