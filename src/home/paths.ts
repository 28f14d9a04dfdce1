import { join, resolve } from 'node:path';
import { SaidsoError } from '../../protocol/errors.ts';

export interface Home {
  directory: string;
  socket: string;
  lock: string;
  database: string;
  log: string;
  hostRecord: string;
  sharedHosts: string;
  workerLogs: string;
  tickets: string;
  bin: string;
}

// Node cuts a longer path without a word, and would then listen somewhere else.
const SOCKET_PATH_BYTES = process.platform === 'darwin' ? 103 : 107;

function userDirectory(): string {
  return process.env.HOME || process.getBuiltinModule('node:os').homedir();
}

export function defaultHomeDirectory(): string {
  return join(userDirectory(), '.saidso');
}

export function resolveHome(given?: string): Home {
  if (process.platform === 'win32') {
    throw new SaidsoError(
      'unsupported_system',
      'saidso does not run on Windows.',
      'Run it, and your agents, inside WSL: wsl --install',
    );
  }
  const chosen = given || process.env.SAIDSO_HOME || defaultHomeDirectory();
  // A tilde in a config file, or after `--home=`, meets no shell that would expand it.
  const directory = resolve(chosen.replace(/^~(?=\/|$)/, userDirectory));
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
    lock: file('saidso.lock'),
    database: file('saidso.db'),
    log: file('saidso.log'),
    hostRecord: file('host.json'),
    sharedHosts: file('shared-hosts'),
    workerLogs: file('logs'),
    tickets: file('launching'),
    bin: file('bin'),
  };
}
