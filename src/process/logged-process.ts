// Starts a child of the daemon in its own session. The child's output goes to a log without passing through the daemon.

import { closeSync } from 'node:fs';
import { logWriterCommand } from './log-file.ts';

/** `start` receives the descriptor to write to. `written` resolves when all output has reached the log. */
export async function spawnLogged<T>(
  logFile: string,
  start: (log: number, spawning: typeof import('../identity/spawn.ts')) => Promise<T>,
): Promise<T & { written: Promise<unknown> }> {
  // Imported lazily, because these modules load the native library.
  const [{ openPipe }, spawning] = await Promise.all([import('../identity/libc.ts'), import('../identity/spawn.ts')]);
  const [reading, writing] = openPipe();
  try {
    const writer = await spawning.spawnDetached(logWriterCommand(logFile), { PATH: process.env.PATH ?? '' }, [
      reading,
      null,
      null,
    ]);
    return { ...(await start(writing, spawning)), written: writer.exited };
  } finally {
    closeSync(reading);
    closeSync(writing);
  }
}
