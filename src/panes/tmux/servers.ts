// Connects to a tmux server through the socket that the kernel says it listens on, never through an environment variable.

import { existsSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import { quote } from '../../../protocol/commands.ts';
import { SaidsoError } from '../../../protocol/errors.ts';
import type { Kernel } from '../../identity/kernel.ts';
import { listPanes, type TmuxPane, type TmuxServer } from './commands.ts';

export interface ReachedServer {
  server: TmuxServer;
  /** A pane has one entry for each session that shows it. */
  panes: TmuxPane[];
}

function unreachable(serverPid: number, sockets: string[]): SaidsoError {
  const removed = sockets.find((socket) => !existsSync(socket));
  const server = `The tmux server (pid ${serverPid})`;
  if (!removed) {
    const next = `If it is suspended, or another server has taken its socket: kill -CONT ${serverPid}; kill -USR1 ${serverPid}`;
    return new SaidsoError('launch_failed', `${server} does not answer.`, next);
  }
  const next = `Have tmux make it again: mkdir -p -m 700 ${quote(dirname(removed))} && kill -USR1 ${serverPid}`;
  return new SaidsoError('launch_failed', `${server} has lost its socket ${removed}.`, next);
}

/**
 * Throws if the server does not answer. There is no fallback, because the same pane id would name another pane in another server.
 */
export async function reachServer(kernel: Kernel, serverPid: number): Promise<ReachedServer> {
  // Prefer the server's own binary, which is sure to speak the server's protocol version.
  const { executable } = kernel.details(serverPid);
  const program = executable && /tmux|tmate/.test(basename(executable)) && existsSync(executable) ? executable : 'tmux';
  const env = kernel.environment(serverPid);
  const sockets = kernel.listeningSockets(serverPid);
  for (const socket of sockets) {
    const server = { program, socket, env };
    const panes = await listPanes(server).catch(() => []);
    if (panes[0]?.serverPid === serverPid) return { server, panes };
  }
  throw unreachable(serverPid, sockets);
}
