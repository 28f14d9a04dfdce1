import { existsSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import { SaidsoError } from '../../protocol/errors.ts';
import { listPanes, type TmuxPane, type TmuxServer } from '../panes/tmux.ts';
import { type Chain, tmuxServer } from '../rules/process.ts';
import { quote } from '../text/quote.ts';
import type { Daemon } from './daemon.ts';

export interface TmuxPlace {
  server: TmuxServer;
  /** A pane has one entry for each session that shows it. */
  panes: TmuxPane[];
}

/** Reaches a tmux server by the kernel's word on which socket it listens to. */
export async function reachTmux(daemon: Daemon, serverPid: number): Promise<TmuxPlace | undefined> {
  const { kernel } = daemon.processes;
  // The server's own binary is sure to speak its protocol.
  const { executable } = kernel.details(serverPid);
  const program = executable && /tmux|tmate/.test(basename(executable)) && existsSync(executable) ? executable : 'tmux';
  const env = kernel.environment(serverPid);
  for (const socket of kernel.listeningSockets(serverPid)) {
    const server = { program, socket, env };
    const panes = await listPanes(server).catch(() => []);
    if (panes[0]?.serverPid === serverPid) return { server, panes };
  }
  return undefined;
}

/** For a server that `reachTmux` did not reach. */
export function unreachableTmux({ processes }: Daemon, serverPid: number): SaidsoError {
  const removed = processes.kernel.listeningSockets(serverPid).find((socket) => !existsSync(socket));
  const server = `The tmux server (pid ${serverPid})`;
  if (!removed) {
    const next = `If it is suspended, or another server has taken its socket: kill -CONT ${serverPid}; kill -USR1 ${serverPid}`;
    return new SaidsoError('launch_failed', `${server} does not answer.`, next);
  }
  const next = `Have tmux make it again: mkdir -p -m 700 ${quote(dirname(removed))} && kill -USR1 ${serverPid}`;
  return new SaidsoError('launch_failed', `${server} has lost its socket ${removed}.`, next);
}

/** The tmux pane that a chain runs in. */
export async function tmuxPanesOf(daemon: Daemon, chain: Chain): Promise<TmuxPlace | undefined> {
  const process = tmuxServer(chain);
  const place = process && (await reachTmux(daemon, process.pid));
  const panes = place?.panes.filter((pane) => pane.rootPid === chain.at(-2)?.pid && !pane.isDead) ?? [];
  return place && panes.length > 0 ? { ...place, panes } : undefined;
}
