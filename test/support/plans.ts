import { readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';

/** Adds a background task that is a shell script. A last flag that is an object holds the options of `run`. */
export function add(coordinator, name, body, ...flags) {
  const options = typeof flags.at(-1) === 'object' ? [flags.pop()] : [];
  return coordinator.saidso('task', 'add', name, `task of ${name}`, '--background', ...flags, '--', 'sh', '-c', body, ...options);
}

export const script = (body, more = {}) => ({ task: 'a task', background: true, command: ['sh', '-c', body], ...more });

export function planFile(world, plan, name = 'plan.yaml') {
  writeFileSync(world.path(name), typeof plan === 'string' ? plan : JSON.stringify(plan, null, 2));
  return world.path(name);
}

export async function taskNamed(coordinator, name) {
  return (await coordinator.call('task_list')).tasks.find((task) => task.name === name);
}

export async function states(coordinator) {
  return Object.fromEntries((await coordinator.call('task_list')).tasks.map(({ name, state }) => [name, state]));
}

export function becomes(coordinator, name, state) {
  return expect.poll(() => taskNamed(coordinator, name)).toMatchObject({ state });
}

export function isClosed(coordinator, name) {
  const presence = async () => (await coordinator.call('status')).workers.findLast((each) => each.name === name)?.presence;
  return expect.poll(presence).toBe('closed');
}

export const read = (world, name) => readFileSync(world.path(name), 'utf8');

/** The files of the home that hold a text, each with its mode. */
export function filesWith(home, text) {
  return readdirSync(home, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name))
    .filter((path) => {
      try {
        return readFileSync(path).includes(text);
      } catch {
        return false;
      }
    })
    .map((path) => `${path.slice(home.length + 1).split('/')[0]} ${(statSync(path).mode & 0o777).toString(8)}`);
}
