// Starts the process of a worker on this host. It waits at a gate until it has been pinned.

import { existsSync } from 'node:fs';
import { SaidsoError } from '../../../protocol/errors.ts';
import { placeOf } from '../../../protocol/placement.ts';
import { withoutGitLocation } from '../../git/run.ts';
import { writeLauncher } from '../../home/launcher.ts';
import { gateFor, wakeGate } from '../../panes/shell-gate.ts';
import type { Destination, Terminal } from '../../panes/terminal.ts';
import { ticketFor } from '../../panes/ticket-for.ts';
import { type Ticket, Tickets } from '../../panes/tickets.ts';
import type { Chain } from '../../rules/process.ts';
import { matchSharedHost } from '../../rules/shared-hosts.ts';
import type { Settings } from '../../rules/surroundings.ts';
import type { WorkerRow } from '../../store/workers.ts';
import { lineageOf, workersAmong } from '../access/lineage.ts';
import type { Context } from '../context.ts';
import { discardUnused } from '../worktrees/making.ts';
import { commandOf, type LaunchedAgent, type LaunchOrder } from './agent-command.ts';
import { logPath } from './output.ts';
import type { Candidate } from './pinning.ts';

/** Whoever asked for a process, as plain data. What the process gets comes from here, and never from the daemon. */
export interface Asker {
  cwd: string;
  env: Record<string, string>;
  settings: Settings | undefined;
  /** Says which terminal is its own. */
  chain: Chain;
}

interface LaunchPlan {
  terminal: Terminal;
  destination: Destination;
  ticket: Ticket;
  agent: LaunchedAgent | undefined;
}

async function planLaunch(
  ctx: Context,
  asker: Asker,
  launch: LaunchOrder,
  workerId: string,
  isFoundLater: boolean,
): Promise<LaunchPlan> {
  const { home, terminals } = ctx;
  if (!existsSync(home.launcher)) writeLauncher(home, asker.env);
  const { command, env, agent } = await commandOf(
    home,
    launch,
    asker.cwd,
    launch.worktree ? withoutGitLocation(asker.env) : asker.env,
    ctx.store.worktrees.find(workerId),
  );
  const host = matchSharedHost({ argv: command, name: '' }, ctx.sharedHosts());
  if (host)
    throw new SaidsoError(
      'conflict',
      `${host.name} is a shared host, so it cannot be a worker.`,
      host.cure ?? 'Start the agent itself.',
    );
  return {
    terminal: launch.background ? terminals.background : terminals.windows,
    destination: {
      ...asker,
      ...placeOf(launch),
      split: launch.split,
      workspace: launch.workspace,
      logFile: logPath(home, workerId),
    },
    ticket: ticketFor(home, workerId, { ...asker, command, env, isFoundLater }),
    agent,
  };
}

/** Refuses a launch that cannot work, and creates nothing. */
export async function checkLaunch(ctx: Context, asker: Asker, launch: LaunchOrder, workerId: string): Promise<void> {
  const { terminal, destination } = await planLaunch(ctx, asker, launch, workerId, Boolean(launch.setup || launch.worktree));
  await terminal.check(destination);
}

/** `settlePlacement` must follow, whatever happens. */
export async function launchProcess(
  ctx: Context,
  asker: Asker,
  launch: LaunchOrder,
  { id, name }: Pick<WorkerRow, 'id' | 'name'>,
): Promise<Candidate> {
  const { terminal, destination, ticket, agent } = await planLaunch(ctx, asker, launch, id, launch.setup !== undefined);
  const gate = await gateFor(new Tickets(ctx.home.tickets).issue(id, ticket), ticket);
  const pane = await terminal.open(destination, name, gate.command);
  // Not the usual walk: a new pane's process may still be a copy of its server, and would pass for a shared host.
  const chain = lineageOf(ctx, pane.pid ?? pane.rootPid);
  const [root, server] = chain.slice(pane.pid ? 1 : 0);
  if (root?.pid !== pane.rootPid || server?.pid !== pane.serverPid)
    throw new SaidsoError('launch_failed', 'The new process ended before it was pinned.', 'Try again.');
  const [above] = workersAmong(ctx, chain);
  if (above) {
    const message = `That terminal server runs under worker ${above.name}, which could inherit the new worker's orphans and be settled by them.`;
    throw new SaidsoError('conflict', message, 'Name another server, or use --background.');
  }
  gate.prepare(pane.pid ?? root.pid);
  const marks = { paneRoot: pane.id && root.incarnation, paneServer: pane.id && server.incarnation };
  const { env: _env, dispatch: _dispatch, resume: _resume, workspace: _workspace, ...kept } = launch;
  const stored = { ...kept, cwd: ticket.cwd, place: pane.place };
  return {
    chain,
    pane: pane.id,
    ...marks,
    launched: true,
    logFile: pane.logFile,
    agent,
    launch: stored,
    isSettingUp: launch.setup !== undefined,
  };
}

/** Lets a launched process run once it is pinned and set up, and makes it exit if it will not be. */
export function settleTicket({ store, home }: Context, workerId: string): void {
  const tickets = new Tickets(home.tickets);
  try {
    const worker = store.workers.find(workerId);
    if (!worker?.incarnation || worker.presence !== 'present') tickets.revoke(workerId);
    else if (worker.setup === 'running') tickets.holdForSetup(workerId);
    else if (worker.setup === 'failed')
      tickets.fail(workerId, worker.pid as number, JSON.parse(worker.placementError as string).message);
    else tickets.open(workerId, worker.pid as number);
  } finally {
    wakeGate(tickets.stemOf(workerId));
  }
}

/** Must follow every try at placing a worker, whatever happens. */
export async function settlePlacement(ctx: Context, workerId: string): Promise<void> {
  settleTicket(ctx, workerId);
  await discardUnused(ctx, workerId);
}
