// Takes the home's lock from a running daemon. The successor is loaded and waiting, so it gets the lock before any other.

import { setTimeout as sleep } from 'node:timers/promises';
import type { Home } from '../../home/paths.ts';
import type { Kernel, Life } from '../../identity/kernel.ts';
import { sendSignal } from '../../identity/signals.ts';
import { descriptorOf, dial } from '../../transport/socket.ts';

const TRY_EVERY_MS = 2;
const GRACE_MS = 5000;
const PATIENCE_MS = 20_000;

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
