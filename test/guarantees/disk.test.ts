import { spawnSync } from 'node:child_process';
import { mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { kill, until } from '../support/processes.ts';
import { test } from '../support/world.ts';
import { descriptorsOf, limit } from './support/usage.ts';
import { coordinate, gist, times } from './support/wire.ts';

test('storage-faults-are-told: while no file can grow nothing is acknowledged, and then work resumes', async ({ world }) => {
  const [coordinator, api, docs] = await world.team('api', 'docs');
  const { pid } = world.daemon();
  limit(world, pid, '--fsize=1:');
  expect((await api.refused('storage_failed', 'done', 'first try', '--timeout', '0')).message).toMatch(/full/);
  await coordinator.refused('storage_failed', 'start', 'late', '--background', '--', ...world.standIn('late'));
  await kill(docs.pid);
  expect(await coordinator.dispatchOf(api)).toMatchObject({ state: 'starting', report: null });
  expect(readdirSync(join(world.home, 'launching'))).toEqual([]);

  limit(world, pid, '--fsize=unlimited:');
  expect(await api.saidso('done', 'second try')).toMatchObject({ duplicate: false });
  await coordinator.sees(docs, 'exited');
  expect((await coordinator.event('report_refused')).refusal.text).toBe('first try');
  expect((await coordinator.events()).map(({ type }) => type).sort()).toEqual(['report_refused', 'worker_done', 'worker_exited']);
  expect([world.daemon().pid, world.hasPlayer('late')]).toEqual([pid, false]);
});

/** A coordinator and a worker in a mount namespace of their own, whose home is a small tmpfs. */
async function onSmallDisk(world, skip) {
  const unshare = [world.need('unshare'), '--mount', ...(process.getuid() === 0 ? [] : ['--user', '--map-root-user'])];
  const mount = ['sh', '-c', 'mount -t tmpfs -o size=4m,mode=700 saidso "$0" && exec "$@"', world.home];
  mkdirSync(world.home);
  if (spawnSync(unshare[0], [...unshare.slice(1), ...mount, 'true']).status !== 0) skip('This system lets us mount no tmpfs.');
  const coordinator = await world.script('coordinator', [...unshare, ...mount]);
  const shell = (line) => coordinator.run(['sh', '-c', line]);
  return { coordinator, shell, stop: () => shell('saidso daemon stop') };
}

test('storage-faults-are-told: a disk that is really full, under a running daemon and a starting one', async ({
  world,
  skip,
}) => {
  const { coordinator, shell, stop } = await onSmallDisk(world, skip);
  try {
    const api = await world.start(coordinator, 'api');
    await shell('cat /dev/zero > "$SAIDSO_HOME/filler"');
    await api.refused('storage_failed', 'done', '-', '--timeout', '0', { input: 'x'.repeat(200_000) });
    await coordinator.refused('storage_failed', 'start', 'late', '--background', '--', 'true');
    await stop();
    await shell('cat /dev/zero >> "$SAIDSO_HOME/filler"');
    await api.refused('storage_failed', 'done', '-', '--timeout', '0', { input: 'x'.repeat(200_000) });
    await shell('rm "$SAIDSO_HOME/filler"');
    expect(await api.saidso('done')).toMatchObject({ duplicate: false });
  } finally {
    await stop();
  }
});

test('storage-faults-are-told: a read-only home', async ({ world, skip }) => {
  const { coordinator, shell, stop } = await onSmallDisk(world, skip);
  try {
    await coordinator.saidso('run', 'create', 'kept');
    await stop();
    await until('the remount', async () => (await shell('mount -o remount,bind,ro "$SAIDSO_HOME"')).status === 0);
    expect((await coordinator.refused('storage_failed', 'run', 'create', 'lost')).message).toContain('read-only');
    await shell('mount -o remount,bind,rw "$SAIDSO_HOME"');
    expect((await coordinator.saidso('run', 'list')).runs).toMatchObject([{ name: 'kept' }]);
  } finally {
    await stop();
  }
});

test('storage-faults-are-told: a fault after the commit stops neither the daemon nor the news', async ({ world }) => {
  const [coordinator, api] = await world.team('api');
  const { pid } = world.daemon();
  const folder = join(world.home, 'launching');
  rmSync(folder, { recursive: true });
  writeFileSync(folder, '');
  const waiting = coordinator.saidso('wait', '--timeout', '1h');
  await world.parked(1);
  await kill(api.pid);
  expect((await waiting).events).toMatchObject([{ type: 'worker_exited' }]);
  expect((await coordinator.refused('home_unusable', 'start', 'late', '--background', '--', 'true')).message).toContain(folder);
  expect(world.daemon().pid).toBe(pid);
});

test.for(['all', 'none'])(
  'limits-refuse: with no descriptors left, no worker is taken for dead (pidfds: %s)',
  async (use, { world }) => {
    world.env.SAIDSO_PIDFD = use;
    const [coordinator, api] = await world.team('api');
    const { open, pid } = await coordinate(world);
    limit(world, pid, `--nofile=${descriptorsOf(pid) + 10}:`);
    const wires = times(30, () => open());
    const fates = await Promise.all(wires.map((wire) => wire.call('whoami').then(gist, () => 'closed')));
    expect(fates.filter((fate) => !fate.endsWith('result')).length).toBeGreaterThan(0);
    expect(fates.filter((fate) => !/result|limit_exceeded|closed/.test(fate))).toEqual([]);
    limit(world, pid, '--nofile=1000:');
    await api.saidso('done');
    expect(await coordinator.events()).toMatchObject([{ type: 'worker_done' }]);
    expect(world.daemon().pid).toBe(pid);
  },
);
