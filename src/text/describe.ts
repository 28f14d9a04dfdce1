// Short phrases for times, callers, exits and changes.

import type { Actor, Exit } from '../../protocol/objects.ts';
import type { Changes } from '../../protocol/proof.ts';
import { plural } from './plural.ts';

export function oneLine(text: string): string {
  return text.trim().replace(/\s+/g, (space) => (/[\n\t]/.test(space) ? ' ' : space));
}

export function age(time: string | null | undefined, now: number = Date.now()): string {
  if (!time) return '-';
  const seconds = Math.max(0, Math.floor((now - Date.parse(time)) / 1000));
  if (seconds < 60) return `${seconds}s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)}m`;
  return seconds < 48 * 3600 ? `${Math.floor(seconds / 3600)}h` : `${Math.floor(seconds / 86_400)}d`;
}

export function describeActor({ role, worker, pid, host }: Actor): string {
  const who = role === 'intruder' ? `intruder on ${worker}` : role === 'worker' ? `worker ${worker}` : role;
  return `${who} (pid ${pid}${host ? ` on ${host}` : ''})`;
}

/** Completes "exited …". Empty if the exit status is unknown. */
export function describeExit(exit: Exit | null | undefined): string {
  return !exit ? '' : exit.signal ? ` on ${oneLine(exit.signal)}` : ` with status ${exit.code}`;
}

export function describeOptions({ options = [] }: { options?: string[] | undefined }): string {
  return options.length > 0 ? ` [${oneLine(options.join(', '))}]` : '';
}

export function describeSize({ fileCount, added, removed }: Pick<Changes, 'fileCount' | 'added' | 'removed'>): string {
  return fileCount === 0 ? 'no change' : `${plural(fileCount, 'file')} +${added} -${removed}`;
}
