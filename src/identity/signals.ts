import { systemCode } from '../../protocol/errors.ts';

/** A negative pid is a group. Returns false if nobody was left to signal: for a group of zombies, macOS says EPERM. */
export function sendSignal(pid: number, signal: NodeJS.Signals): boolean {
  try {
    return process.kill(pid, signal);
  } catch (error) {
    if (['ESRCH', 'EPERM'].includes(systemCode(error))) return false;
    throw error;
  }
}
