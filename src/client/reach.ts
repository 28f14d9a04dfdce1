// Gets a socket to the home's daemon, starting one if that is safe.

import { readFileSync } from 'node:fs';
import type { Socket } from 'node:net';
import { saidso } from '../../protocol/commands.ts';
import { messageOf, SaidsoError, systemCode } from '../../protocol/errors.ts';
import { hiddenHomeError, isHidden } from '../home/hidden.ts';
import { isInOtherNamespace, otherNamespaceError } from '../home/host-record.ts';
import { checkOwnership } from '../home/ownership.ts';
import type { Home } from '../home/paths.ts';
import { dial } from '../transport/socket.ts';
import { startDaemon } from './starting.ts';

export interface ReachOptions {
  mayStart: boolean;
  /** How long to wait for a daemon that this process may not start. */
  waitMs: number;
  /** Set if the call needs an existing task, so a daemon in a new home would be useless. */
  needsTask?: boolean;
}

/** Enough for one daemon to replace another. */
export const HANDOVER_MS = 2000;
const START_TIMEOUT_MS = 30_000;
const BACKLOG_TIMEOUT_MS = 10_000;
const REDIAL_MS = 25;
const REDIALS_PER_START = 40;

export function pause(ms: number): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, ms));
}

/** macOS gives the same error for a full backlog as for a dead daemon's socket. The pid in the lock file tells them apart. */
export function isBacklogFull(home: Home, code: string, platform: string = process.platform): boolean {
  if (code !== 'ECONNREFUSED' || platform !== 'darwin') return code === 'EAGAIN';
  try {
    const pid = Number(readFileSync(home.lock, 'utf8'));
    return pid > 0 && process.kill(pid, 0);
  } catch {
    return false;
  }
}

/** Null only if nothing listens. A sandbox's denial throws, or the caller would start a second daemon inside the sandbox. */
export async function dialDaemon(home: Home): Promise<Socket | null> {
  checkOwnership(home);
  for (let attempt = 0; ; attempt++) {
    try {
      return await dial(home.socket);
    } catch (error) {
      const code = systemCode(error);
      if (isBacklogFull(home, code) && attempt * REDIAL_MS < BACKLOG_TIMEOUT_MS) await pause(REDIAL_MS);
      else if (code === 'ENOENT' || code === 'ECONNREFUSED' || code === 'ECONNRESET') return null;
      else if (code === 'EPERM' || code === 'EACCES') {
        const message = `Access to ${home.socket} was denied (${code}). A sandbox may be blocking Unix sockets.`;
        throw new SaidsoError('denied', message, "In a sandbox, use saidso's MCP tools, which run outside it.", {
          systemCode: code,
        });
      } else
        throw new SaidsoError('daemon_unavailable', `Cannot reach the daemon: ${messageOf(error)}.`, saidso('daemon restart'));
    }
  }
}

/** The reason, if any, why this process must not start a daemon. Throws for a hidden home, because waiting cannot help. */
export function obstacleToStarting(home: Home, needsTask = false): SaidsoError | undefined {
  if (isHidden(home, needsTask)) throw hiddenHomeError(home);
  return isInOtherNamespace(home) ? otherNamespaceError(home) : undefined;
}

export async function reachDaemon(home: Home, { mayStart, waitMs, needsTask }: ReachOptions): Promise<Socket> {
  let tries = 0;
  for (const start = Date.now(); ; ) {
    const socket = await dialDaemon(home);
    if (socket) return socket;
    const obstacle = mayStart
      ? obstacleToStarting(home, needsTask)
      : new SaidsoError('daemon_unavailable', `No daemon serves ${home.directory}.`, ['Any verb starts one:', saidso('status')]);
    if (obstacle && Date.now() - start >= waitMs) throw obstacle;
    if (!obstacle && tries > 1 && Date.now() - start > START_TIMEOUT_MS) {
      const message = `Nothing answers on the socket: a process holds ${home.lock}, or each new daemon is killed.`;
      throw new SaidsoError('daemon_unavailable', message, `See ${home.log}`);
    }
    // The process that holds the lock may be starting or exiting, so try to start a daemon again from time to time.
    if (!obstacle && tries++ % REDIALS_PER_START === 0) await startDaemon(home);
    else await pause(REDIAL_MS);
  }
}
