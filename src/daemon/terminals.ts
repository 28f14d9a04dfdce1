import { basename } from 'node:path';
import { listPanes, type TmuxPane, type TmuxServer } from '../panes/tmux.ts';
import { type Chain, tmuxServer } from '../rules/process.ts';
import type { Daemon } from './daemon.ts';

export interface TmuxPlace {
  server: TmuxServer;
  /** One entry for each session that shows the pane. */
  panes: TmuxPane[];
}

/** Finds the tmux pane that a chain runs in, from the kernel's word on which socket that server listens to. */
export async function tmuxPanesOf(daemon: Daemon, chain: Chain): Promise<TmuxPlace | undefined> {
  const process = tmuxServer(chain);
  if (!process) return undefined;
  const { kernel } = daemon.processes;
  // The server's own binary is sure to speak its protocol.
  const { executable } = kernel.details(process.pid);
  const program = executable && basename(executable).startsWith('tmux') ? executable : 'tmux';
  for (const socket of kernel.listeningSockets(process.pid)) {
    const server = { program, socket };
    const all = await listPanes(server).catch(() => []);
    const panes = all.filter((pane) => pane.serverPid === process.pid && pane.rootPid === chain.at(-2)?.pid && !pane.isDead);
    if (panes.length > 0) return { server, panes };
  }
  return undefined;
}
