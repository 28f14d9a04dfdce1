import { realpathSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { SaidsoError, systemCode } from '../../protocol/errors.ts';

export interface Home {
  directory: string;
  socket: string;
  /** For the daemon's self-test. This path is no longer than `socket`, so it fits the same limit. */
  testSocket: string;
  lock: string;
  database: string;
  log: string;
  hostRecord: string;
  sharedHosts: string;
  workerLogs: string;
  tickets: string;
  /** The notes of the shells that keep herdr's panes open. */
  holders: string;
  /** The script that runs saidso, even after Node or the package has moved. */
  launcher: string;
  /** The saved environments of tasks and links. */
  environments: string;
  undelivered: string;
  /** The ignored files of removed worktrees. */
  ignored: string;
  /** The copies of repositories that other hosts have sent, in a folder for each link. */
  repositories: string;
  /** For git's temporary files. Each daemon empties this folder at its start. */
  scratch: string;
  /** A named pipe that stays open while the PID namespace in `hostRecord` lives. */
  witness: string;
}

// Node silently truncates a longer path, and would then listen somewhere else.
const SOCKET_PATH_BYTES = process.platform === 'darwin' ? 103 : 107;

export type Environment = Record<string, string | undefined>;

export function userHome(env: Environment = process.env): string {
  return env.HOME || process.getBuiltinModule('node:os').homedir();
}

/** Expands a leading ~, which no shell does in a config file, on a screen or after `--home=`. */
export function expandTilde(path: string, env?: Environment): string {
  return path.replace(/^~(?=\/|$)/, () => userHome(env));
}

export function defaultHomeDirectory(env?: Environment): string {
  return join(userHome(env), '.saidso');
}

/** The `--home` value that a command with this environment needs to reach this home. Undefined if it needs none. */
export function homeFlagValue({ directory }: Home, env: Environment): string | undefined {
  return resolve('/', expandTilde(env.SAIDSO_HOME || defaultHomeDirectory(env), env)) === directory ? undefined : directory;
}

export function absolutePath(path: string): string {
  try {
    return resolve(path);
  } catch (error) {
    throw deletedCwdError(error) ?? error;
  }
}

/** The error to show if `error` was caused by a deleted working directory. */
export function deletedCwdError(error: unknown): SaidsoError | undefined {
  if ((error as NodeJS.ErrnoException | null)?.syscall !== 'uv_cwd') return undefined;
  const message = `The working directory no longer exists (${systemCode(error)}), so a relative path means nothing.`;
  return new SaidsoError('invalid_params', message, 'Change to a folder that exists, or give absolute paths.');
}

export function resolveHome(given?: string): Home {
  if (process.platform === 'win32') {
    throw new SaidsoError(
      'unsupported_system',
      'saidso does not run on Windows.',
      'Run it, and your agents, inside WSL: wsl --install',
    );
  }
  const chosen = given ?? (process.env.SAIDSO_HOME || defaultHomeDirectory());
  // Such a path would silently become a second home, whose daemon knows none of the workers.
  if (chosen.trim() === '' || /[\r\n\0\ufffd]/.test(chosen)) {
    const message = `The home ${JSON.stringify(chosen)} is blank, or holds a line end or bytes that are not UTF-8.`;
    throw new SaidsoError('home_unusable', message, 'Check --home and SAIDSO_HOME; a file with CRLF line ends may have set it.');
  }
  const directory = absolutePath(expandTilde(chosen));
  const file = (name: string): string => join(directory, name);
  const socket = file('saidso.sock');
  if (Buffer.byteLength(socket) > SOCKET_PATH_BYTES) {
    throw new SaidsoError(
      'home_unusable',
      `The socket path ${socket} is too long: ${Buffer.byteLength(socket)} bytes, where the system allows ${SOCKET_PATH_BYTES}.`,
      'Choose a shorter --home or SAIDSO_HOME; a short symlink to this folder will do.',
    );
  }
  return {
    directory,
    socket,
    testSocket: file('test.sock'),
    lock: file('saidso.lock'),
    database: file('saidso.db'),
    log: file('saidso.log'),
    hostRecord: file('host.json'),
    sharedHosts: file('shared-hosts'),
    workerLogs: file('logs'),
    tickets: file('launching'),
    holders: file('panes'),
    launcher: file('bin/saidso'),
    environments: file('environments'),
    undelivered: file('undelivered'),
    ignored: file('ignored'),
    repositories: file('repositories'),
    scratch: file('scratch'),
    witness: file('namespace'),
  };
}

/** Null if the path is relative, or cannot be resolved. */
export function realPathOf(path: string | null): string | null {
  try {
    return path?.startsWith('/') ? realpathSync.native(path) : null;
  } catch {
    return null;
  }
}
