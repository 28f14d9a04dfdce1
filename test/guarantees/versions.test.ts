import { mkdirSync } from 'node:fs';
import { expect } from 'vitest';
import { FEATURES } from '../../protocol/version.ts';
import { Exchange } from '../../src/transport/server/exchange.ts';
import { FrameBudget } from '../../src/transport/server/intake.ts';
import { listen } from '../../src/transport/socket.ts';
import { FarHost } from '../support/hosts.ts';
import { test } from '../support/world.ts';
import { withDatabase } from './support/daemons.ts';

test('nothing-is-ignored-in-silence: a change with an unknown param is made, and its result names the param', async ({
  world,
}) => {
  const [coordinator, api] = await world.team('api');
  expect((await coordinator.call('tell', { name: 'api', text: 'hi', urgency: 3 })).warning).toContain('urgency');
  expect((await coordinator.call('tell', { name: 'api', text: 'hi' })).warning).toBeUndefined();
  expect((await api.saidso('heartbeat')).unread).toBe(2);
});

test.for([
  ['report_damaged', { outcome: 'failed', reason: 'cut' }],
  ['worker_done', { outcome: 'succeeded', data: null }],
  ['dispatch', { name: 'api', task: 't', check: 'false' }],
  ['dispatch', { name: 'api', task: 't', schema: false }],
  ['retry', { dispatch: 'api', note: 'again' }],
  ['plan', { file: 'plan.yaml' }],
])(
  'nothing-is-ignored-in-silence: a request is not sent to a daemon that lacks its feature: %s %j',
  async ([name, params], { world }) => {
    const heard = new Set();
    const handle = async (method) => heard.add(method) && JSON.stringify({ pid: 0, version: '0.1.0' });
    mkdirSync(world.home, { mode: 0o700 });
    const server = await listen(world.socket, (socket) => new Exchange(socket, new FrameBudget(), handle));
    const script = await world.script('script');
    await expect(script.call(name, params).finally(() => server.close())).rejects.toMatchObject({
      code: 'version_mismatch',
      next: expect.stringContaining('daemon restart'),
    });
    expect([...heard]).toEqual(['daemon_status']);
  },
);

test('nothing-is-ignored-in-silence: a daemon and a far host each list their features', async ({ world }) => {
  const [coordinator] = await world.team();
  await new FarHost(world, coordinator, 'far').link();
  const stored = withDatabase(world, (sqlite) => sqlite.prepare('SELECT features FROM remotes').pluck().get());
  expect([world.daemon().features, JSON.parse(stored)]).toEqual([FEATURES, FEATURES]);
});
