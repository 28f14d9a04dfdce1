import { execFile } from 'node:child_process';
import { SaidsoError } from '../../protocol/errors.ts';

/** How to reach one tmux server. */
export interface TmuxServer {
  program: string;
  /** Undefined for the user's default server. */
  socket: string | undefined;
}

export interface TmuxPane {
  id: string;
  serverPid: number;
  rootPid: number;
  isDead: boolean;
  sessionId: string;
  sessionName: string;
  /** Sessions of one group share their windows. */
  sessionGroup: string;
}

const TIMEOUT_MS = 10_000;
const PANE_FORMAT = '#{pane_id}:#{pid}:#{pane_pid}:#{pane_dead}:#{session_id}:#{session_name}:#{session_group}';

/** tmux takes a last semicolon of any argument for the end of a command. */
function literal(word: string): string {
  return word.replace(/;$/, '\\;');
}

/** Runs the commands in one request, with no shell in between. */
export function tmux(server: TmuxServer, ...commands: string[][]): Promise<string> {
  const words = commands.flatMap((command, at) => [...(at > 0 ? [';'] : []), ...command.map(literal)]);
  const args = ['-u', ...(server.socket === undefined ? [] : ['-S', server.socket]), ...words];
  return new Promise((resolve, reject) => {
    execFile(
      server.program,
      args,
      { timeout: TIMEOUT_MS, killSignal: 'SIGKILL', maxBuffer: 2 ** 24 },
      (error, stdout, stderr) => {
        if (!error) resolve(stdout);
        else if (error.code === 'ENOENT')
          reject(new SaidsoError('launch_failed', 'tmux is not installed.', 'Install tmux, or use --background.'));
        else
          reject(
            new SaidsoError(
              'launch_failed',
              `tmux failed: ${stderr.trim() || 'it did not answer'}.`,
              'Check that the tmux server is running.',
            ),
          );
      },
    );
  });
}

function parsePane(line: string): TmuxPane {
  // tmux allows no colon in a session's name.
  const [id = '', serverPid, rootPid, dead, sessionId = '', sessionName = '', sessionGroup = ''] = line.split(':');
  return {
    id,
    serverPid: Number(serverPid),
    rootPid: Number(rootPid),
    isDead: dead === '1',
    sessionId,
    sessionName,
    sessionGroup,
  };
}

/** A pane appears once for each session that its window is linked to. */
export async function listPanes(server: TmuxServer): Promise<TmuxPane[]> {
  return (await tmux(server, ['list-panes', '-a', '-F', PANE_FORMAT])).split('\n').filter(Boolean).map(parsePane);
}

/** Opens a window without taking the focus. A command of several words is executed as it is, not by a shell. */
export async function openWindow(
  server: TmuxServer,
  session: { id: string } | { newName: string },
  title: string,
  command: [string, ...string[]],
): Promise<TmuxPane> {
  const where = 'id' in session ? ['new-window', '-t', `${session.id}:`] : ['new-session', '-s', session.newName];
  // tmux reads a window's name as a format.
  const printed = await tmux(server, [
    ...where,
    '-d',
    '-P',
    '-F',
    PANE_FORMAT,
    '-n',
    title.replaceAll('#', '_'),
    '--',
    ...command,
  ]);
  if (printed.trim() === '')
    throw new SaidsoError('launch_failed', 'tmux opened no window.', "Check that its socket's folder exists.");
  return parsePane(printed.trim());
}
