import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readdirSync, statSync } from 'node:fs';
import { expect } from 'vitest';
import { selectKernel } from '../../../src/identity/select.ts';
import { openStore } from '../../../src/store/store.ts';
import { BIN, test } from '../../support/world.ts';

test('daemon status and stop start nothing; any other verb does, in a private home', ({ world }) => {
  expect(world.daemon()).toEqual({ running: false, pid: null });
  expect(world.saidso(['daemon', 'stop'])).toMatchObject({ status: 0, stdout: 'Not running.\n' });
  expect(existsSync(world.home)).toBe(false);

  expect(world.saidso(['whoami']).status).toBe(0);
  expect(world.daemon().running).toBe(true);
  expect([statSync(world.home).mode & 0o777, statSync(world.socket).mode & 0o777]).toEqual([0o700, 0o600]);
  for (const file of readdirSync(world.home)) expect([file, statSync(`${world.home}/${file}`).mode & 0o077]).toEqual([file, 0]);
});

test.for(['SIGTERM', 'SIGINT', 'SIGHUP'])(
  'serve keeps a second daemon out, and on %s saves heartbeats and leaves',
  async (signal, { world }) => {
    const daemon = spawn(process.execPath, [BIN, 'serve'], { env: world.env });
    await once(daemon.stdout, 'data');
    expect(world.saidso(['serve'])).toMatchObject({ status: 3, stderr: expect.stringContaining('already serves') });
    const [coordinator, api] = await world.team('api');
    expect(world.daemon().pid).toBe(daemon.pid);

    await api.call('heartbeat', { phase: 'last words' });
    daemon.kill(signal);
    expect(await once(daemon, 'exit')).toEqual([0, null]);
    expect(existsSync(world.socket)).toBe(false);
    expect((await coordinator.dispatchOf(api)).phase).toBe('last words');
  },
);

test('a parked ask and a parked wait carry on across kill -9, and the question is asked once', async ({ world }) => {
  const [coordinator, api] = await world.team('api');
  const asking = api.saidso('ask', 'which port?');
  const { question, seq } = await coordinator.event('question');
  const waiting = coordinator.saidso('wait', '--after', seq);
  await world.parked(2);
  await world.killDaemon();
  await world.parked(2);

  await coordinator.saidso('reply', question.id, '8080');
  expect((await asking).question).toMatchObject({ id: question.id, answer: '8080' });
  await api.saidso('done');
  expect((await waiting).events).toMatchObject([{ type: 'worker_done' }]);
  expect(await coordinator.events('question')).toHaveLength(1);
});

test('a request id replays across a restart, to the same party only', async ({ world }) => {
  const [coordinator, api, docs] = await world.team('api', 'docs');
  const report = { outcome: 'succeeded', dispatch: api.dispatch, requestId: 'one' };
  const first = await api.call('worker_done', report);
  await world.killDaemon();
  expect(await api.call('worker_done', report)).toEqual({ ...first, duplicate: false });
  await expect(api.call('worker_done', { ...report, summary: 'other' })).rejects.toMatchObject({ code: 'conflict' });
  await expect(docs.call('worker_done', report)).rejects.toMatchObject({ code: 'consumer_fenced' });
  expect(await coordinator.events()).toMatchObject([{ type: 'worker_done' }, { refusal: { code: 'conflict', text: 'other' } }]);
});

test('a replayed start launches once, even when it made the coordinator', async ({ world }) => {
  const script = await world.script('script');
  const start = { name: 'api', background: true, command: world.standIn('api'), requestId: 'one' };
  const [first, twin] = await Promise.all([script.call('start', start), script.call('start', start)]);
  expect([twin, await script.call('start', start)]).toEqual([first, first]);
  expect((await world.player('api')).pid).toBe(first.worker.pid);
});

test('changes that arrive together share a commit, and one that fails takes no other with it', async ({ world }) => {
  const { db, runs } = openStore(world.path('test.db'));
  const order = [];
  for (const name of ['a', 'b', 'c']) {
    const change = () => {
      runs.add({ id: name, name });
      db.afterCommit(() => order.push(name));
      if (name === 'b') throw new Error('no');
    };
    if (name === 'b') expect(() => db.change(change)).toThrow('no');
    else db.change(change);
  }
  expect(order).toEqual([]);
  await db.committed;
  expect([db.commits, order, runs.list().map(({ id }) => id)]).toEqual([1, ['a', 'c'], ['c', 'a']]);
  expect([db.get('PRAGMA journal_mode'), db.get('PRAGMA synchronous')]).toEqual([{ journal_mode: 'wal' }, { synchronous: 2 }]);
  db.close();
});

test('a system with no back end gets no daemon', async () => {
  await expect(selectKernel('aix')).rejects.toMatchObject({ code: 'unsupported_system' });
});
