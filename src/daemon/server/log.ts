import { appendFileSync, renameSync, statSync } from 'node:fs';
import { type Logger, pino } from 'pino';
import { LIMITS } from '../../../protocol/limits.ts';

/** Cuts a message at its first quote and drops other members, because errors can hold values and command lines. */
function describeError(error: unknown): object {
  if (!(error instanceof Error)) return { type: typeof error };
  const { code, syscall, path } = error as NodeJS.ErrnoException;
  const message = error.message.replace(/["'`\n].*/s, '…');
  const stack = error.stack?.slice(error.stack.indexOf(error.message) + error.message.length).match(/(?<=^ {4})at .*/gm);
  return { type: error.name, message, code, syscall, path, stack };
}

/** Keeps the log and one older file. Log ids and codes only: never a task, a summary or an environment. */
export function openLog(path: string): Logger {
  const write = (line: string): void => {
    try {
      const bytes = statSync(path, { throwIfNoEntry: false })?.size ?? 0;
      if (bytes + Buffer.byteLength(line) > LIMITS.logBytes) renameSync(path, `${path}.1`);
      appendFileSync(path, line, { mode: 0o600 });
    } catch {
      // A full disk must not stop the daemon from reporting that error to its callers.
    }
  };
  return pino(
    { base: { pid: process.pid }, timestamp: pino.stdTimeFunctions.isoTime, serializers: { err: describeError } },
    { write },
  );
}
