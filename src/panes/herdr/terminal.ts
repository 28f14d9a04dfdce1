import { setTimeout as sleep } from 'node:timers/promises';
import { saidso } from '../../../protocol/commands.ts';
import { SaidsoError } from '../../../protocol/errors.ts';
import { LIMITS } from '../../../protocol/limits.ts';
import { pidIn } from '../../identity/kernel.ts';
import type { Processes } from '../../identity/processes.ts';
import { signalName } from '../../identity/signals.ts';
import { lastLines } from '../../process/plain-text.ts';
import { type Chain, paneRoot } from '../../rules/process.ts';
import { mayBeInHerdr } from '../detect.ts';
import { readScreenWithoutCursor } from '../screen.ts';
import { type Destination, type Pane, type Place, type Terminal, UnsafeToType } from '../terminal.ts';
import { typeLine } from '../typing.ts';
import type { HerdrServer } from './api.ts';
import { Holders, withoutExitNotice } from './holder.ts';
import {
  type HerdrPane,
  ignoreNotFound,
  paneWithRoot,
  rootOf,
  serverFromEnvironment,
  serverOfRoot,
  serverWithPid,
} from './panes.ts';

const POLL_MS = 10;
const START_MS = 5000;
const EXIT_NOTICE_MS = 500;
/** A shell reports a command that a signal killed as this number plus the signal's. */
const SIGNALLED = 128;
/** herdr returns no more lines than this, however many are asked for. */
const MAX_READ_LINES = 1000;
const TRUNCATED = `[saidso: earlier lines are missing, because herdr gives only the last ${MAX_READ_LINES}]`;

interface ReachedWorkspace {
  server: HerdrServer;
  serverIncarnation: string;
  id: string;
}

/** Polls until `probe` returns a truthy value. Undefined on timeout. */
async function poll<T>(timeoutMs: number, probe: () => T | Promise<T>): Promise<T | undefined> {
  for (const start = performance.now(); performance.now() - start < timeoutMs; await sleep(POLL_MS)) {
    const value = await probe();
    if (value) return value;
  }
  return undefined;
}

function noWorkspace(why: string): SaidsoError {
  return new SaidsoError(
    'launch_failed',
    `${why}, so there is no workspace to open a tab in.`,
    'Try again, or use --background.',
  );
}

/** `directory` is where the holder shells write their notes. */
export function herdrTerminal(processes: Processes, directory: string): Terminal {
  const { kernel } = processes;
  const holders = new Holders(directory);
  /** The new ids of moved panes, by root pid. */
  const moved = new Map<number, string>();

  /** The pane that a chain runs in, with its server. */
  async function ownPane(chain: Chain): Promise<(HerdrPane & { server: HerdrServer; rootPid: number }) | undefined> {
    const root = mayBeInHerdr(kernel, chain) ? paneRoot(chain) : undefined;
    if (!root || !processes.isAlive(root.pid, root.incarnation)) return undefined;
    const server = await serverOfRoot(kernel, root.pid);
    const pane = server && (await paneWithRoot(server, root.pid));
    return server && pane && { ...pane, server, rootPid: root.pid };
  }

  async function serverFor({ chain, env }: Place): Promise<HerdrServer | undefined> {
    return (await ownPane(chain))?.server ?? serverFromEnvironment(kernel, env);
  }

  function incarnationOf({ pid }: HerdrServer): string {
    const life = processes.hold(pid);
    if (!life) throw noWorkspace('herdr has exited');
    processes.release(life);
    return life.incarnation;
  }

  async function workspaceAt({ chain, split, workspace }: Destination): Promise<ReachedWorkspace> {
    if (split) throw new SaidsoError('invalid_params', 'herdr cannot run a command in a split.', 'Leave out --split, for a tab.');
    const own = await ownPane(chain);
    if (own) return { server: own.server, id: own.workspace, serverIncarnation: incarnationOf(own.server) };
    if (!workspace) throw noWorkspace('herdr lists no pane that you run in');
    // Nothing proves that a later server means the same workspace by this id.
    if (!processes.isAlive(pidIn(workspace.server), workspace.server))
      throw noWorkspace("The herdr server of the worker's workspace has exited");
    return { server: serverWithPid(kernel, pidIn(workspace.server)), id: workspace.id, serverIncarnation: workspace.server };
  }

  async function reach({ id, rootPid, rootIncarnation }: Pane): Promise<{ server: HerdrServer; pane_id: string }> {
    const gone = new SaidsoError('not_found', `Pane ${id} is gone.`, saidso('status'));
    const isRootAlive = rootIncarnation ? processes.isAlive(rootPid, rootIncarnation) : kernel.parentOf(rootPid) !== null;
    const server = isRootAlive && (await serverOfRoot(kernel, rootPid));
    if (!server) throw gone;
    const known = moved.get(rootPid) ?? (id as string);
    if ((await rootOf(server, known)) === rootPid) return { server, pane_id: known };
    const found = await paneWithRoot(server, rootPid);
    if (!found) throw gone;
    moved.set(rootPid, found.id);
    return { server, pane_id: found.id };
  }

  /** Looks the pane up for each call, because a pane can move between two calls. */
  async function callOnPane(
    pane: Pane,
    method: 'pane.send_input' | 'pane.send_keys' | 'pane.close',
    params: object = {},
  ): Promise<void> {
    const { server, pane_id } = await reach(pane);
    await server.call(method, { pane_id, ...params });
  }

  async function capture(pane: Pane, how: object = { source: 'visible' }): Promise<{ text: string; truncated: boolean }> {
    const { server, pane_id } = await reach(pane);
    const { text, truncated } = (await server.call('pane.read', { pane_id, ...how })).read;
    return { text: text.replaceAll('\r\n', '\n'), truncated };
  }

  async function close(pane: Pane): Promise<void> {
    await callOnPane(pane, 'pane.close').catch(ignoreNotFound);
    holders.dismiss(pane.rootPid);
    moved.delete(pane.rootPid);
  }

  return {
    async locate(chain) {
      const own = await ownPane(chain);
      return own && { id: own.id, rootPid: own.rootPid, serverPid: own.server.pid, logFile: null };
    },

    async find(id, place, serverPid) {
      const server = place.socket ? undefined : serverPid ? serverWithPid(kernel, serverPid) : await serverFor(place);
      if (!server)
        throw new SaidsoError(
          'invalid_params',
          `${id} is not a tmux pane id such as %3, and no herdr runs here.`,
          'tmux list-panes -a',
        );
      const rootPid = await rootOf(server, id);
      if (!rootPid || (await serverOfRoot(kernel, rootPid))?.pid !== server.pid)
        throw new SaidsoError('not_found', `There is no live pane ${id} in this herdr.`, 'herdr pane list');
      return { id, rootPid, serverPid: server.pid, logFile: null };
    },

    async check(destination) {
      const { id, serverIncarnation } = await workspaceAt(destination);
      return { workspace: { server: serverIncarnation, id } };
    },

    async open(destination, title, command) {
      const { server, id: workspace, serverIncarnation } = await workspaceAt(destination);
      const root = { type: 'pane', cwd: destination.cwd ?? '/', command: holders.around(command) };
      const { layout } = await server.call('layout.apply', { workspace_id: workspace, tab_label: title, focus: false, root });
      const id = layout.focused_pane_id;
      const rootPid = await poll(START_MS, () => rootOf(server, id));
      const isStarted = (): boolean => kernel.parentOf(holders.noteOf(rootPid as number).pid ?? 1) === rootPid;
      // No clean-up is needed: a latch that is never pinned exits, and its pane closes.
      if (!rootPid || layout.workspace_id !== workspace || !(await poll(START_MS, isStarted)))
        throw new SaidsoError('launch_failed', `herdr started no process in workspace ${workspace}.`, 'Try again.');
      const place = { workspace: { server: serverIncarnation, id: workspace } };
      return { id, rootPid, pid: holders.noteOf(rootPid).pid, serverPid: server.pid, logFile: null, place };
    },

    async read(pane, lines) {
      // To read history, herdr scrolls a full-screen program. So only the visible screen is read until the command has exited.
      const hasExited = holders.noteOf(pane.rootPid).status !== undefined;
      // The holder's exit notice takes two more lines.
      const count = Math.min(lines + 2, MAX_READ_LINES);
      const { text, truncated } = await capture(pane, hasExited ? { source: 'recent_unwrapped', lines: count } : undefined);
      const rows = withoutExitNotice(text).split('\n');
      if (hasExited && truncated && count === MAX_READ_LINES) rows.unshift(TRUNCATED);
      return lastLines(
        rows.map((row) => row.trimEnd()),
        lines,
        LIMITS.outputBytes,
      );
    },

    async exitOf(pane) {
      await poll(EXIT_NOTICE_MS, async () => {
        const { text } = await capture(pane);
        return withoutExitNotice(text) !== text.trimEnd();
      }).catch(ignoreNotFound);
      const { status } = holders.noteOf(pane.rootPid);
      if (status === undefined) return null;
      return status > SIGNALLED && status <= SIGNALLED + 31
        ? { code: null, signal: signalName(status - SIGNALLED) }
        : { code: status, signal: null };
    },

    type(pane, line, recipient) {
      const keyboard = {
        capture: async () => (await capture(pane, { source: 'visible', format: 'ansi', strip_ansi: false })).text,
        read: readScreenWithoutCursor,
        paste: (text: string) => callOnPane(pane, 'pane.send_input', { text, keys: [] }),
        pressEnter: () => callOnPane(pane, 'pane.send_keys', { keys: ['enter'] }),
      };
      return typeLine(keyboard, line, recipient).catch((error) => {
        ignoreNotFound(error);
        throw new UnsafeToType('its pane has gone');
      });
    },

    async focus(pane, person) {
      const { server, pane_id } = await reach(pane);
      await server.call('pane.focus', { pane_id });
      if ((await ownPane(person).catch(() => undefined))?.server.pid === server.pid) return null;
      const session = /\/sessions\/([^/]+)\/herdr\.sock$/.exec(server.socket)?.[1];
      return session ? ['herdr', '--session', session] : ['env', `HERDR_SOCKET_PATH=${server.socket}`, 'herdr'];
    },

    async stopKeepingOpen(pane) {
      const { pid } = holders.noteOf(pane.rootPid);
      holders.dismiss(pane.rootPid);
      if (pid && kernel.parentOf(pid) !== pane.rootPid) await close(pane);
    },

    close,
  };
}
