import { saidso } from '../../../protocol/commands.ts';
import { SaidsoError } from '../../../protocol/errors.ts';
import type { Kernel } from '../../identity/kernel.ts';
import { type Chain, paneServer } from '../../rules/process.ts';
import type { Destination, Pane, Place, Terminal } from '../terminal.ts';
import { listPanes, type TmuxPane, type TmuxServer, tmux } from './commands.ts';
import { awaitDeadPane, dismissPane, keepAfterExit, readPane } from './dead-panes.ts';
import { type ReachedServer, reachServer } from './servers.ts';
import { typeIntoPane } from './typing.ts';
import { findSession, openWindow, type SessionChoice, switchClient } from './windows.ts';

function noSession(why: string): SaidsoError {
  const next = 'Add --background for a process with a log file, or --tmux-session NAME for a window in that session.';
  return new SaidsoError('launch_failed', why, next);
}

function paneOf({ id, rootPid, serverPid }: TmuxPane): Pane {
  return { id, rootPid, serverPid, logFile: null };
}

export function tmuxTerminal(kernel: Kernel): Terminal {
  /** The chain's tmux server, with only the entries of the pane that the chain runs in. */
  async function reachOwnPane(chain: Chain): Promise<ReachedServer | undefined> {
    const process = paneServer(chain, 'tmux');
    if (!process) return undefined;
    const { server, panes } = await reachServer(kernel, process.pid);
    return { server, panes: panes.filter(({ rootPid, isDead }) => rootPid === chain.at(-2)?.pid && !isDead) };
  }

  async function serverAt({ chain, env, socket }: Place): Promise<TmuxServer> {
    const own = socket === undefined ? paneServer(chain, 'tmux') : undefined;
    return own ? (await reachServer(kernel, own.pid)).server : { program: 'tmux', socket, env };
  }

  async function sessionAt(destination: Destination): Promise<{ server: TmuxServer; session: SessionChoice; name: string }> {
    const { session: name, settings, chain, split } = destination;
    if (name && split)
      throw new SaidsoError(
        'invalid_params',
        'A split opens beside your own pane, in no other session.',
        'Give one or the other.',
      );
    if (name) return { server: await serverAt(destination), session: { name, settings }, name };
    const own = await reachOwnPane(chain);
    const pane = own?.panes[0];
    if (!own || !pane) throw noSession('You are not in a tmux pane, nor in herdr, so there is no session to open a window in.');
    if (split) return { server: own.server, session: { beside: pane.id }, name: pane.sessionName };
    if (new Set(own.panes.map(({ sessionGroup, sessionId }) => sessionGroup || sessionId)).size > 1)
      throw noSession('Your window is linked to several tmux sessions, so yours cannot be told.');
    return { server: own.server, session: { id: pane.sessionId }, name: pane.sessionName };
  }

  /** Requires the same root, because a pane keeps its id when it is respawned. */
  async function reachPane({ id, rootPid, serverPid }: Pane): Promise<{ server: TmuxServer; target: string }> {
    const reached = kernel.listeningSockets(serverPid).length > 0 ? await reachServer(kernel, serverPid) : undefined;
    const pane = reached?.panes.find((each) => each.id === id && each.rootPid === rootPid);
    if (!reached || !pane) throw new SaidsoError('not_found', `Pane ${id} is gone, or has been respawned.`, saidso('status'));
    return { server: reached.server, target: pane.id };
  }

  return {
    async locate(chain) {
      const pane = (await reachOwnPane(chain))?.panes[0];
      return pane && paneOf(pane);
    },

    async find(id, place, serverPid) {
      const panes = serverPid ? (await reachServer(kernel, serverPid)).panes : await listPanes(await serverAt(place));
      const pane = panes.find((each) => each.id === id);
      if (!pane) throw new SaidsoError('not_found', `There is no pane ${id} in this tmux server.`, 'tmux list-panes -a');
      // A dead pane still shows the pid that its root had.
      if (pane.isDead || kernel.parentOf(pane.rootPid) !== pane.serverPid)
        throw new SaidsoError('not_found', `Pane ${id} is dead.`, 'Start the agent in it first.');
      return paneOf(pane);
    },

    async check(destination) {
      const { server, session, name } = await sessionAt(destination);
      if ('name' in session) await findSession(server, name);
      return { socket: server.socket, session: name };
    },

    async open(destination, title, command) {
      const { server, session } = await sessionAt(destination);
      const pane = await openWindow(server, session, title, command);
      await keepAfterExit(server, pane, destination.logFile);
      return { ...paneOf(pane), place: { socket: kernel.listeningSockets(pane.serverPid)[0], session: pane.sessionName } };
    },

    async read(pane, lines) {
      const { server, target } = await reachPane(pane);
      return readPane(server, target, lines);
    },

    async exitOf(pane) {
      const { server, target } = await reachPane(pane);
      return awaitDeadPane(server, target, pane.serverPid);
    },

    async type({ id, rootPid, serverPid }, line, recipient) {
      const { server } = await reachServer(kernel, serverPid);
      await typeIntoPane({ server, pane: id as string, rootPid }, line, recipient);
    },

    async focus(pane, person) {
      const { server, target } = await reachPane(pane);
      await tmux(server, ['select-window', '-t', target], ['select-pane', '-t', target]);
      if (paneServer(person)?.pid !== pane.serverPid)
        return [server.program, '-S', server.socket as string, 'attach-session', '-t', target];
      await switchClient(server, (await reachOwnPane(person))?.panes.map(({ sessionId }) => sessionId) ?? [], target);
      return null;
    },

    stopKeepingOpen: (pane) => dismissPane(kernel, pane, false),
    close: (pane) => dismissPane(kernel, pane, true),
  };
}
