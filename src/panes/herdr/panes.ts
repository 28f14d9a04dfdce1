// Finds herdr's servers and panes by their processes. Labels can repeat, the focus moves, and a moved pane gets a new id.

import { join } from 'node:path';
import { SaidsoError } from '../../../protocol/errors.ts';
import { type Environment, userHome } from '../../home/paths.ts';
import type { Kernel } from '../../identity/kernel.ts';
import { dial } from '../../transport/socket.ts';
import { HerdrServer, listenerOf } from './api.ts';

export interface HerdrPane {
  id: string;
  workspace: string;
}

export function unlessGone(error: unknown): undefined {
  if (!(error instanceof SaidsoError) || error.code !== 'not_found') throw error;
}

/** Finds its API socket among those that the kernel says it listens to. Its client socket speaks another protocol. */
export function serverWithPid(kernel: Kernel, pid: number): HerdrServer {
  const sockets = kernel.listeningSockets(pid).filter((path) => !path.endsWith('-client.sock'));
  const socket = sockets.find((path) => path.endsWith('/herdr.sock')) ?? sockets[0];
  if (socket) return new HerdrServer(kernel, pid, socket);
  throw new SaidsoError('launch_failed', `herdr (pid ${pid}) listens on no socket.`, 'Restart herdr, or use --background.');
}

/** For a caller outside herdr: the server that herdr's own commands would reach. */
export async function serverFor(kernel: Kernel, env: Environment): Promise<HerdrServer | undefined> {
  const path = env.HERDR_SOCKET_PATH || join(env.XDG_CONFIG_HOME || join(userHome(env), '.config'), 'herdr/herdr.sock');
  const socket = await dial(path).catch(() => undefined);
  try {
    return socket && new HerdrServer(kernel, listenerOf(kernel, socket), path);
  } finally {
    socket?.destroy();
  }
}

export async function rootOf(server: HerdrServer, id: string): Promise<number | undefined> {
  const info = await server.call('pane.process_info', { pane_id: id }).catch(unlessGone);
  // A pane that has moved may still answer to its old id, and gives its new one.
  return info?.process_info.pane_id === id ? (info.process_info.shell_pid ?? undefined) : undefined;
}

/** Undefined if it is the root of none. */
export async function paneWithRoot(server: HerdrServer, rootPid: number): Promise<HerdrPane | undefined> {
  const found: HerdrPane[] = [];
  for (const { pane_id: id, workspace_id: workspace } of (await server.call('pane.list', {})).panes)
    if ((await rootOf(server, id)) === rootPid) found.push({ id, workspace });
  if (found.length <= 1) return found[0];
  const places = found.map(({ id, workspace }) => `${id} of workspace ${workspace}`).join(' and ');
  throw new SaidsoError('launch_failed', `herdr says that pid ${rootPid} runs in ${places}.`, 'Try again, or use --background.');
}
