// Takes the home's lock from a running daemon. The successor is loaded and waiting, so it gets the lock before any other.

import { setTimeout as sleep } from 'node:timers/promises';
import type { Home } from '../../home/paths.ts';
import type { Kernel, Life } from '../../identity/kernel.ts';
import { sendSignal } from '../../identity/signals.ts';
import { namespacesApart } from '../../rules/process-limits.ts';
import { descriptorOf, dial } from '../../transport/socket.ts';
import { daemonErrors } from '../wording/requests.ts';

const TRY_EVERY_MS = 2;
const GRACE_MS = 5000;
const PATIENCE_MS = 20_000;

/**
 * Refuses to replace a daemon that a person or a service manager runs, or one that is outside this process's sandbox.
 * A command starts its daemon through a shell that leads a new session and exits. So only that kind has lost its session's leader.
 */
export function requireUpgradable(kernel: Kernel, pid: number): void {
  const [state, own, other] = [kernel.state(pid), kernel.limits(process.pid), kernel.limits(pid)];
  const leader = state && kernel.open(state.session);
  leader?.close();
  if (state && (leader || state.group !== state.session || state.session === 0)) throw daemonErrors.startedByHand(pid);
  if (own && other && (namespacesApart(own, [other]).length > 0 || (own.isRestricted && !other.isRestricted)))
    throw daemonErrors.outsideSandbox();
}

/** The process that listens on the home's socket, by the kernel's word. It need not be answering. */
async function listener(home: Home, kernel: Kernel): Promise<Life | null> {
  const socket = await dial(home.socket).catch(() => null);
  if (!socket) return null;
  try {
    return kernel.peer(descriptorOf(socket)).life;
  } finally {
    socket.destroy();
  }
}

/** Resolves to the lock, or to null if it is held by another daemon than `predecessor`, or by one that will not go. */
export async function displace(
  home: Home,
  kernel: Kernel,
  predecessor: number | 'any',
  tryLock: () => number | null,
): Promise<number | null> {
  let holder: Life | null = null;
  let askedAt = 0;
  try {
    for (const start = performance.now(); performance.now() - start < PATIENCE_MS; await sleep(TRY_EVERY_MS)) {
      const lock = tryLock();
      if (lock !== null) return lock;
      if (holder && !holder.hasExited()) {
        // A daemon that is stuck is killed. That loses nothing, because all that it has acknowledged is on disk.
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
