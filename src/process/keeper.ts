// Runs a check or a set-up under a keeper: a shell that outlives the command and inherits its orphans, so that the whole process
// tree can be found.

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { LIMITS } from '../../protocol/limits.ts';
import type { Exit } from '../../protocol/objects.ts';
import { startOf } from '../text/excerpt.ts';
import { findFirstFailure } from '../text/failures.ts';
import { readLogEnd } from './log-file.ts';
import { spawnLogged } from './logged-process.ts';
import { lastLines } from './plain-text.ts';

// The keeper prints the command's status, then waits until its input is closed. The trap lets it survive a script's `kill 0`.
const KEEPER = `trap : HUP INT TERM
"$@" < /dev/null >&2
echo $?
read -r nothing`;

/** How long to wait for the log to be complete. A spared process may keep the log's pipe open. */
const LOG_FLUSH_MS = 1000;

export interface Keeper {
  pid: number;
  /** How the shell command ended. */
  exit: Promise<Exit>;
  /** Lets the keeper exit once the shell command has ended. */
  dismiss(): void;
  /** Kills a keeper that has not been given its shell command yet. */
  kill(): void;
  /** The end of the log. Call this after the whole process tree has ended. */
  logTail(hasFailed: boolean): Promise<string>;
}

export function keeperCommand(command: string[]): string[] {
  return ['/bin/sh', '-c', KEEPER, 'saidso-job', ...command];
}

/** Test runners end with long totals and traces. So a first failure that is further up is put before the tail, within the same bounds. */
function tailOf(lines: string[], firstFailure: string | undefined): string {
  const { checkTailLines, checkTailBytes, shortTextCharacters } = LIMITS;
  const tail = lastLines(lines, checkTailLines, checkTailBytes);
  if (firstFailure === undefined || tail.includes(firstFailure.trim())) return tail;
  const head = `${startOf(firstFailure, shortTextCharacters)}\n…\n`;
  return head + lastLines(lines, checkTailLines - 2, checkTailBytes - Buffer.byteLength(head));
}

export async function startKeeper(logFile: string, [program, ...args]: string[]): Promise<Keeper> {
  const { child, pid, exited, written } = await spawnLogged(logFile, async (log, { childOf }) => {
    const started = spawn(program as string, args, { detached: true, stdio: ['pipe', 'pipe', log], env: {} });
    await once(started, 'spawn');
    return { child: started, ...childOf(started) };
  });
  for (const stream of [child.stdin, child.stdout]) stream?.on('error', () => {});
  const reported = new Promise<Exit>((resolve) =>
    child.stdout?.once('data', (status) => resolve({ code: Number.parseInt(String(status), 10), signal: null })),
  );
  // If the keeper dies first, the command's status is unknown, and must never look like success.
  const keeperDied = exited.then(({ code, signal }) => ({ code: signal ? null : code || 1, signal }));
  return {
    pid,
    exit: Promise.race([reported, keeperDied]),
    dismiss: () => child.stdin?.destroy(),
    kill: () => child.kill('SIGKILL'),
    async logTail(hasFailed) {
      await Promise.race([written, sleep(LOG_FLUSH_MS)]);
      const lines = readLogEnd(logFile, hasFailed ? Number.POSITIVE_INFINITY : LIMITS.checkTailLines).text.split('\n');
      return tailOf(lines, hasFailed ? lines[findFirstFailure(lines)] : undefined);
    },
  };
}
