import { constants } from 'node:os';
import { systemCode } from '../../protocol/errors.ts';
import type { Exit } from '../../protocol/objects.ts';

/** A negative pid means a process group. Returns false if no process was left. macOS gives EPERM for a group of zombies. */
export function sendSignal(pid: number, signal: NodeJS.Signals): boolean {
  try {
    return process.kill(pid, signal);
  } catch (error) {
    if (['ESRCH', 'EPERM'].includes(systemCode(error))) return false;
    throw error;
  }
}

export function signalName(number: number): string {
  return Object.entries(constants.signals).find(([, each]) => each === number)?.[0] ?? `SIG${number}`;
}

/** Decodes a status from waitpid. */
export function decodeExit(status: number): Exit {
  const signal = status & 0x7f;
  return signal === 0 ? { code: (status >> 8) & 0xff, signal: null } : { code: null, signal: signalName(signal) };
}
