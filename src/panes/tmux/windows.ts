// Opens a worker's tmux window, and its session if need be.

import { SaidsoError } from '../../../protocol/errors.ts';
import { RESOURCES, type Settings } from '../../rules/process-limits.ts';
import { listPanes, PANE_FORMAT, parsePane, type TmuxPane, type TmuxServer, tmux } from './commands.ts';

/** A session that is named is made if it is missing. A server that is started for it gets `settings`. */
export type SessionChoice = { id: string } | { beside: string } | { name: string; settings: Settings | undefined };

/** Another launch made the session first, or its last window closed, between our look and our command. */
const LOST_RACE = /duplicate session|can't find (session|window)|no server running|no current target|server exited|lost server/;
const TRIES = 8;

/** The id of the session, or undefined if it is missing and can be made. */
export async function findSession(server: TmuxServer, name: string): Promise<string | undefined> {
  const id = (await listPanes(server).catch(() => [])).find(({ sessionName }) => sessionName === name)?.sessionId;
  if (id !== undefined || !/[#:.\\$\p{Cc}]/u.test(name)) return id;
  const message = `There is no tmux session ${name}, and tmux might change that name if it made one.`;
  throw new SaidsoError('invalid_params', message, 'Choose a name without # : . \\ or $.');
}

/** The server's later panes are a person's, so it must not take the daemon's umask, or Node's limit on open files. */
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

/** Does not take the focus. A command of several words is executed as it is, not by a shell. */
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
      // Nobody is attached to a new session, and a person's config may have such sessions destroyed at once.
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

/** Of the clients that show one of these sessions, the one that was used last is the person's. It is taken to the pane. */
export async function switchClient(server: TmuxServer, sessionIds: string[], pane: string): Promise<void> {
  const listed = await tmux(server, ['list-clients', '-F', '#{client_activity}\t#{session_id}\t#{client_name}']);
  const clients = listed
    .split('\n')
    .sort()
    .map((line) => line.split('\t'));
  const [, , client] = clients.findLast(([, session = '']) => sessionIds.includes(session)) ?? [];
  if (client) await tmux(server, ['switch-client', '-c', client, '-t', pane]);
}
