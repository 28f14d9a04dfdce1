import { spawn } from 'node:child_process';
import { copyFileSync, readlinkSync, renameSync, rmSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { gone, kill, until } from '../support/processes.ts';
import { needPidNamespace } from '../support/programs.ts';
import { sandbox, whileStalled } from '../support/scenes.ts';
import { test } from '../support/world.ts';
import { withDatabase } from './support/daemons.ts';

const remove = (world, ...files) => files.map((file) => rmSync(join(world.home, file)));

test.for([
  [['saidso.db-wal']],
  [['saidso.db']],
  [['saidso.db', 'saidso.db-wal', 'saidso.db-shm']],
  [['saidso.lock']],
  [['saidso.sock', 'saidso.lock']],
])(
  'acknowledged-means-in-place: with %j removed, what came before and what comes after are both kept',
  async ([files], { world }) => {
    const [coordinator, api, docs] = await world.team('api', 'docs');
    await api.saidso('done', 'before');
    // This connection is older than the removal.
    await docs.call('heartbeat');
    const old = world.daemon().pid;
    remove(world, ...files);
    await docs.call('worker_done', { outcome: 'succeeded', summary: 'after' });
    await gone(old);
    await world.killDaemon();
    expect((await coordinator.events()).map(({ report }) => report.summary)).toEqual(['before', 'after']);
  },
);

test('acknowledged-means-in-place: a report that follows the emptying of the -wal file is kept', async ({ world }) => {
  const [coordinator, api] = await world.team('api');
  world.saidso(['daemon', 'restart']);
  await api.call('escalation', { text: 'this goes with the file' });
  truncateSync(join(world.home, 'saidso.db-wal'));
  await api.call('worker_done', { outcome: 'succeeded', summary: 'after' });
  await world.killDaemon();
  expect((await coordinator.dispatchOf(api)).report.summary).toBe('after');
});

test('acknowledged-means-in-place: a daemon that lost its lock while stalled leaves its successor alone', async ({ world }) => {
  const [coordinator, api] = await world.team('api');
  await api.saidso('heartbeat');
  const old = await whileStalled(world, async (pid) => {
    remove(world, 'saidso.sock', 'saidso.lock');
    await api.saidso('done', 'real work');
    await kill(api.pid);
    process.kill(pid, 'SIGTERM');
    return pid;
  });
  await gone(old);
  expect(world.daemon().running).toBe(true);
  await world.killDaemon();
  expect([(await coordinator.dispatchOf(api)).state, await coordinator.events('worker_exited')]).toEqual(['succeeded', []]);
});

test('acknowledged-means-in-place: a backup that is moved into place stands, and is not damaged', async ({ world }) => {
  const [coordinator, api] = await world.team('api');
  world.saidso(['daemon', 'stop']);
  copyFileSync(join(world.home, 'saidso.db'), world.path('backup'));
  await api.saidso('escalate', 'after the backup');
  renameSync(world.path('backup'), join(world.home, 'saidso.db'));
  await api.saidso('done');
  expect((await coordinator.events()).map(({ type }) => type)).toEqual(['worker_done']);
});

test('settles-once: the database itself refuses to change a final state', async ({ world }) => {
  const [, api] = await world.team('api');
  await api.saidso('done');
  for (const change of ["state = 'exited'", 'endedAt = NULL', "settledBy = 'coordinator'"]) {
    expect(() => withDatabase(world, (sqlite) => sqlite.exec(`UPDATE dispatches SET ${change}`), {})).toThrow('never changes');
  }
});

test('containers-keep-their-home: from a sandbox inside while they live, and for their successor after', async ({
  world,
  task,
  skip,
}) => {
  const container = needPidNamespace({ task, skip });
  const first = await world.script('first', container);
  await first.saidso('run', 'create', 'kept', '--pin', 1);
  const { dispatch } = await first.saidso('start', 'w', '--background', '--task', 't', '--', 'sleep', '600');
  await first.saidso('daemon', 'stop');
  const second = await world.script('second', container);
  expect((await first.run([...container, 'saidso', 'status'])).stderr).toContain('another PID namespace');
  await second.refused('home_unusable', 'status');

  first.evaluate(() => process.exit());
  await until('the home', async () => (await second.plain('status')).status === 0);
  expect((await second.saidso('show', dispatch.id)).dispatch.state).toBe('exited');
});

test('containers-keep-their-home: a sandbox whose commands have ended does not keep it', async ({ world }) => {
  const [program, ...args] = sandbox(
    world,
    '--unshare-pid',
    '--proc',
    '/proc',
    'sh',
    '-c',
    'saidso run create kept --pin $$; saidso daemon stop',
  );
  const child = spawn(program, args, { env: world.env, stdio: 'ignore' });
  await gone(child.pid);
  const script = await world.script('script');
  await until('the home', async () => (await script.plain('status')).status === 0);
  expect((await script.saidso('run', 'list')).runs).toMatchObject([{ name: 'kept' }]);
  expect(readlinkSync(`/proc/${world.daemon().pid}/ns/pid`)).toBe(readlinkSync('/proc/self/ns/pid'));
});
