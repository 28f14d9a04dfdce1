// Applies a caller's umask, niceness, CPU affinity, OOM score and resource limits to a process, on Linux. A setting that the
// kernel refuses is left unchanged.

import { writeFileSync } from 'node:fs';
import koffi from 'koffi';
import { type Limit, RESOURCES, type Settings } from '../rules/process-limits.ts';

const PRIO_PROCESS = 0;
const NO_LIMIT = 2n ** 64n - 1n;
/** With a lower limit on processes or open files, a shell may fail before it reaches exec. */
const MIN_SHELL_LIMIT = 64;

const libc = koffi.load(null);

/** Binds a C function at its first call, because macOS lacks some of these functions. */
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
    // Lowering the score can need a privilege.
  }
  for (const [resource, limit] of limits.entries()) setLimit(pid, resource, limit);
}

export function applySettingsToSelf(settings: Settings): void {
  process.umask(settings.umask);
  setAllButUmask(process.pid, settings);
}

/** Applies all settings but the umask to a new shell. Returns false, and changes nothing, if that is unsafe from outside. */
export function applySettingsToShell(pid: number, settings: Settings): boolean {
  const softLimits = (['processes', 'open files'] as const).map((name) => settings.limits[RESOURCES.indexOf(name)]?.soft);
  if (softLimits.some((soft) => (soft ?? MIN_SHELL_LIMIT) < MIN_SHELL_LIMIT)) return false;
  // An exec in progress restores the stack limit that it began with, so the stack limit must already be right.
  const stack = RESOURCES.indexOf('stack size');
  const [wanted, present] = [settings.limits[stack], new BigUint64Array(2)];
  if (!wanted || prlimit(pid, stack, null, present) !== 0 || present.join() !== amountsOf(wanted).join()) return false;
  setAllButUmask(pid, settings);
  return true;
}
