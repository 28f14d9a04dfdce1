// A child of the daemon in a session of its own, whose output goes to a log without passing through the daemon.

import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync } from 'node:fs';
import type { Exit } from '../../protocol/objects.ts';
import { scribeFor } from './log-file.ts';

function exitOf(child: ChildProcess): Promise<Exit> {
  child.unref();
  return new Promise((resolve) => child.once('exit', (code, signal) => resolve({ code, signal })));
}

/** One that `isTalkedTo` has only its standard error in the log. */
export async function spawnLogged(
  logFile: string,
  [program, ...args]: string[],
  { isTalkedTo = false } = {},
): Promise<{ child: ChildProcess; exited: Promise<Exit>; written: Promise<unknown> }> {
  // Loaded this late because it needs the native library.
  const [reading, writing] = (await import('../identity/libc.ts')).openPipe();
  try {
    const [shell, ...words] = scribeFor(logFile);
    const scribe = spawn(shell, words, {
      detached: true,
      cwd: '/',
      env: { PATH: process.env.PATH },
      stdio: [reading, 'ignore', 'ignore'],
    });
    const written = exitOf(scribe);
    await once(scribe, 'spawn');
    const child = spawn(program as string, args, {
      detached: true,
      stdio: isTalkedTo ? ['pipe', 'pipe', writing] : ['ignore', writing, writing],
      env: {},
    });
    const exited = exitOf(child);
    await once(child, 'spawn');
    return { child, exited, written };
  } finally {
    closeSync(reading);
    closeSync(writing);
  }
}
