// Launches an exited worker again, on its own host, from what was stored at its first launch.
import { existsSync } from 'node:fs';
import { SaidsoError } from '../../../protocol/errors.ts';
import type { Restart } from '../../../protocol/objects.ts';
import type { Relaunch } from '../../../protocol/placement.ts';
import { realPathOf } from '../../home/paths.ts';
import { PROFILES } from '../../profiles/index.ts';
import { paneServer } from '../../rules/process.ts';
import type { StoredLaunch } from '../../store/launches.ts';
import type { WorkerRow } from '../../store/workers.ts';
import { commandOn } from '../access/advice.ts';
import { requireOpen } from '../access/lookup.ts';
import type { Actor, Context } from '../context.ts';
import type { LaunchOrder } from './agent-command.ts';
import type { Asker } from './launching.ts';

/** The scheduler alone launches a task's worker, and gives it work. */
export function requireNotOfTask(actor: Actor, worker: WorkerRow): WorkerRow {
  if (worker.taskId === null) return worker;
  const next = `To give that another attempt: ${commandOn(actor, 'task retry', worker, ' --note TEXT')}`;
  throw new SaidsoError('conflict', `Worker ${worker.name} belongs to the task of that name.`, next);
}

export function requireRestartable({ store }: Context, actor: Actor, worker: WorkerRow): WorkerRow {
  const refuse = (why: string, next: string): SaidsoError => new SaidsoError('conflict', `Worker ${worker.name} ${why}.`, next);
  const { presence, launched, placing } = requireOpen(actor, worker);
  const byHand = `Start its agent yourself, then: ${commandOn(actor, 'rebind', worker, ' --pid PID')}`;
  if (presence === 'released') throw refuse('has been released', 'Start or adopt a new one.');
  if (presence === 'present') {
    const verb = store.dispatches.activeOf(worker.id) ? 'stop' : 'close';
    throw refuse('is still running', launched ? `To end it first: ${commandOn(actor, verb, worker)}` : 'saidso status');
  }
  if (placing) throw refuse(`is being placed on ${worker.host}`, 'saidso link list');
  if (!launched) throw refuse('was adopted, or has been rebound, so saidso does not know its command', byHand);
  return worker;
}

/** The session to resume, or why there is none. */
function sessionOf({ store }: Context, workerId: string, launch: StoredLaunch): { id: string } | { reason: string } {
  const agent = store.agents.of(workerId);
  if (!agent?.session || !agent.sessionVerified || agent.name !== launch.agent)
    return { reason: 'no hook of its own had shown a session' };
  const { session, sessionDirectory, transcript } = agent;
  // The id becomes an argument of the agent's command, so it must not look like a flag.
  if (!/^\w[\w.-]*$/.test(session)) return { reason: 'the id of its session is not one that an agent gives' };
  if (sessionDirectory === null || sessionDirectory !== realPathOf(launch.cwd))
    return { reason: 'its session belongs to another directory' };
  if (store.agents.holdersOf(session).length > 0) return { reason: 'a live worker holds its session' };
  return transcript === null || existsSync(transcript) ? { id: session } : { reason: 'its agent had not saved the session' };
}

/** A window that opened in its launcher's session opens in the asker's, or in that same one if the asker is in none. */
export function placeFor(
  { chain }: Pick<Asker, 'chain'>,
  { place, background, tmuxSession }: Omit<StoredLaunch, 'cwd'>,
): Partial<LaunchOrder> {
  if (background || !place) return {};
  const isInPane = paneServer(chain) !== undefined;
  if (tmuxSession === undefined && isInPane) return {};
  if ('workspace' in place) return place;
  return { tmuxSession: tmuxSession ?? place.session, tmuxSocket: place.socket, split: false };
}

export function planRelaunch(
  ctx: Context,
  asker: Asker,
  workerId: string,
  { fresh, dispatch }: Relaunch,
): { asker: Asker; launch: LaunchOrder; restart: Restart } {
  const stored = ctx.store.launches.of(workerId);
  if (!stored) {
    const message = 'That worker has no stored command: release 0.1 launched it, or its host has pruned it.';
    throw new SaidsoError(
      'conflict',
      message,
      'Start a new worker and retry its dispatch there, or start its agent yourself and rebind it.',
    );
  }
  const { place: _place, agent, command = [], ...rest } = stored;
  const launch = { ...rest, ...placeFor(asker, stored), agent, command, dispatch };
  const inItsDirectory = { ...asker, cwd: stored.cwd };
  if (!agent) return { asker: inItsDirectory, launch, restart: { resumed: false, reason: null } };
  const session = fresh ? { reason: 'a fresh one was asked for' } : sessionOf(ctx, workerId, stored);
  return {
    asker: inItsDirectory,
    launch: { ...launch, command: PROFILES[agent].withoutSession(command), resume: 'id' in session ? session.id : undefined },
    restart: { resumed: 'id' in session, reason: 'reason' in session ? session.reason : null },
  };
}
