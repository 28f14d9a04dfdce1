// Handles system sleep. Node's timers keep running while a Mac sleeps, so closing the lid would time a script out.

import { spawn } from 'node:child_process';

const TICK_MS = 1000;

/** A timer that fires this late means that the machine slept. */
export const SLEEP_THRESHOLD_MS = 10_000;

/** Timers stop while some machines sleep, so a distant deadline is rechecked this often. */
export const LONGEST_WAIT_MS = 60_000;

/** Like setTimeout, but time in which the machine slept does not count. Returns a function that cancels the timer. */
export function setAwakeTimeout(ms: number, action: () => void): () => void {
  let timer: NodeJS.Timeout;
  const wait = (left: number): void => {
    const [length, start] = [Math.max(1, Math.min(left, TICK_MS)), performance.now()];
    timer = setTimeout(() => {
      // Cap each tick, because a very late one means that the machine slept.
      const counted = Math.min(performance.now() - start, 2 * length);
      if (counted < left) wait(left - counted);
      else action();
    }, length);
  };
  wait(ms);
  return () => clearTimeout(timer);
}

/** Reruns `work` if it failed while the machine slept, because sleep can trip the timeouts of tests and git. */
export async function retryIfMachineSlept<Failure>(work: () => Promise<Failure | undefined>): Promise<Failure | undefined> {
  let [last, hasSlept] = [Date.now(), false];
  const checkForSleep = (): void => {
    hasSlept ||= Date.now() - last > SLEEP_THRESHOLD_MS;
    last = Date.now();
  };
  const timer = setInterval(checkForSleep, TICK_MS);
  const failure = await work().finally(() => clearInterval(timer));
  checkForSleep();
  return failure !== undefined && hasSlept ? retryIfMachineSlept(work) : failure;
}

/** Prevents idle sleep on a Mac until `pid` exits, or the returned function is called. */
export function keepAwakeWhile(pid: number, platform: string = process.platform): () => void {
  if (platform !== 'darwin') return () => {};
  try {
    const child = spawn('caffeinate', ['-i', '-w', String(pid)], { stdio: 'ignore' }).on('error', () => {});
    child.unref();
    return () => void child.kill();
  } catch {
    // Preventing sleep is optional.
    return () => {};
  }
}
