// Small things that tests of an untidy machine set the scene with.
import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { until } from './processes.ts';

/** Shell that waits for a file in the world's folder, and gives up once that folder is gone. */
export function awaiting(world, name) {
  return `until [ -e ${world.path(name)} ]; do [ -d ${world.directory} ] || exit 1; sleep 0.05; done`;
}

export function touch(world, name) {
  writeFileSync(world.path(name), '');
}

export function appears(world, name) {
  return until(`the file ${name}`, () => existsSync(world.path(name)));
}

/** Starts a background worker that is a shell script. Options are those of `run`. */
export async function startScript(coordinator, name, body, options = {}) {
  const started = await coordinator.saidso('start', name, '--background', '--task', 't', '--', 'sh', '-c', body, options);
  return { name, pid: started.worker.pid, dispatch: started.dispatch.id };
}

/** A wrapper that adopts orphans, as `tini -s` does. */
export function subreaper(world) {
  const source = `#include <sys/prctl.h>
#include <unistd.h>
int main(int count, char **words) { prctl(PR_SET_CHILD_SUBREAPER, 1); execvp(words[1], words + 1); return 127; }`;
  execFileSync(world.need('cc', 'sudo apt-get install gcc'), ['-x', 'c', '-o', world.path('reaper'), '-'], { input: source });
  return world.path('reaper');
}

/** bubblewrap, with the whole file system in sight unless the flags hide some. */
export function sandbox(world, ...flags) {
  return [world.need('bwrap', 'sudo apt-get install bubblewrap'), '--dev-bind', '/', '/', ...flags];
}

/** Runs `during` while the daemon is suspended. */
export async function whileStalled(world, during) {
  const { pid } = world.daemon();
  process.kill(pid, 'SIGSTOP');
  try {
    return await during(pid);
  } finally {
    if (existsSync(`/proc/${pid}`)) process.kill(pid, 'SIGCONT');
  }
}

/** Waits for the refused reports on a worker's dispatch. */
export function refusalsOn(coordinator, worker, count = 1) {
  return until(`${count} refusals on ${worker.name}`, async () => {
    const { refusals } = await coordinator.dispatchOf(worker);
    return refusals.length >= count && refusals;
  });
}

/** Mounts a file system of this size at `disk` in the world's folder. */
export function smallDisk(world, size, skip) {
  const disk = world.path('disk');
  mkdirSync(disk);
  try {
    execFileSync('mount', ['-t', 'tmpfs', '-o', `size=${size}`, 'tmpfs', disk], { stdio: 'ignore' });
  } catch {
    skip('This system lets us mount no tmpfs.');
  }
  world.defer(() => execFileSync('umount', ['-l', disk]));
  return disk;
}
