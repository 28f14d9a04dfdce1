// Opens a worker's tmux window, and its session if need be.

import { SaidsoError } from '../../../protocol/errors.ts';
import { RESOURCES, type Settings } from '../../rules/process-limits.ts';
import { listPanes, PANE_FORMAT, parsePane, type TmuxPane, type TmuxServer, tmux } from './commands.ts';

/** A named session is created if it is missing. If that starts a tmux server, the server gets `settings`. */
export type SessionChoice = { id: string } | { beside: string } | { name: string; settings: Settings | undefined };

/** Errors from a race between the lookup and the command: another launch created the session, or its last window closed. */
const LOST_RACE = /duplicate session|can't find (session|window)|no server running|no current target|server exited|lost server/;
const TRIES = 8;

/** The session's id, or undefined if the session is missing and can be created. */
export async function findSession(server: TmuxServer, name: string): Promise<string | undefined> {
  const id = (await listPanes(server).catch(() => [])).find(({ sessionName }) => sessionName === name)?.sessionId;
  if (id !== undefined || !/[#:.\\$\p{Cc}]/u.test(name)) return id;
  const message = `There is no tmux session ${name}, and tmux might change that name if it made one.`;
  throw new SaidsoError('invalid_params', message, 'Choose a name without # : . \\ or $.');
}

/** The user's later panes inherit from a new server, so it must not get the daemon's umask or Node's limit on open files. */
function wrapperFor(settings: Settings | undefined): string[] | undefined {
  const openFiles = settings?.limits[RESOURCES.indexOf('open files')]?.soft ?? 'unlimited';
  const script = 'umask "$1"; ulimit -S -n "$2" 2>/dev/null; shift 2; exec "$@"';
  return settings && ['/bin/sh', '-c', script, 'sh', settings.umask.toString(8), String(openFiles)];
}

async function open(server: TmuxServer, ...commands: string[][]): Promise<TmuxPane> {
  const [line = ''] = (await tmux(server, ...commands)).split('\n');
  if (line === '') throw new SaidsoError('launch_failed', 'tmux opened no window.', "Check that its socket's folder exists.");
  return parsePane(line);
}

/** Does not take the focus. tmux executes a command of several words directly, without a shell. */
export async function openWindow(
  server: TmuxServer,
  session: SessionChoice,
  title: string,
  command: string[],
): Promise<TmuxPane> {
  if ('beside' in session)
    return open(server, ['split-window', '-h', '-d', '-t', session.beside, '-P', '-F', PANE_FORMAT, '--', ...command]);
  // tmux expands a # in a window's name as a format, and tmux 3.7 refuses a name with a dot or a colon.
  const window = ['-d', '-P', '-F', PANE_FORMAT, '-n', title.replace(/[#.:]/g, '_'), '--', ...command];
  const inSession = (id: string): Promise<TmuxPane> => open(server, ['new-window', '-t', `${id}:`, ...window]);
  if ('id' in session) return inSession(session.id);
  for (let tries = 1; ; tries++) {
    try {
      const id = await findSession(server, session.name);
      if (id !== undefined) return await inSession(id);
      // No client is attached to a new session, and the user's config may destroy such sessions at once.
      const keep = ['set-option', '-t', `=${session.name}:`, 'destroy-unattached', 'off'];
      return await open(
        { ...server, wrapper: wrapperFor(session.settings) },
        ['new-session', '-s', session.name, ...window],
        keep,
      );
    } catch (error) {
      if (tries === TRIES || !(error instanceof SaidsoError) || !LOST_RACE.test(error.message)) throw error;
    }
  }
}

/** Switches the user's client to the pane. That client is taken to be the most recently used one among these sessions. */
export async function switchClient(server: TmuxServer, sessionIds: string[], pane: string): Promise<void> {
  const listed = await tmux(server, ['list-clients', '-F', '#{client_activity}\t#{session_id}\t#{client_name}']);
  const clients = listed
    .split('\n')
    .sort()
    .map((line) => line.split('\t'));
  const [, , client] = clients.findLast(([, session = '']) => sessionIds.includes(session)) ?? [];
  if (client) await tmux(server, ['switch-client', '-c', client, '-t', pane]);
}
