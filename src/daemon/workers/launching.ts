// Starts a local worker's process, which waits at a latch until it has been pinned.

import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { placeOf } from '../../../protocol/placement.ts';
import { allHandled, type LAUNCH, type Options } from '../../../protocol/terms.ts';
import { withOwnSearchPaths, withUsersSearchPaths } from '../../conventions/search-paths.ts';
import { writeLauncher } from '../../home/launcher.ts';
import type { Destination, Terminal } from '../../panes/terminal.ts';
import { requireSandbox } from '../../process/confinement/confine.ts';
import type { CallerEnvironment } from '../../process/environments.ts';
import { latchFor, wakeLatch } from '../../process/shell-latch.ts';
import { ticketFor } from '../../process/ticket-for.ts';
import { type Ticket, Tickets } from '../../process/tickets.ts';
import { matchSharedHost } from '../../rules/shared-hosts.ts';
import type { WorkerRow } from '../../store/workers.ts';
import { lineageOf, workersAmong } from '../access/lineage.ts';
import type { Context } from '../context.ts';
import { processErrors } from '../wording/workers.ts';
import { discardUnused } from '../worktrees/making.ts';
import { variablesFor } from '../worktrees/variables.ts';
import { commandOf, type LaunchedAgent, type LaunchOrder } from './agent-command.ts';
import { logPath } from './output.ts';
import type { PinCandidate } from './pinning.ts';
import { hasOwnSandbox, needsSandbox } from './sandboxes.ts';

interface LaunchPlan {
  terminal: Terminal;
  destination: Destination;
  ticket: Ticket;
  agent: LaunchedAgent | undefined;
  isSandboxed: boolean;
}

/** The code that handles each launch option. A new option does not compile until it is listed here. */
type Handled = {
  commandOf: 'command' | 'agent' | 'model' | 'coordinator';
  planLaunch: 'background' | 'split' | 'tmuxSession' | 'tmuxSocket' | 'extraEnv';
  prepareProcess: 'cwd' | 'worktree' | 'base' | 'teardown';
  beginAttempt: 'host';
  Setups: 'setup' | 'setupTimeoutMs';
  Closer: 'closeOnDone';
};
allHandled({} as Omit<Options<(typeof LAUNCH)[number]>, Handled[keyof Handled]>);

async function planLaunch(
  ctx: Context,
  caller: CallerEnvironment,
  launch: LaunchOrder,
  workerId: string,
  isFoundLater: boolean,
): Promise<LaunchPlan> {
  const { home, terminals } = ctx;
  if (!existsSync(home.launcher)) writeLauncher(home, caller.env);
  const { background, split, workspace, extraEnv, port } = launch;
  const worktree = ctx.store.worktrees.find(workerId);
  const given = variablesFor(caller.env, extraEnv, port, worktree);
  const isSandboxed =
    launch.confine === true ||
    hasOwnSandbox(launch, { env: given, cwd: caller.cwd, origin: worktree && join(worktree.origin, worktree.subfolder) });
  if (needsSandbox(launch, isSandboxed)) await requireSandbox(given, worktree ? [worktree.path] : []);
  // If a set-up is still to run, the search paths are redirected after it instead.
  const variables =
    worktree?.kind === 'throwaway'
      ? withUsersSearchPaths(given, join(worktree.origin, worktree.subfolder))
      : worktree && !isFoundLater
        ? withOwnSearchPaths(given, { user: worktree.origin, own: worktree.path })
        : given;
  const { command, env, agent } = await commandOf(home, launch, caller.cwd, variables, worktree);
  const host = matchSharedHost({ argv: command, name: '' }, ctx.sharedHosts());
  if (host) throw processErrors.sharedHost(host);
  return {
    terminal: background ? terminals.background : terminals.windows,
    destination: {
      ...caller,
      ...placeOf(launch),
      split,
      workspace,
      logFile: logPath(home, workerId),
    },
    ticket: ticketFor(home, workerId, { ...caller, command, env, isFoundLater }),
    agent,
    isSandboxed,
  };
}

/** Refuses a launch that cannot work, and creates nothing. */
export async function checkLaunch(ctx: Context, caller: CallerEnvironment, launch: LaunchOrder, workerId: string): Promise<void> {
  const { terminal, destination } = await planLaunch(
    ctx,
    caller,
    launch,
    workerId,
    Boolean(launch.setup || launch.worktree || launch.subject),
  );
  await terminal.check(destination);
}

/** Always call `settlePlacement` afterwards, even on failure. */
export async function launchProcess(
  ctx: Context,
  caller: CallerEnvironment,
  launch: LaunchOrder,
  { id, name }: Pick<WorkerRow, 'id' | 'name'>,
  isSettingUp: boolean,
): Promise<PinCandidate> {
  const { terminal, destination, ticket, agent, isSandboxed } = await planLaunch(ctx, caller, launch, id, isSettingUp);
  const latch = await latchFor(new Tickets(ctx.home.tickets).issue(id, ticket), ticket);
  const pane = await terminal.open(destination, name, latch.command);
  // Not `chainOf`: a new pane's process may still be a fork of its server, and would be taken for a shared host.
  const chain = lineageOf(ctx, pane.pid ?? pane.rootPid);
  const [root, server] = chain.slice(pane.pid ? 1 : 0);
  if (root?.pid !== pane.rootPid || server?.pid !== pane.serverPid) throw processErrors.endedAtOnce();
  const [above] = workersAmong(ctx, chain);
  if (above) throw processErrors.serverUnderWorker(above);
  latch.prepare(pane.pid ?? root.pid);
  const marks = { paneRoot: pane.id && root.incarnation, paneServer: pane.id && server.incarnation };
  const { dispatch: _dispatch, resume: _resume, workspace: _workspace, ...kept } = launch;
  const stored = { ...kept, cwd: ticket.cwd, place: pane.place };
  return {
    chain,
    pane: pane.id,
    ...marks,
    launched: true,
    logFile: pane.logFile,
    agent,
    launch: stored,
    isSettingUp,
    isSandboxed,
  };
}

/** Lets a launched process run once it is pinned and set up. Makes it exit if either step has failed. */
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
    wakeLatch(tickets.stemOf(workerId));
  }
}

/** Call after every attempt to place a worker, whether it succeeded or not. */
export async function settlePlacement(ctx: Context, workerId: string): Promise<void> {
  settleTicket(ctx, workerId);
  await discardUnused(ctx, workerId);
}
