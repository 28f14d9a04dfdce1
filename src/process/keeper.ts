// Runs a check or a set-up under a shell that outlasts it and inherits its orphans, so that its whole tree can be found.

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { LIMITS } from '../../protocol/limits.ts';
import type { Exit } from '../../protocol/objects.ts';
import { readLogEnd } from './log-file.ts';
import { spawnLogged } from './logged-process.ts';
import { lastLines } from './plain-text.ts';

// It tells the daemon the status, and waits until its input is closed. The trap lets it survive a script's `kill 0`.
const KEEPER = `trap : HUP INT TERM
"$@" < /dev/null >&2
echo $?
read -r nothing`;

/** How long to wait for the log to be complete. A process that was spared may keep its pipe open. */
const WRITING_MS = 1000;

export interface Keeper {
  pid: number;
  /** How the shell command ended. */
  exit: Promise<Exit>;
  /** Lets the keeper go once the shell command has ended. */
  dismiss(): void;
  /** For one that has not been given its shell command. */
  kill(): void;
  /** The end of the log. Call it once the whole tree has ended. */
  lastWords(): Promise<string>;
}

export function keeperCommand(command: string[]): string[] {
  return ['/bin/sh', '-c', KEEPER, 'saidso-job', ...command];
}

export async function startKeeper(logFile: string, [program, ...args]: string[]): Promise<Keeper> {
  const { child, pid, exited, written } = await spawnLogged(logFile, async (log, { childOf }) => {
    const started = spawn(program as string, args, { detached: true, stdio: ['pipe', 'pipe', log], env: {} });
    await once(started, 'spawn');
    return { child: started, ...childOf(started) };
  });
  for (const stream of [child.stdin, child.stdout]) stream?.on('error', () => {});
  const told = new Promise<Exit>((resolve) =>
    child.stdout?.once('data', (status) => resolve({ code: Number.parseInt(String(status), 10), signal: null })),
  );
  // Whatever ended the keeper, its own status is not the shell command's.
  const lost = exited.then(({ code, signal }) => ({ code: signal ? null : code || 1, signal }));
  return {
    pid,
    exit: Promise.race([told, lost]),
    dismiss: () => child.stdin?.destroy(),
    kill: () => child.kill('SIGKILL'),
    async lastWords() {
      await Promise.race([written, sleep(WRITING_MS)]);
      return lastLines(readLogEnd(logFile, LIMITS.checkTailLines).text.split('\n'), LIMITS.checkTailLines, LIMITS.checkTailBytes);
    },
  };
}
