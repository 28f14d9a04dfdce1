import { appendFileSync, renameSync, statSync } from 'node:fs';
import { type Logger, pino } from 'pino';
import { LIMITS } from '../../protocol/limits.ts';

/** Keeps the log and one older file. Log ids and codes only: never a task, a summary or an environment. */
export function openLog(path: string): Logger {
  const write = (line: string): void => {
    try {
      const bytes = statSync(path, { throwIfNoEntry: false })?.size ?? 0;
      if (bytes + Buffer.byteLength(line) > LIMITS.logBytes) renameSync(path, `${path}.1`);
      appendFileSync(path, line, { mode: 0o600 });
    } catch {
      // A full disk must not stop the daemon from telling its callers so.
    }
  };
  return pino({ base: { pid: process.pid }, timestamp: pino.stdTimeFunctions.isoTime }, { write });
}
