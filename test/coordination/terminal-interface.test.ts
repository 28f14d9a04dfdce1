// What every Terminal must do.
import { describe, expect } from 'vitest';
import { chainOf } from '../../src/identity/ancestry.ts';
import { Processes } from '../../src/identity/processes.ts';
import { selectKernel } from '../../src/identity/select.ts';
import { background } from '../../src/panes/background.ts';
import { Objection } from '../../src/panes/terminal.ts';
import { tmuxTerminal } from '../../src/panes/tmux/terminal.ts';
import { SHARED_HOSTS } from '../../src/rules/shared-hosts.ts';
import { gone, isRunning, kill, until } from '../support/processes.ts';
import { test } from '../support/world.ts';

const kernel = await selectKernel();
const TERMINALS = { tmux: tmuxTerminal(kernel), background };
const typist = { cwd: null, check() {} };

async function open(world, kind, script) {
  const place = kind === 'tmux' ? { socket: world.tmuxSocket(), session: 'fleet' } : {};
  if (kind === 'tmux') world.shell('-s', 'fleet');
  const destination = { chain: [], env: world.env, settings: undefined, logFile: world.path('logs/w.log'), ...place };
  await TERMINALS[kind].check(destination);
  const pane = await TERMINALS[kind].open(destination, 'w', ['/bin/sh', '-c', script]);
  world.defer(() => isRunning(pane.rootPid) && kill(pane.rootPid));
  return pane;
}

describe.for(Object.entries(TERMINALS))('%s', ([kind, terminal]) => {
  test('runs the command as the root of the pane, and reads its last lines as plain text', async ({ world }) => {
    const pane = await open(world, kind, 'seq 50; printf "\\033[31m$$ é\\033[0m\\n"; exec /bin/sleep 60');
    await expect.poll(() => terminal.read(pane, 3)).toBe(`49\n50\n${pane.rootPid} é`);
    expect(kernel.parentOf(pane.rootPid)).toBe(pane.serverPid);
  });

  test('types nothing once the typist objects', async ({ world }) => {
    const pane = await open(world, kind, 'exec /bin/cat');
    const check = () => {
      throw new Objection('no');
    };
    await expect(terminal.type(pane, 'hello', { cwd: null, check })).rejects.toThrow(Objection);
    expect(await terminal.read(pane, 10)).toBe('');
  });

  test('finds no pane that is not there, and closes one that has gone without complaint', async ({ world }) => {
    const pane = await open(world, kind, 'exec /bin/sleep 60');
    const place = { chain: [], env: world.env, socket: world.tmuxSocket() };
    await expect(terminal.find('%99', place)).rejects.toMatchObject({ code: 'not_found' });
    await kill(pane.rootPid);
    for (const _ of [1, 2]) await expect(terminal.close(pane)).resolves.toBeUndefined();
  });
});

test('tmux locates, types into, focuses and closes a pane, and leaves a respawned one open', async ({ world }) => {
  const terminal = TERMINALS.tmux;
  const pane = await open(world, 'tmux', 'read line; echo "got $line"; exec sleep 60');
  const isActive = () => world.tmux('display', '-p', '-t', pane.id, '#{window_active}') === '1';
  await until('the shell', () => kernel.state(pane.rootPid).name !== 'tmux: server');
  expect(await terminal.locate(chainOf(new Processes(kernel), pane.rootPid, SHARED_HOSTS))).toEqual({
    ...pane,
    place: undefined,
  });
  await terminal.type(pane, 'hello', typist);
  await expect.poll(() => terminal.read(pane, 1)).toBe('got hello');
  expect(isActive()).toBe(false);
  await terminal.focus(pane, []);
  expect(isActive()).toBe(true);

  world.tmux('respawn-pane', '-k', '-t', pane.id, 'sleep', 60);
  await terminal.close(pane);
  const successor = await terminal.find(pane.id, {}, pane.serverPid);
  await terminal.close(successor);
  await gone(successor.rootPid);
});
