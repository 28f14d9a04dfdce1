// Gives this process another's settings, on Linux. What the kernel does not allow stays as it is.

import { writeFileSync } from 'node:fs';
import koffi from 'koffi';
import type { Limit, Settings } from '../rules/surroundings.ts';

const PRIO_PROCESS = 0;
const NO_LIMIT = 2n ** 64n - 1n;

const libc = koffi.load(null);

function setLimit(resource: number, { soft, hard }: Limit): void {
  const prlimit = libc.func('int prlimit64(int pid, int resource, void *wanted, void *present)');
  const wanted = BigUint64Array.from([soft, hard], (amount) => (amount === null ? NO_LIMIT : BigInt(amount)));
  if (prlimit(0, resource, wanted, null) === 0) return;
  // Only root can raise a hard limit.
  const present = new BigUint64Array(2);
  prlimit(0, resource, null, present);
  const ceiling = present[1] as bigint;
  for (const [at, amount] of wanted.entries()) if (amount > ceiling) wanted[at] = ceiling;
  prlimit(0, resource, wanted, null);
}

export function adoptSettings({ umask, niceness, processors, oomScoreAdjustment, limits }: Settings): void {
  const mask = Buffer.from(processors.padStart(16 * Math.ceil(processors.length / 16), '0'), 'hex').reverse();
  process.umask(umask);
  libc.func('int setpriority(int which, unsigned int who, int priority)')(PRIO_PROCESS, 0, niceness);
  libc.func('int sched_setaffinity(int pid, size_t length, void *mask)')(0, mask.length, mask);
  try {
    writeFileSync('/proc/self/oom_score_adj', String(oomScoreAdjustment));
  } catch {
    // Lowering it can take a privilege.
  }
  for (const [resource, limit] of limits.entries()) setLimit(resource, limit);
}
