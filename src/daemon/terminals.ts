import { basename } from 'node:path';
import { listPanes, type TmuxPane, type TmuxServer } from '../panes/tmux.ts';
import { type Chain, tmuxServer } from '../rules/process.ts';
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
  const program = executable && basename(executable).startsWith('tmux') ? executable : 'tmux';
  for (const socket of kernel.listeningSockets(serverPid)) {
    const server = { program, socket };
    const panes = await listPanes(server).catch(() => []);
    if (panes[0]?.serverPid === serverPid) return { server, panes };
  }
  return undefined;
}

/** The tmux pane that a chain runs in. */
export async function tmuxPanesOf(daemon: Daemon, chain: Chain): Promise<TmuxPlace | undefined> {
  const process = tmuxServer(chain);
  const place = process && (await reachTmux(daemon, process.pid));
  const panes = place?.panes.filter((pane) => pane.rootPid === chain.at(-2)?.pid && !pane.isDead) ?? [];
  return place && panes.length > 0 ? { ...place, panes } : undefined;
}
