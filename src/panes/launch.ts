import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, mkdirSync, openSync, realpathSync, statSync } from 'node:fs';
import { delimiter, dirname, isAbsolute } from 'node:path';
import { SaidsoError } from '../../protocol/errors.ts';
import { workerMark } from '../home/hints.ts';
import type { Home } from '../home/paths.ts';
import { findProgram, ownProgram } from '../home/programs.ts';
import type { Ticket } from './tickets.ts';
import type { TmuxServer } from './tmux.ts';
import { openWindow, type SessionChoice } from './windows.ts';

/** Where a worker's process is to run. */
export type Venue = { logFile: string } | { server: TmuxServer; session: SessionChoice };

export interface Launched {
  pid: number;
  parentPid: number;
  pane: string | null;
}

// Linux takes no longer argument or variable, and the failure would come after the launch.
const LONGEST_ARGUMENT_BYTES = 128 * 1024 - 1;

function realDirectory(path: string): string {
  try {
    if (isAbsolute(path) && statSync(path).isDirectory()) return realpathSync(path);
  } catch {}
  throw new SaidsoError(
    'invalid_params',
    `The working directory ${path} is not the absolute path of a folder.`,
    'Give an existing folder with --cwd.',
  );
}

/** The brief tells the worker to run `saidso`. Any other on its PATH may need a Node that its project does not use. */
function pathWithSaidso(home: Home, path: string | undefined): string | undefined {
  const bin = dirname(home.launcher);
  return path && [bin, ...path.split(delimiter).filter((folder) => folder !== bin)].join(delimiter);
}

/** Checks all that can be checked before a process exists. */
export function ticketFor(
  home: Home,
  workerId: string,
  { command, cwd, env, settings }: { command: string[] } & Pick<Ticket, 'cwd' | 'env' | 'settings'>,
): Ticket {
  const directory = realDirectory(cwd);
  const PATH = pathWithSaidso(home, env.PATH);
  const executable = findProgram(command[0] as string, PATH, directory);
  if (!executable) {
    const hint = /\s/.test(command[0] as string)
      ? 'Give the program and its arguments as separate words.'
      : 'Check its name and your PATH.';
    throw new SaidsoError('not_found', `The command ${command[0]} was not found, or is not executable.`, hint);
  }
  if (command.some((word) => Buffer.byteLength(word) > LONGEST_ARGUMENT_BYTES)) {
    throw new SaidsoError(
      'limit_exceeded',
      `An argument is longer than ${LONGEST_ARGUMENT_BYTES} bytes.`,
      'Put long text in --task.',
    );
  }
  return {
    executable,
    argv: command,
    cwd: directory,
    env: {
      ...env,
      ...(PATH && { PATH }),
      PWD: directory,
      SAIDSO_HOME: home.directory,
      SAIDSO_WORKER: workerMark(home, workerId),
    },
    settings,
  };
}

async function launchInBackground(logFile: string, [program, ...args]: [string, ...string[]]): Promise<Launched> {
  mkdirSync(dirname(logFile), { recursive: true, mode: 0o700 });
  const log = openSync(logFile, 'a', 0o600);
  try {
    const child = spawn(program, args, { detached: true, stdio: ['ignore', log, log], env: {} });
    child.unref();
    await once(child, 'spawn');
    return { pid: child.pid as number, parentPid: process.pid, pane: null };
  } finally {
    closeSync(log);
  }
}

/** Starts a gate that leads a session of its own. It runs nothing until its ticket is opened. */
export async function launchGate(venue: Venue, title: string, ticketStem: string): Promise<Launched> {
  const gate: [string, ...string[]] = [...ownProgram('gate'), ticketStem];
  if ('logFile' in venue) return launchInBackground(venue.logFile, gate);
  const pane = await openWindow(venue.server, venue.session, title, gate);
  return { pid: pane.rootPid, parentPid: pane.serverPid, pane: pane.id };
}
