import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';

export function descriptorsOf(pid) {
  return readdirSync(`/proc/${pid}/fd`).length;
}

export function residentBytesOf(pid) {
  return 1024 * Number(/^VmRSS:\s+(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))[1]);
}

/** Changes a limit of a running process. */
export function limit(world, pid, setting) {
  execFileSync(world.need('prlimit', 'sudo apt-get install util-linux'), ['--pid', String(pid), setting]);
}
