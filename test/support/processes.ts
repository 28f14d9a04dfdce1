import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';

/** Resolves to the first truthy value of `probe`. */
export async function until(what, probe, timeoutMs = 30_000) {
  for (const start = performance.now(); performance.now() - start < timeoutMs; await sleep(20)) {
    const value = await probe();
    if (value) return value;
  }
  throw new Error(`Gave up waiting for ${what}`);
}

export function isRunning(pid) {
  try {
    return !/\) [ZX] [^)]*$/.test(readFileSync(`/proc/${pid}/stat`, 'utf8'));
  } catch {
    return false;
  }
}

export function gone(pid) {
  return until(`pid ${pid} to exit`, () => !isRunning(pid));
}

export function kill(pid, signal = 'SIGKILL') {
  process.kill(pid, signal);
  return gone(pid);
}
