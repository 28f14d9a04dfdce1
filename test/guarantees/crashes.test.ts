import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { openSqlite } from '../../src/store/sqlite.ts';
import { gone, isRunning, until } from '../support/processes.ts';
import { touch } from '../support/scenes.ts';
import { pidFrom } from '../support/workers.ts';
import { test } from '../support/world.ts';
import { crashing, serve, withDatabase } from './support/daemons.ts';
import { IS_LONG, LONG_TIMEOUT } from './support/scale.ts';
import { coordinate, times, Wire } from './support/wire.ts';

const MOMENTS = ['write', 'sync', 'synced', 'replied', 'any time'];
const CRASHES = IS_LONG ? 200 : 10;
const SENDERS = 8;

/** Sends changes one after another until the connection dies. The unanswered one goes first on the next. */
async function sendUntilCrash(world, sender, acknowledged) {
  const wire = new Wire(world.socket);
  for (; ; sender.count++) {
    const text = `${sender.name} ${sender.count}`;
    const reply = await wire.call('tell', { name: 'api', text, requestId: text }).catch(() => null);
    if (!reply) return text;
    acknowledged.set(text, reply.result.message.id);
  }
}

test(
  'acknowledged-means-stored, one-effect-per-request: kill -9 at each moment of a commit, under load',
  LONG_TIMEOUT,
  async ({ world }) => {
    const { control } = await coordinate(world);
    await control.call('start', { name: 'api', task: 'a task', background: true, command: world.standIn('api') });
    const api = await world.player('api');
    await world.killDaemon();
    const senders = times(SENDERS, (name) => ({ name, count: 0 }));
    const acknowledged = new Map();
    const unanswered = Object.fromEntries(MOMENTS.map((moment) => [moment, { stored: 0, lost: 0 }]));

    for (let crash = 0; crash < CRASHES; crash++) {
      const moment = MOMENTS[crash % MOMENTS.length];
      const { child, exited } = await serve(world, { env: crashing(world, moment, 5 + ((crash * 7) % 31)) });
      const sending = Promise.all(senders.map((sender) => sendUntilCrash(world, sender, acknowledged)));
      if (moment === 'any time') {
        const target = acknowledged.size + 50;
        await until('some load', () => acknowledged.size > target);
        child.kill('SIGKILL');
      }
      const inDoubt = await sending;
      expect(await exited).toBe('SIGKILL');

      withDatabase(world, (sqlite) => {
        expect(sqlite.pragma('integrity_check', { simple: true })).toBe('ok');
        const rows = sqlite.prepare('SELECT text, id FROM messages').raw().all();
        const stored = new Map(rows);
        expect(stored.size, 'nothing is stored twice').toBe(rows.length);
        expect([...acknowledged].filter(([text, id]) => stored.get(text) !== id)).toEqual([]);
        expect(sqlite.prepare("SELECT count(*) FROM journal WHERE action = 'told'").pluck().get()).toBe(rows.length);
        for (const text of inDoubt) unanswered[moment][stored.has(text) ? 'stored' : 'lost']++;
      });
    }
    if (IS_LONG) console.log(acknowledged.size, unanswered);
    // The kills did fall on both sides of the commit.
    expect(unanswered.write.lost).toBeGreaterThan(0);
    expect(unanswered.synced.stored).toBeGreaterThan(0);
    expect((await api.saidso('done')).dispatch.state).toBe('succeeded');
  },
);

test('one-effect-per-request: a command whose reply dies with the daemon starts another, and succeeds once', async ({
  world,
}) => {
  const [coordinator, api] = await world.team('api');
  await world.killDaemon();
  const { exited } = await serve(world, { env: crashing(world, 'synced', 1) });
  expect(await api.saidso('done', 'my work')).toMatchObject({ duplicate: false, dispatch: { state: 'succeeded' } });
  expect(await exited).toBe('SIGKILL');
  expect(await coordinator.events()).toMatchObject([{ type: 'worker_done' }]);
});

test('acknowledged-means-stored: a change whose sync fails is not acknowledged, and can be sent again', async ({ world }) => {
  const [coordinator, api] = await world.team('api');
  await world.killDaemon();
  await serve(world, { env: crashing(world, 'failed-sync', 1) });
  await api.refused('storage_failed', 'escalate', 'stuck');
  await api.saidso('escalate', 'stuck');
  expect(await coordinator.events()).toMatchObject([{ type: 'escalation' }]);
});

test('recovers-from-any-crash: one at each sync of the very first start', async ({ world }) => {
  let count = 1;
  for (; !(await serve(world, { env: crashing(world, 'sync', count) })).isServing; count++) {
    expect(world.saidso(['run', 'list']), `sync ${count}`).toMatchObject({ status: 0, stderr: '' });
    await world.killDaemon();
    rmSync(world.home, { recursive: true });
  }
  expect(count).toBeGreaterThan(3);
});

test('one-daemon: twenty commands at once, on a new home and over a dead socket', async ({ world }) => {
  const script = await world.script('script');
  for (const round of [1, 2]) {
    const pids = await Promise.all(
      times(20, () => script.run(['sh', '-c', 'saidso whoami >/dev/null && saidso daemon status --json'])),
    );
    expect(new Set(pids.map(({ stdout }) => JSON.parse(stdout).pid))).toEqual(new Set([world.daemon().pid]));
    expect(readFileSync(join(world.home, 'saidso.log'), 'utf8').match(/"serving"/g)).toHaveLength(round);
    await world.killDaemon();
  }
});

test(
  'success-is-checked, settles-once: a crash at each commit between a report and its verdict',
  LONG_TIMEOUT,
  async ({ world }) => {
    const [coordinator, api] = await world.team('api');
    await api.saidso('done');
    const check = 'echo $$ >> check.pids; test -e fixed';
    const crashed = [];
    for (const [moment, count] of ['sync', 'synced'].flatMap((each) => [1, 2, 3, 4, 5, 6].map((nth) => [each, nth]))) {
      rmSync(world.path('fixed'), { force: true });
      const { id } = (await coordinator.saidso('dispatch', 'api', 'a task', '--check', check)).dispatch;
      for (const isMended of [false, true]) {
        await world.killDaemon();
        const { child } = await serve(world, { env: crashing(world, moment, count) });
        if (isMended) touch(world, 'fixed');
        await api.exits(isMended ? 0 : 3, 'done', isMended ? 'true' : 'false', '--dispatch', id);
        crashed.push(child.signalCode === 'SIGKILL');
        // Or else it could crash at a later commit, and leave no daemon to kill.
        child.kill('SIGKILL');
        await gone(child.pid);
        await coordinator.saidso('status');
      }
      expect(await coordinator.dispatchOf({ dispatch: id })).toMatchObject({
        state: 'succeeded',
        report: { summary: 'true' },
        checks: [
          { state: 'failed', summary: 'false' },
          { state: 'passed', summary: 'true' },
        ],
      });
      expect((await coordinator.events()).filter(({ dispatch }) => dispatch === id)).toMatchObject([{ type: 'worker_done' }]);
    }
    expect(crashed.filter(Boolean).length).toBeGreaterThanOrEqual(12);
    expect(readFileSync(world.path('check.pids'), 'utf8').trim().split('\n').filter(isRunning)).toEqual([]);
  },
);

test('success-is-checked: what a crash left of a check is ended before it runs again', async ({ world }) => {
  const [coordinator] = await world.team();
  const check =
    'if [ -s first.pid ]; then ! grep -q sleep /proc/$(cat first.pid)/cmdline; else setsid sleep 300 & echo $! > first.pid; wait; fi';
  const api = await world.start(coordinator, 'api', '--check', check, '--check-attempts', '1');
  // As a released client sends it, with no timeout.
  const reporting = api.call('worker_done', { outcome: 'succeeded' });
  await pidFrom(world, 'first.pid');
  await world.killDaemon();
  expect((await reporting).dispatch).toMatchObject({ state: 'succeeded', checks: [{ state: 'passed' }] });
});

test('success-is-checked: the store itself refuses a success that no check has passed', async ({ world }) => {
  const [coordinator] = await world.team();
  await world.start(coordinator, 'api', '--check', 'false');
  await world.killDaemon();
  const sqlite = openSqlite(join(world.home, 'saidso.db'));
  expect(() => sqlite.exec("UPDATE dispatches SET state = 'succeeded', settledBy = 'worker'")).toThrow(
    /only once that has passed/,
  );
  sqlite.close();
});
