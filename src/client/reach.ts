// Gets a socket to the home's daemon, starting one if that is safe.
import type { Socket } from 'node:net';
import { type ErrorData, messageOf, SaidsoError, systemCode } from '../../protocol/errors.ts';
import { isInOtherNamespace, otherNamespace } from '../home/host-record.ts';
import { checkOwnership } from '../home/ownership.ts';
import type { Home } from '../home/paths.ts';
import { ownProgram } from '../home/programs.ts';
import { dial } from '../transport/socket.ts';

const PATIENCE_MS = 30_000;
const REDIAL_MS = 25;
const REDIALS_PER_START = 40;

export function pause(ms: number): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, ms));
}

/** Null only when nothing listens. A sandbox's denial must not pass for that, or we would start a second daemon inside it. */
export async function dialDaemon(home: Home): Promise<Socket | null> {
  checkOwnership(home);
  for (let attempt = 0; ; attempt++) {
    try {
      return await dial(home.socket);
    } catch (error) {
      const code = systemCode(error);
      if (code === 'ENOENT' || code === 'ECONNREFUSED' || code === 'ECONNRESET') return null;
      if (code === 'EPERM' || code === 'EACCES') {
        const message = `Access to ${home.socket} was denied (${code}). A sandbox may be blocking Unix sockets.`;
        throw new SaidsoError('denied', message, "In a sandbox, use saidso's MCP tools, which run outside it.");
      }
      // EAGAIN is a full backlog.
      if (code !== 'EAGAIN' || attempt * REDIAL_MS > PATIENCE_MS) {
        throw new SaidsoError('daemon_unavailable', `Cannot reach the daemon: ${messageOf(error)}.`, 'saidso daemon status');
      }
      await pause(REDIAL_MS);
    }
  }
}

/** Resolves when the new daemon serves, or has found that another one holds the home. */
function startDaemon(home: Home): Promise<void> {
  const { spawn } = process.getBuiltinModule('node:child_process');
  const [program, ...args] = ownProgram('saidso');
  // The daemon outlives this command, so it takes neither its terminal nor its Node flags.
  const { NODE_OPTIONS: _options, TMUX: _tmux, TMUX_PANE: _pane, ...env } = process.env;
  const child = spawn(program, [...args, 'serve', '--json', '--home', home.directory], {
    detached: true,
    cwd: '/',
    env,
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  const printed = { stdout: '', stderr: '' };
  return new Promise<void>((resolve, reject) => {
    const fail = (why: string): void =>
      reject(
        new SaidsoError(
          'daemon_unavailable',
          `The daemon did not start: ${why}`,
          'Run `saidso serve` to see it start in the foreground.',
        ),
      );
    child.stderr.on('data', (chunk) => (printed.stderr += chunk));
    child.stdout.on('data', (chunk) => {
      printed.stdout += chunk;
      if (!printed.stdout.endsWith('\n')) return;
      const { error } = JSON.parse(printed.stdout) as { error?: ErrorData };
      if (error && error.code !== 'conflict') reject(SaidsoError.from(error));
      else resolve();
    });
    child.on('error', (error) => fail(error.message));
    child.on('close', (status, signal) =>
      signal ? resolve() : fail(/^\w*Error.*/m.exec(printed.stderr)?.[0] ?? `exit status ${status}`),
    );
  }).finally(() => {
    child.stdout.destroy();
    child.stderr.destroy();
    child.unref();
  });
}

export async function reachDaemon(home: Home, mayStart: boolean): Promise<Socket> {
  for (let attempt = 0; attempt * REDIAL_MS <= PATIENCE_MS; attempt++) {
    const socket = await dialDaemon(home);
    if (socket) return socket;
    if (!mayStart)
      throw new SaidsoError('daemon_unavailable', `No daemon serves ${home.directory}.`, 'Any verb starts one: saidso status');
    // The holder of the lock may be on its way up or on its way down, so we try again from time to time.
    if (attempt % REDIALS_PER_START !== 0) await pause(REDIAL_MS);
    else if (isInOtherNamespace(home)) throw otherNamespace(home);
    else await startDaemon(home);
  }
  throw new SaidsoError(
    'daemon_unavailable',
    `A process holds ${home.lock}, but nothing answers on the socket.`,
    `See ${home.log}`,
  );
}
