import { renameSync } from 'node:fs';
import { expect } from 'vitest';
import { gone, isRunning, kill, until } from '../../support/processes.ts';
import { appears, awaiting, touch } from '../../support/scenes.ts';
import { hasExited, panes, startShell, workerNamed } from '../../support/workers.ts';
import { test } from '../../support/world.ts';

const presences = ({ workers }) => workers.map(({ name, presence }) => `${name} ${presence}`);

test('--finished closes what is launched, releases what is adopted, and leaves the busy and the new', async ({ world }) => {
  const [coordinator, finished, busy] = await world.tmuxTeam('finished', 'busy');
  const adopted = await world.adopt(coordinator, 'adopted');
  await coordinator.saidso('start', 'new', '--', ...world.standIn('new'));
  for (const worker of [finished, adopted]) await worker.saidso('done');
  expect(presences(await coordinator.saidso('close', '--finished'))).toEqual(['finished closed', 'adopted released']);
  expect([finished, busy, adopted].map(({ pid, pane }) => [isRunning(pid), panes(world).includes(pane)])).toEqual([
    [false, false],
    [true, true],
    [true, true],
  ]);
  expect((await coordinator.saidso('output', 'adopted')).text).toContain('stand-in');
  expect((await coordinator.plain('status')).stdout).toMatch(/finished +succeeded.* closed .*\n/);
  expect((await coordinator.plain('status')).stdout).toMatch(/adopted +succeeded.* released .*\n/);
  expect((await workerNamed(coordinator, 'adopted')).liveness).toBe('unverifiable');
  expect(presences(await coordinator.saidso('close', 'finished', 'adopted'))).toEqual(['finished closed', 'adopted released']);
  expect((await coordinator.saidso('close', '--finished')).workers).toEqual([]);
});

test('one active dispatch refuses the whole close, and --force ends each in the way that it can', async ({ world }) => {
  const [coordinator, idle, busy, dead] = await world.tmuxTeam('idle', 'busy', 'dead');
  const adopted = await world.adopt(coordinator, 'adopted');
  await idle.saidso('done');
  await kill(dead.pid);
  await busy.saidso('heartbeat');
  expect((await coordinator.refused('conflict', 'close', '--all')).message).toMatch(/which is running. Nothing was closed/);
  await coordinator.refused('not_found', 'close', 'idle', 'nobody');
  await busy.refused('consumer_fenced', 'close', 'idle');
  expect(isRunning(idle.pid)).toBe(true);
  await hasExited(coordinator, 'dead');
  await coordinator.saidso('close', '--all', '--force');
  const states = await Promise.all(
    [idle, busy, dead, adopted].map(async (worker) => (await coordinator.dispatchOf(worker)).state),
  );
  expect(states).toEqual(['succeeded', 'stopped', 'abandoned', 'abandoned']);
  expect(panes(world).sort()).toEqual([coordinator.pane, adopted.pane].sort());
  await world.start(coordinator, 'busy');
});

test('--force saves a full screen before the worker wipes it', async ({ world }) => {
  const [coordinator] = await world.tmuxTeam();
  await startShell(
    coordinator,
    'w',
    `trap 'printf "\\033[?1049l"; exit' TERM; printf '\\033[?1049hmy plan'; while [ -d "$PWD" ]; do sleep 0.05; done`,
  );
  const text = async () => (await coordinator.saidso('output', 'w')).text;
  await expect.poll(text).toBe('my plan');
  await coordinator.saidso('close', 'w', '--force');
  expect(await text()).toBe('my plan');
});

test('a pane that tmux cannot be asked to close fails the close, and a second one closes it', async ({ world }) => {
  const [coordinator, api] = await world.tmuxTeam('api');
  renameSync(world.tmuxSocket(), world.path('aside'));
  const failed = await coordinator
    .exits(1, 'close', 'api', '--force')
    .finally(() => renameSync(world.path('aside'), world.tmuxSocket()));
  expect([presences(failed), failed.warning, isRunning(api.pid)]).toEqual([
    ['api exited'],
    expect.stringContaining('could not be closed'),
    false,
  ]);
  await coordinator.saidso('close', '--all');
  expect(panes(world)).toEqual([coordinator.pane]);
});

test('a pane that another process has taken over stays open, and is a stranger from then on', async ({ world }) => {
  const [coordinator, api] = await world.tmuxTeam('api');
  await api.saidso('done');
  world.tmux('respawn-pane', '-k', '-t', api.pane, ...world.standIn('person'));
  const person = await world.player('person');
  await coordinator.saidso('close', 'api');
  expect([(await person.saidso('whoami')).role, panes(world).includes(api.pane)]).toEqual(['stranger', true]);
  expect(world.tmux('show-options', '-p', '-t', api.pane)).toBe('');
});

test('a worker that is being closed takes no task, and the next daemon finishes the close', async ({ world }) => {
  const [coordinator] = await world.team();
  const body = `trap 'trap - TERM; touch heard' TERM; saidso done; touch ready; while [ -d "$PWD" ]; do sleep 0.05; done`;
  const { pid } = await startShell(coordinator, 'w', body, '--background');
  await appears(world, 'ready');
  const closing = coordinator.saidso('close', 'w', '--grace', '10m');
  await appears(world, 'heard');
  await coordinator.refused('conflict', 'dispatch', 'w', 'more');
  await world.killDaemon();
  expect([presences(await closing), isRunning(pid)]).toEqual([['w closed'], false]);
});

test('--close-on-done lets a worker finish its words, also across a restart of the daemon', async ({ world }) => {
  const [coordinator] = await world.tmuxTeam();
  const { pid, pane } = await startShell(
    coordinator,
    'w',
    'saidso done && sleep 1 && echo it returned; exec sleep 60',
    '--close-on-done',
  );
  await coordinator.event('worker_done');
  world.saidso(['daemon', 'restart']);
  await gone(pid);
  await until('the close', async () => (await workerNamed(coordinator, 'w')).presence === 'closed');
  expect([(await coordinator.saidso('output', 'w')).text.endsWith('it returned'), panes(world).includes(pane)]).toEqual([
    true,
    false,
  ]);
  expect((await coordinator.saidso('log')).entries.at(-1)).toMatchObject({ action: 'closed', by: 'daemon' });
});

test('--close-on-done spares a worker that has been given its next task, and one that crashed', async ({ world }) => {
  const [coordinator] = await world.team();
  const api = await world.start(coordinator, 'api', '--close-on-done');
  await startShell(coordinator, 'crashed', 'exit 1', '--background', '--close-on-done');
  await startShell(
    coordinator,
    'clock',
    `${awaiting(world, 'go')}; saidso done; exec sleep 60`,
    '--background',
    '--close-on-done',
  );
  await api.call('worker_done', { outcome: 'succeeded' });
  await coordinator.call('dispatch', { name: 'api', task: 'more' });
  touch(world, 'go');
  await hasExited(coordinator, 'clock');
  expect([isRunning(api.pid), (await workerNamed(coordinator, 'crashed')).presence]).toEqual([true, 'exited']);
});

test.for([[[]], [['a', '--all']], [['--all', '--finished']]])('close %j is a misuse', ([words], { world }) => {
  expect(world.saidso(['close', ...words]).status).toBe(2);
});
