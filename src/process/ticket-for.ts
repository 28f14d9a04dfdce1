import { realpathSync, statSync } from 'node:fs';
import { delimiter, dirname, isAbsolute } from 'node:path';
import { SaidsoError } from '../../protocol/errors.ts';
import { workerMark } from '../home/hints.ts';
import type { Home } from '../home/paths.ts';
import { findProgram } from '../home/programs.ts';
import type { Ticket } from './tickets.ts';

// Linux's limit on one argument. Without a check here, exec would fail only after the launch.
const MAX_ARGUMENT_BYTES = 128 * 1024 - 1;

export function realDirectory(path: string): string {
  try {
    if (isAbsolute(path) && statSync(path).isDirectory()) return realpathSync.native(path);
  } catch {}
  throw new SaidsoError(
    'invalid_params',
    `The working directory ${path} is not ${isAbsolute(path) ? 'a folder that exists' : 'an absolute path'}.`,
    'Give an existing folder with --cwd.',
  );
}

/**
 * Puts the home's launcher first on the PATH. The brief tells the worker to run `saidso`, and another `saidso` on the PATH may
 * need a Node version that the worker's project does not use.
 */
function pathWithSaidso(home: Home, path: string | undefined): string | undefined {
  const bin = dirname(home.launcher);
  return path && [bin, ...path.split(delimiter).filter((folder) => folder !== bin)].join(delimiter);
}

/** Builds a ticket, and checks everything that can be checked before the process exists. */
export function ticketFor(
  home: Home,
  workerId: string,
  {
    command,
    cwd,
    env,
    settings,
    isFoundLater,
  }: { command: string[]; isFoundLater?: boolean } & Pick<Ticket, 'cwd' | 'env' | 'settings'>,
): Ticket {
  const directory = realDirectory(cwd);
  const PATH = pathWithSaidso(home, env.PATH);
  const executable = isFoundLater ? undefined : findProgram(command[0] as string, PATH, directory);
  if (!executable && !isFoundLater) {
    const hint = /\s/.test(command[0] as string)
      ? 'Give the program and its arguments as separate words.'
      : 'Check its name and your PATH.';
    throw new SaidsoError('not_found', `The command ${command[0]} was not found, or is not executable.`, hint);
  }
  if (command.some((word) => Buffer.byteLength(word) > MAX_ARGUMENT_BYTES)) {
    throw new SaidsoError(
      'limit_exceeded',
      `An argument is longer than ${MAX_ARGUMENT_BYTES} bytes.`,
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

/** The ticket of a check or a set-up, which gets SAIDSO_JOB instead of SAIDSO_WORKER. */
export function scriptTicketFor(home: Home, scriptId: string, script: Parameters<typeof ticketFor>[2]): Ticket {
  const ticket = ticketFor(home, scriptId, script);
  const { SAIDSO_WORKER: mark = '', ...env } = ticket.env;
  return { ...ticket, env: { ...env, SAIDSO_JOB: mark }, adoptsOrphans: true };
}
