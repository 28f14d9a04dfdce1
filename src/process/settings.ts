// Gives a process another's settings, on Linux. What the kernel does not allow stays as it is.

import { writeFileSync } from 'node:fs';
import koffi from 'koffi';
import { type Limit, RESOURCES, type Settings } from '../rules/process-limits.ts';

const PRIO_PROCESS = 0;
const NO_LIMIT = 2n ** 64n - 1n;
/** With fewer processes or open files than this, a shell may fail before it gets to its exec. */
const ROOM_FOR_A_SHELL = 64;

const libc = koffi.load(null);

/** Looked up at its first use, since macOS lacks some of these. */
function lazily(declaration: string): (...args: unknown[]) => number {
  let call: ((...args: unknown[]) => number) | undefined;
  return (...args) => {
    call ??= libc.func(declaration);
    return call(...args);
  };
}

const prlimit = lazily('int prlimit64(int pid, int resource, void *wanted, void *present)');
const setPriority = lazily('int setpriority(int which, unsigned int who, int priority)');
const setAffinity = lazily('int sched_setaffinity(int pid, size_t length, void *mask)');

function amountsOf({ soft, hard }: Limit): BigUint64Array {
  return BigUint64Array.from([soft, hard], (amount) => (amount === null ? NO_LIMIT : BigInt(amount)));
}

function setLimit(pid: number, resource: number, limit: Limit): void {
  const wanted = amountsOf(limit);
  if (prlimit(pid, resource, wanted, null) === 0) return;
  // Only root can raise a hard limit.
  const present = new BigUint64Array(2);
  prlimit(pid, resource, null, present);
  const ceiling = present[1] as bigint;
  for (const [at, amount] of wanted.entries()) if (amount > ceiling) wanted[at] = ceiling;
  prlimit(pid, resource, wanted, null);
}

function setAllButUmask(pid: number, { niceness, processors, oomScoreAdjustment, limits }: Settings): void {
  const mask = Buffer.from(processors.padStart(16 * Math.ceil(processors.length / 16), '0'), 'hex').reverse();
  setPriority(PRIO_PROCESS, pid, niceness);
  setAffinity(pid, mask.length, mask);
  try {
    writeFileSync(`/proc/${pid}/oom_score_adj`, String(oomScoreAdjustment));
  } catch {
    // Lowering it can take a privilege.
  }
  for (const [resource, limit] of limits.entries()) setLimit(pid, resource, limit);
}

export function adoptSettings(settings: Settings): void {
  process.umask(settings.umask);
  setAllButUmask(process.pid, settings);
}

/** Gives a new shell all but the umask. Returns false, with nothing changed, if that cannot be done safely from outside. */
export function imposeSettings(pid: number, settings: Settings): boolean {
  const softLimits = (['processes', 'open files'] as const).map((name) => settings.limits[RESOURCES.indexOf(name)]?.soft);
  if (softLimits.some((soft) => (soft ?? ROOM_FOR_A_SHELL) < ROOM_FOR_A_SHELL)) return false;
  // An exec that is still under way puts back the stack limit that it began with, so that one must be right already.
  const stack = RESOURCES.indexOf('stack size');
  const [wanted, present] = [settings.limits[stack], new BigUint64Array(2)];
  if (!wanted || prlimit(pid, stack, null, present) !== 0 || present.join() !== amountsOf(wanted).join()) return false;
  setAllButUmask(pid, settings);
  return true;
}
