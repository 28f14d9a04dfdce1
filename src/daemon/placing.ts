// Finds or starts the process of a worker on this host.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { SaidsoError } from '../../protocol/errors.ts';
import type { ExistingProcess, Launch, Placement } from '../../protocol/placement.ts';
import { writeLauncher } from '../home/launcher.ts';
import type { Environment } from '../home/paths.ts';
import { chainOf } from '../identity/ancestry.ts';
import { launchGate, ticketFor, type Venue } from '../panes/launch.ts';
import type { Ticket } from '../panes/tickets.ts';
import { listPanes, type TmuxServer } from '../panes/tmux.ts';
import { findSession } from '../panes/windows.ts';
import { type Chain, paneRoot, tmuxServer } from '../rules/process.ts';
import { matchSharedHost } from '../rules/shared-hosts.ts';
import type { WorkerPin, WorkerRow } from '../store/workers.ts';
import { commandOf, type LaunchedAgent } from './agent-command.ts';
import { type Asker, askerOf } from './asker.ts';
import type { Call } from './call.ts';
import type { Daemon } from './daemon.ts';
import { lineageOf, workersAmong } from './lineage.ts';
import { reachTmux, tmuxPanesOf, unreachableTmux } from './terminals.ts';

/** A process that is ready to be pinned. */
export interface Found extends Pick<WorkerPin, 'paneRoot' | 'tmuxServer'> {
  chain: Chain;
  pane: string | null;
  launched: boolean;
  logFile: string | null;
  agent?: LaunchedAgent | undefined;
}

const NO_TMUX_ADVICE = 'Add --background for a process with a log file, or --tmux-session NAME for a window in that session.';

/** No other server stands in for one that does not answer: the same pane id would name another pane there. */
async function serverWithPid({ daemon }: Call, pid: number): Promise<TmuxServer> {
  const place = await reachTmux(daemon, pid);
  if (!place) throw unreachableTmux(daemon, pid);
  return place.server;
}

async function chosenServer(call: Call, socket: string | undefined, env: Environment): Promise<TmuxServer> {
  const own = socket === undefined ? tmuxServer(call.caller.chain) : undefined;
  return own ? serverWithPid(call, own.pid) : { program: 'tmux', socket, env };
}

async function venueFor(call: Call, launch: Launch, workerId: string, { env, settings }: Asker): Promise<Venue> {
  const { tmuxSession, background } = launch;
  if (background && tmuxSession)
    throw new SaidsoError('invalid_params', 'A background worker has no tmux session.', 'Give one or the other.');
  if (background) return { logFile: join(call.daemon.home.workerLogs, `${workerId}.log`) };
  if (tmuxSession) {
    const server = await chosenServer(call, launch.tmuxSocket, env);
    await findSession(server, tmuxSession);
    return { server, session: { name: tmuxSession, settings } };
  }
  const place = await tmuxPanesOf(call.daemon, call.caller.chain);
  const pane = place?.panes[0];
  if (!place || !pane) {
    const above = tmuxServer(call.caller.chain);
    if (above) throw unreachableTmux(call.daemon, above.pid);
    throw new SaidsoError(
      'launch_failed',
      'You are not in a tmux pane, so there is no session to open a window in.',
      NO_TMUX_ADVICE,
    );
  }
  if (new Set(place.panes.map(({ sessionGroup, sessionId }) => sessionGroup || sessionId)).size > 1) {
    throw new SaidsoError(
      'launch_failed',
      'Your window is linked to several tmux sessions, so yours cannot be told.',
      NO_TMUX_ADVICE,
    );
  }
  return { server: place.server, session: { id: pane.sessionId } };
}

/** Refuses a launch that cannot work, before anything is created. */
export async function planLaunch(
  call: Call,
  launch: Launch,
  workerId: string,
): Promise<{ ticket: Ticket; venue: Venue; agent: LaunchedAgent | undefined }> {
  const { daemon, session } = call;
  daemon.fitness.requireFitToLaunch(session.peerPid);
  const asker = askerOf(call, launch);
  if (!existsSync(daemon.home.launcher)) writeLauncher(daemon.home, asker.env);
  const { command, env, agent } = await commandOf(daemon.home, launch, asker.cwd, asker.env);
  const host = matchSharedHost({ argv: command, name: '' }, daemon.sharedHosts());
  if (host) {
    throw new SaidsoError(
      'conflict',
      `${host.name} is a shared host, so it cannot be a worker.`,
      host.cure ?? 'Start the agent itself.',
    );
  }
  return {
    ticket: ticketFor(daemon.home, workerId, { ...asker, command, env }),
    venue: await venueFor(call, launch, workerId, asker),
    agent,
  };
}

async function launchProcess(call: Call, launch: Launch, { id, name }: Pick<WorkerRow, 'id' | 'name'>): Promise<Found> {
  const { tickets } = call.daemon;
  const { ticket, venue, agent } = await planLaunch(call, launch, id);
  const { pid, parentPid, pane } = await launchGate(venue, name, tickets.issue(id, ticket));
  // No shared hosts here, and no look for a terminal: tmux names a new pane's process while that is still a copy of tmux.
  const chain = lineageOf(call.daemon, pid);
  const [process, parent] = chain;
  if (!process || parent?.pid !== parentPid)
    throw new SaidsoError('launch_failed', 'The new process ended before it was pinned.', 'Try again.');
  const [above] = workersAmong(call.daemon, chain);
  if (above) {
    const message = `That tmux server runs under worker ${above.name}, which could inherit the new worker's orphans and be settled by them.`;
    throw new SaidsoError('conflict', message, 'Use another server, with --tmux-socket, or use --background.');
  }
  const terminal = { paneRoot: pane && process.incarnation, tmuxServer: pane && parent.incarnation };
  return { chain, pane, ...terminal, launched: true, logFile: 'logFile' in venue ? venue.logFile : null, agent };
}

/** Every server has a %1. A worker's own pane means the one in its own server, which need not be the caller's. */
async function serverOfPane(
  call: Call,
  { pane, tmuxSocket }: ExistingProcess,
  worker: WorkerRow | undefined,
): Promise<TmuxServer> {
  const { tmuxServer: incarnation, tmuxServerPid: pid } = worker ?? {};
  const isOwnPane = tmuxSocket === undefined && pane === worker?.pane && pid && incarnation;
  if (isOwnPane && call.daemon.processes.isAlive(pid, incarnation)) return serverWithPid(call, pid);
  return chosenServer(call, tmuxSocket, askerOf(call).env);
}

async function foregroundOf(call: Call, paneId: string, server: TmuxServer): Promise<number> {
  const { kernel } = call.daemon.processes;
  const pane = (await listPanes(server)).find(({ id }) => id === paneId);
  if (!pane) throw new SaidsoError('not_found', `There is no pane ${paneId} in this tmux server.`, 'tmux list-panes -a');
  const root = pane.isDead ? null : kernel.state(pane.rootPid);
  if (root?.parent !== pane.serverPid)
    throw new SaidsoError('not_found', `Pane ${paneId} is dead.`, 'Start the agent in it first.');
  // In `true | agent` the leader is gone.
  if (kernel.state(root.foregroundGroup)?.session !== root.session) {
    throw new SaidsoError(
      'not_found',
      `The job in the foreground of pane ${paneId} has lost its first process.`,
      "Give the agent's --pid.",
    );
  }
  return root.foregroundGroup;
}

export async function findProcess(call: Call, existing: ExistingProcess, workerId: string): Promise<Found> {
  const { processes, sharedHosts, store } = call.daemon;
  if ((existing.pane === undefined) === (existing.pid === undefined)) {
    throw new SaidsoError(
      'invalid_params',
      'Name the process by its pane or by its pid, and not by both.',
      'Give --pane %N or --pid N.',
    );
  }
  const pid =
    existing.pid ??
    (await foregroundOf(call, existing.pane as string, await serverOfPane(call, existing, store.workers.find(workerId))));
  const chain = chainOf(processes, pid, sharedHosts());
  if (chain.length === 0)
    throw new SaidsoError('not_found', `No process has pid ${pid}.`, 'Check that the agent is still running.');
  const root = paneRoot(chain);
  const inTmux = existing.pane ?? (await tmuxPanesOf(call.daemon, chain))?.panes[0]?.id;
  const pane = inTmux ?? (root ? processes.kernel.terminalName(root.terminal) : null);
  return {
    chain,
    pane,
    paneRoot: root?.incarnation ?? null,
    tmuxServer: tmuxServer(chain)?.incarnation ?? null,
    launched: false,
    logFile: null,
  };
}

/** After a launch, `settleTicket` must follow whatever happens. */
export function obtainProcess(call: Call, placement: Placement, worker: Pick<WorkerRow, 'id' | 'name'>): Promise<Found> {
  return 'launch' in placement ? launchProcess(call, placement.launch, worker) : findProcess(call, placement.existing, worker.id);
}

/** Lets a launched process run if it was pinned, and makes it exit if not. */
export function settleTicket({ store, tickets }: Daemon, workerId: string): void {
  const worker = store.workers.find(workerId);
  if (worker?.incarnation && worker.presence === 'present') tickets.open(workerId, worker.pid as number);
  else tickets.revoke(workerId);
}
