// A child of the daemon in a session of its own, whose output goes to a log without passing through the daemon.

import { closeSync } from 'node:fs';
import { scribeFor } from './log-file.ts';

/** `start` is given the descriptor to write to. `written` resolves when the log has all that came through it. */
export async function spawnLogged<T>(
  logFile: string,
  start: (log: number, spawning: typeof import('../identity/spawn.ts')) => Promise<T>,
): Promise<T & { written: Promise<unknown> }> {
  // Loaded this late because they need the native library.
  const [{ openPipe }, spawning] = await Promise.all([import('../identity/libc.ts'), import('../identity/spawn.ts')]);
  const [reading, writing] = openPipe();
  try {
    const scribe = await spawning.spawnDetached(scribeFor(logFile), { PATH: process.env.PATH ?? '' }, [reading, null, null]);
    return { ...(await start(writing, spawning)), written: scribe.exited };
  } finally {
    closeSync(reading);
    closeSync(writing);
  }
}
