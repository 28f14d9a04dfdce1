// Node's timers go on while a Mac sleeps, so closing its lid would time a script out.

import { spawn } from 'node:child_process';

const TICK_MS = 1000;

/** A timer that comes this late has been slept through. */
export const SLEEP_MS = 10_000;

/** Timers stand still while some machines sleep, so a far deadline is looked at again this often. */
export const LONGEST_WAIT_MS = 60_000;

/** Like setTimeout, but time in which the machine slept does not count. Returns a function that cancels the timer. */
export function afterWakingTime(ms: number, action: () => void): () => void {
  let timer: NodeJS.Timeout;
  const wait = (left: number): void => {
    const [length, start] = [Math.max(1, Math.min(left, TICK_MS)), performance.now()];
    timer = setTimeout(() => {
      // A tick that comes far too late has been slept through.
      const counted = Math.min(performance.now() - start, 2 * length);
      if (counted < left) wait(left - counted);
      else action();
    }, length);
  };
  wait(ms);
  return () => clearTimeout(timer);
}

/** Runs `work` again if it has failed and the machine slept meanwhile, because tests and git have timeouts of their own. */
export async function againAfterSleep<Failure>(work: () => Promise<Failure | undefined>): Promise<Failure | undefined> {
  let [last, hasSlept] = [Date.now(), false];
  const look = (): void => {
    hasSlept ||= Date.now() - last > SLEEP_MS;
    last = Date.now();
  };
  const timer = setInterval(look, TICK_MS);
  const failure = await work().finally(() => clearInterval(timer));
  look();
  return failure !== undefined && hasSlept ? againAfterSleep(work) : failure;
}

/** Keeps an idle Mac from sleeping until this process exits, or the function that it returns is called. */
export function keepAwakeWhile(pid: number, platform: string = process.platform): () => void {
  if (platform !== 'darwin') return () => {};
  try {
    const child = spawn('caffeinate', ['-i', '-w', String(pid)], { stdio: 'ignore' }).on('error', () => {});
    child.unref();
    return () => void child.kill();
  } catch {
    // The work runs just as well without it.
    return () => {};
  }
}
