import { existsSync, readFileSync } from 'node:fs';
import { isRunning, kill, until } from './processes.ts';

export const PLACES = { window: [], background: ['--background'] };

export const panes = (world) => world.tmux('list-panes', '-a', '-F', '#{pane_id}').split('\n');

/** Starts a shell script as a worker with a task. */
export async function startShell(coordinator, name, body, ...flags) {
  const { worker, dispatch } = await coordinator.saidso(
    'start',
    name,
    '--task',
    `task of ${name}`,
    ...flags,
    '--',
    'sh',
    '-c',
    body,
  );
  return { ...worker, dispatch: dispatch.id };
}

/** The pid that a script has written to this file in the world's folder. That process ends with the world. */
export async function pidFrom(world, name) {
  const pid = await until(
    `the pid in ${name}`,
    () => existsSync(world.path(name)) && Number(readFileSync(world.path(name), 'utf8')),
  );
  const start = () => readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ').at(-1).split(' ')[19];
  const started = isRunning(pid) && start();
  world.defer(() => isRunning(pid) && start() === started && kill(pid));
  return pid;
}

export async function workerNamed(coordinator, name) {
  return (await coordinator.call('status')).workers.findLast((worker) => worker.name === name);
}

export function hasExited(coordinator, name) {
  return until(`${name} to exit`, async () => (await workerNamed(coordinator, name)).liveness === 'exited');
}
