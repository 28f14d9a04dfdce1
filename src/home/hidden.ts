// Distinguishes a home that a sandbox hides from a home that does not exist yet.
import { existsSync, readFileSync } from 'node:fs';
import { quote } from '../../protocol/commands.ts';
import { SaidsoError } from '../../protocol/errors.ts';
import { markedWorker } from './hints.ts';
import type { Home } from './paths.ts';

function readProc(path: string): string {
  try {
    return readFileSync(`/proc/${path}`, 'utf8');
  } catch {
    return '';
  }
}

function isSandboxed(): boolean {
  const outside = readProc('1/mountinfo');
  return /^NoNewPrivs:\s+1/m.test(readProc('self/status')) || (outside !== '' && outside !== readProc('self/mountinfo'));
}

/** `needsTask` is for a call that only makes sense in a home where the caller has a task. */
export function isHidden(home: Home, needsTask: boolean): boolean {
  if (existsSync(home.hostRecord) || existsSync(home.database)) return false;
  if (markedWorker(home, process.env) !== undefined) return true;
  return isSandboxed() && (needsTask || readProc('net/unix').includes(` ${home.socket}\n`));
}

export function hiddenHomeError({ directory }: Home): SaidsoError {
  return new SaidsoError(
    'home_unusable',
    `The home ${directory} cannot be seen from here: a sandbox hides it, or it was removed. A new daemon would know no worker.`,
    `Mount ${directory} in the sandbox at that same path (for bubblewrap: --bind ${quote(directory)} ${quote(directory)}), or use saidso's MCP tools, which run outside it.`,
  );
}
