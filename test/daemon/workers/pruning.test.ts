import { expect } from 'vitest';
import { landingScene, writes } from '../../support/landing.ts';
import { becomes, script } from '../../support/plans.ts';
import { isRunning, kill } from '../../support/processes.ts';
import { test } from '../../support/world.ts';

const sweep = async (player, age = '0') => (await player.plain('prune', '--older-than', age)).stdout;

test('a sweep says why it keeps each run', async ({ world }) => {
  const [coordinator, api] = await world.team('api');
  const other = await world.script('other');
  expect(await sweep(coordinator)).toBe('removed 0 runs\nkept run-1: it has unfinished work (1 running)\n');
  await coordinator.call('plan', { tasks: [{ name: 'dead', ...script('exit 1') }] });
  await becomes(coordinator, 'dead', 'failed');
  expect(await sweep(coordinator)).toContain('unfinished work (1 running)');
  await api.saidso('done');
  expect(await sweep(other)).toContain(`kept run-1: its coordinator is still running (stand-in, pid ${coordinator.pid})`);
  expect(await sweep(coordinator)).toContain('kept run-1: these workers are still open: api');
  await coordinator.saidso('close', '--all', '--force');
  expect(await sweep(coordinator, '1h')).toMatch(/kept run-1: it was last active \d+s ago/);
  expect(await sweep(coordinator)).toContain('kept run-1: it has unread events. To remove it all the same: saidso prune run-1');
  await coordinator.saidso('wait');
  expect(await sweep(coordinator)).toBe('removed 1 run: run-1\n');
});

test('one command clears a finished run: its workers, its unread events and its worktrees', async ({ world }) => {
  const scene = await landingScene(world);
  const idle = await world.start(scene.coordinator, 'idle');
  expect((await scene.refused('conflict', 'prune')).message).toBe('Run run-1 is kept: it has unfinished work (1 running).');
  await idle.saidso('done');
  await scene.plan({ a: writes('a') }, { land: 'night' });
  expect((await scene.ok('prune')).runs).toMatchObject([{ name: 'run-1' }]);
  expect([isRunning(idle.pid), scene.repo.inventory(), (await scene.ok('run', 'list')).runs]).toEqual([
    false,
    ['main', 'night'],
    [],
  ]);
});

test('a run is cleared by name only once its coordinator has gone, and its unmerged work stays in git', async ({ world }) => {
  const scene = await landingScene(world);
  await scene.plan({ precious: writes('precious') });
  const morning = await world.script('morning');
  await morning.refused('not_found', 'prune');
  await morning.refused('conflict', 'prune', 'run-1');
  await morning.refused('usage', 'prune', 'run-1', '--older-than', '1d');
  await kill(scene.coordinator.pid);
  expect((await morning.plain('prune', 'run-1')).stdout).toMatch(/^removed 1 run.*\nkept, because no branch has it: refs\//s);
  expect(scene.repo.holds('precious', 'precious')).toBe(true);
});

test('a worker that has never had a task keeps its run, and is not ended', async ({ world }) => {
  const [coordinator] = await world.team();
  const { worker } = await coordinator.call('start', { name: 'spare', background: true, command: world.standIn('spare') });
  expect((await coordinator.refused('conflict', 'prune')).message).toContain('still open: spare');
  expect(isRunning(worker.pid)).toBe(true);
});
