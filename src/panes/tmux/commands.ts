import { execFile } from 'node:child_process';
import { SaidsoError } from '../../../protocol/errors.ts';
import type { Environment } from '../../home/paths.ts';
import { findProgram } from '../../home/programs.ts';

/** How to reach one tmux server. */
export interface TmuxServer {
  program: string;
  /** Undefined for the default server of `env`. */
  socket: string | undefined;
  env: Environment;
  /** A command to run tmux through, for a call that may start the server. */
  wrapper?: string[] | undefined;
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
  isPiped: boolean;
}

const TIMEOUT_MS = 10_000;
// A session's name can hold a colon, but no tab.
export const PANE_FORMAT = ['pane_id', 'pid', 'pane_pid', 'pane_dead', 'session_id', 'session_name', 'session_group', 'pane_pipe']
  .map((field) => `#{${field}}`)
  .join('\t');

/** Escapes a trailing semicolon, which tmux would treat as the end of a command. */
function literal(word: string): string {
  return word.replace(/;$/, '\\;');
}

/** Runs the commands in one tmux call, without a shell. */
export async function tmux(server: TmuxServer, ...commands: string[][]): Promise<string> {
  // Drop the variables that name a pane or a worker: only the kernel's facts may select a pane.
  const { TMUX: _tmux, TMUX_PANE: _pane, SAIDSO_WORKER: _worker, ...env } = server.env;
  const path = findProgram(server.program, env.PATH, '/');
  if (!path)
    throw new SaidsoError('launch_failed', 'tmux is not installed, or not on your PATH.', 'Install tmux, or use --background.');
  const words = commands.flatMap((command, at) => [...(at > 0 ? [';'] : []), ...command.map(literal)]);
  const socket = server.socket === undefined ? [] : ['-S', server.socket];
  const [program, ...args] = [...(server.wrapper ?? []), path, '-u', ...socket, ...words];
  return new Promise((resolve, reject) => {
    const options = { env, timeout: TIMEOUT_MS, killSignal: 'SIGKILL', maxBuffer: 2 ** 24 } as const;
    execFile(program as string, args, options, (error, stdout, stderr) => {
      const message = `tmux failed: ${stderr.trim() || 'it did not answer'}.`;
      if (error) reject(new SaidsoError('launch_failed', message, 'Check that the tmux server is running.'));
      else resolve(stdout);
    });
  });
}

export function parsePane(line: string): TmuxPane {
  const [id = '', serverPid, rootPid, dead, sessionId = '', sessionName = '', sessionGroup = '', piped] = line.split('\t');
  return {
    id,
    serverPid: Number(serverPid),
    rootPid: Number(rootPid),
    isDead: dead === '1',
    sessionId,
    sessionName,
    sessionGroup,
    isPiped: piped === '1',
  };
}

/** A pane appears once for each session that its window is linked to. */
export async function listPanes(server: TmuxServer): Promise<TmuxPane[]> {
  return (await tmux(server, ['list-panes', '-a', '-F', PANE_FORMAT])).split('\n').filter(Boolean).map(parsePane);
}
