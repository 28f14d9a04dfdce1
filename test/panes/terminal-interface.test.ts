// What every Terminal must do.
import { describe, expect } from 'vitest';
import { chainOf } from '../../src/identity/ancestry.ts';
import { Processes } from '../../src/identity/processes.ts';
import { selectKernel } from '../../src/identity/select.ts';
import { background } from '../../src/panes/background.ts';
import { herdrTerminal } from '../../src/panes/herdr/terminal.ts';
import { UnsafeToType } from '../../src/panes/terminal.ts';
import { tmuxTerminal } from '../../src/panes/tmux/terminal.ts';
import { SHARED_HOSTS } from '../../src/rules/shared-hosts.ts';
import { Herdr } from '../support/herdr.ts';
import { gone, isRunning, kill, until } from '../support/processes.ts';
import { test } from '../support/world.ts';

const kernel = await selectKernel();
const processes = new Processes(kernel);
const chainFrom = (pid) => chainOf(processes, pid, SHARED_HOSTS);

/** Each gives a terminal, a place in it, and whether a pane has the focus. */
const KINDS = {
  background: () => ({ terminal: background, place: {} }),
  tmux(world) {
    world.shell('-s', 'fleet');
    const isFocused = ({ id }) => world.tmux('display', '-p', '-t', id, '#{window_active}') === '1';
    return { terminal: tmuxTerminal(kernel), place: { socket: world.tmuxSocket(), session: 'fleet' }, isFocused };
  },
  async herdr(world) {
    const herdr = await Herdr.start(world);
    const place = { chain: chainFrom((await herdr.player('asker', 'w1')).pid) };
    const isFocused = async ({ id }) => (await herdr.panes()).find(({ pane_id }) => pane_id === id).focused;
    return { terminal: herdrTerminal(processes, world.path('holders')), place, isFocused };
  },
};

async function open(world, kind, script) {
  const { terminal, place, isFocused } = await KINDS[kind](world);
  const destination = { chain: [], env: world.env, settings: undefined, logFile: world.path('logs/w.log'), ...place };
  await terminal.check(destination);
  const pane = await terminal.open(destination, 'w', ['/bin/sh', '-c', script]);
  const pid = pane.pid ?? pane.rootPid;
  world.defer(() => isRunning(pid) && kill(pid));
  return { terminal, pane, pid, destination, isFocused };
}

describe.for(Object.keys(KINDS))('%s', (kind) => {
  test('runs the command in a pane of its server, and reads its last lines as plain text', async ({ world }) => {
    const { terminal, pane, pid } = await open(world, kind, 'seq 50; printf "\\033[31m$$ é\\033[0m\\n"; exec /bin/sleep 60');
    await expect.poll(() => terminal.read(pane, 3)).toBe(`49\n50\n${pid} é`);
    expect(kernel.parentOf(pane.rootPid)).toBe(pane.serverPid);
  });

  test('says how the command ended, and keeps its last words', async ({ world }) => {
    const { terminal, pane, pid } = await open(world, kind, 'echo Last words; exec /bin/sleep 60');
    await expect.poll(() => terminal.read(pane, 1)).toBe('Last words');
    await kill(pid, 'SIGTERM');
    expect(await terminal.exitOf(pane)).toEqual({ code: null, signal: 'SIGTERM' });
    expect(await terminal.read(pane, 5)).toBe('Last words');
  });

  test('types nothing once the recipient objects', async ({ world }) => {
    const { terminal, pane } = await open(world, kind, 'exec /bin/cat');
    const check = () => {
      throw new UnsafeToType('no');
    };
    await expect(terminal.type(pane, 'hello', { cwd: null, check })).rejects.toThrow(UnsafeToType);
    expect(await terminal.read(pane, 10)).toBe('');
  });

  test('finds no pane that is not there, and closes one that has gone without complaint', async ({ world }) => {
    const { terminal, pane, pid, destination } = await open(world, kind, 'exec /bin/sleep 60');
    await expect(terminal.find('%99', destination)).rejects.toMatchObject({ code: 'not_found' });
    await kill(pid);
    for (const _ of [1, 2]) await expect(terminal.close(pane)).resolves.toBeUndefined();
  });
});

describe.for(['tmux', 'herdr'])('%s', (kind) => {
  test('locates, finds, types into, focuses and closes a pane', async ({ world }) => {
    const { terminal, pane, pid, destination, isFocused } = await open(world, kind, 'read line; echo "got $line"; exec sleep 60');
    const { id, rootPid, serverPid } = pane;
    await until('the shell', () => kernel.state(pid).name !== 'tmux: server');
    expect(await terminal.locate(chainFrom(pid))).toMatchObject({ id, rootPid, serverPid });
    expect(await terminal.find(id, destination)).toMatchObject({ id, rootPid, serverPid });
    await terminal.type(pane, 'hello\u001b[201~\r', { cwd: null, check() {} });
    await expect.poll(() => terminal.read(pane, 1)).toBe('got hello [201~');
    expect(await isFocused(pane)).toBe(false);
    await terminal.focus(pane, []);
    expect(await isFocused(pane)).toBe(true);
    await terminal.close(pane);
    await gone(pid);
  });

  test('lets a pane go with its command', async ({ world }) => {
    const { terminal, pane, pid, destination } = await open(world, kind, 'exec /bin/sleep 60');
    await terminal.stopKeepingOpen(pane);
    expect(isRunning(pid)).toBe(true);
    await kill(pid);
    await gone(pane.rootPid);
    await expect(terminal.find(pane.id, destination)).rejects.toMatchObject({ code: 'not_found' });
  });
});

test('tmux leaves a pane open that has been respawned', async ({ world }) => {
  const { terminal, pane } = await open(world, 'tmux', 'exec sleep 60');
  world.tmux('respawn-pane', '-k', '-t', pane.id, 'sleep', 60);
  await terminal.close(pane);
  expect(isRunning((await terminal.find(pane.id, {}, pane.serverPid)).rootPid)).toBe(true);
});
