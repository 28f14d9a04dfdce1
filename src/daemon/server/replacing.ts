// Takes the home's lock from a running daemon. The successor loads first and polls the lock, so no other daemon starts in
// between.

import { setTimeout as sleep } from 'node:timers/promises';
import type { Home } from '../../home/paths.ts';
import type { Kernel, ProcessHandle } from '../../identity/kernel.ts';
import { sendSignal } from '../../identity/signals.ts';
import { unsharedNamespaces } from '../../rules/process-limits.ts';
import { descriptorOf, dial } from '../../transport/socket.ts';
import { daemonErrors } from '../wording/requests.ts';

const TRY_EVERY_MS = 2;
const GRACE_MS = 5000;
const TIMEOUT_MS = 20_000;

/**
 * Refuses to replace a daemon that a person or a service manager runs, or one that is outside this process's sandbox. An
 * auto-started daemon is recognised by its missing session leader: the shell that started it led a new session and exited.
 */
export function requireUpgradable(kernel: Kernel, pid: number): void {
  const [state, own, other] = [kernel.state(pid), kernel.limits(process.pid), kernel.limits(pid)];
  const leader = state && kernel.open(state.session);
  leader?.close();
  if (state && (leader || state.group !== state.session || state.session === 0)) throw daemonErrors.startedByHand(pid);
  if (own && other && (unsharedNamespaces(own, [other]).length > 0 || (own.isRestricted && !other.isRestricted)))
    throw daemonErrors.outsideSandbox();
}

/** The process that listens on the home's socket, according to the kernel. Works even if that process is stuck. */
async function listener(home: Home, kernel: Kernel): Promise<ProcessHandle | null> {
  const socket = await dial(home.socket).catch(() => null);
  if (!socket) return null;
  try {
    return kernel.peer(descriptorOf(socket)).life;
  } finally {
    socket.destroy();
  }
}

/** Resolves to the lock. Resolves to null if a daemon other than `predecessor` holds it, or the holder does not exit in time. */
export async function takeLockFromDaemon(
  home: Home,
  kernel: Kernel,
  predecessor: number | 'any',
  tryLock: () => number | null,
): Promise<number | null> {
  let holder: ProcessHandle | null = null;
  let askedAt = 0;
  try {
    for (const start = performance.now(); performance.now() - start < TIMEOUT_MS; await sleep(TRY_EVERY_MS)) {
      const lock = tryLock();
      if (lock !== null) return lock;
      if (holder && !holder.hasExited()) {
        // Kill a stuck daemon. Nothing is lost, because everything it acknowledged is on disk.
        if (performance.now() - askedAt > GRACE_MS) sendSignal(holder.pid, 'SIGKILL');
        continue;
      }
      const next = await listener(home, kernel);
      holder?.close();
      holder = next;
      if (!holder) continue;
      if (predecessor !== 'any' && holder.pid !== predecessor) return null;
      askedAt = performance.now();
      for (const signal of ['SIGTERM', 'SIGCONT'] as const) sendSignal(holder.pid, signal);
    }
    return null;
  } finally {
    holder?.close();
  }
}
