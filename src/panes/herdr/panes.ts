// Finds herdr's servers and panes by their processes. Labels can repeat, the focus moves, and a moved pane gets a new id.

import { join } from 'node:path';
import { SaidsoError } from '../../../protocol/errors.ts';
import { type Environment, userHome } from '../../home/paths.ts';
import type { Kernel } from '../../identity/kernel.ts';
import { matchSharedHost, SHARED_HOSTS } from '../../rules/shared-hosts.ts';
import { dial } from '../../transport/socket.ts';
import { HerdrServer, listenerOf } from './api.ts';

export interface HerdrPane {
  id: string;
  workspace: string;
}

export function ignoreNotFound(error: unknown): undefined {
  if (!(error instanceof SaidsoError) || error.code !== 'not_found') throw error;
}

/** Finds the API socket among the server's listening sockets. The client socket speaks another protocol. */
export function serverWithPid(kernel: Kernel, pid: number): HerdrServer {
  const sockets = kernel.listeningSockets(pid).filter((path) => !path.endsWith('-client.sock'));
  const socket = sockets.find((path) => path.endsWith('/herdr.sock')) ?? sockets[0];
  if (socket) return new HerdrServer(kernel, pid, socket);
  throw new SaidsoError('launch_failed', `herdr (pid ${pid}) listens on no socket.`, 'Restart herdr, or use --background.');
}

function isHerdr(kernel: Kernel, pid: number): boolean {
  const state = kernel.state(pid);
  return state !== null && matchSharedHost(state, SHARED_HOSTS)?.name === 'herdr';
}

/** Undefined unless a herdr process listens at `path`. */
async function serverAt(kernel: Kernel, path: string | undefined): Promise<HerdrServer | undefined> {
  const socket = path ? await dial(path).catch(() => undefined) : undefined;
  if (!path || !socket) return undefined;
  try {
    const pid = listenerOf(kernel, socket);
    return isHerdr(kernel, pid) ? new HerdrServer(kernel, pid, path) : undefined;
  } finally {
    socket.destroy();
  }
}

/** The server that herdr's own commands would reach: by HERDR_SOCKET_PATH, else by HERDR_SESSION, else the default one. */
export function serverFromEnvironment(kernel: Kernel, env: Environment): Promise<HerdrServer | undefined> {
  const config = join(env.XDG_CONFIG_HOME || join(userHome(env), '.config'), 'herdr');
  const session = env.HERDR_SESSION || 'default';
  const folder = session === 'default' ? config : join(config, 'sessions', session);
  return serverAt(kernel, env.HERDR_SOCKET_PATH || join(folder, 'herdr.sock'));
}

/**
 * The server to ask about a pane, given the pane's live root process. Normally that is the root's parent.
 * In a live handoff, herdr passes its panes to a new process at the same socket, and exits, which orphans their roots.
 * The root's environment still names the socket. That is only a hint: the caller must check that the server lists this root.
 */
export async function serverOfRoot(kernel: Kernel, rootPid: number): Promise<HerdrServer | undefined> {
  const parent = kernel.parentOf(rootPid);
  if (parent !== null && isHerdr(kernel, parent)) return serverWithPid(kernel, parent);
  return serverAt(kernel, kernel.environment(rootPid).HERDR_SOCKET_PATH);
}

export async function rootOf(server: HerdrServer, id: string): Promise<number | undefined> {
  const info = await server.call('pane.process_info', { pane_id: id }).catch(ignoreNotFound);
  // A moved pane may still answer to its old id, but reports its new id.
  return info?.process_info.pane_id === id ? (info.process_info.shell_pid ?? undefined) : undefined;
}

/** Undefined if no pane has this root. */
export async function paneWithRoot(server: HerdrServer, rootPid: number): Promise<HerdrPane | undefined> {
  const found: HerdrPane[] = [];
  for (const { pane_id: id, workspace_id: workspace } of (await server.call('pane.list', {})).panes)
    if ((await rootOf(server, id)) === rootPid) found.push({ id, workspace });
  if (found.length <= 1) return found[0];
  const places = found.map(({ id, workspace }) => `${id} of workspace ${workspace}`).join(' and ');
  throw new SaidsoError('launch_failed', `herdr says that pid ${rootPid} runs in ${places}.`, 'Try again, or use --background.');
}
