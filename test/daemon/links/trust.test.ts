import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { FarHost, linkedOverSsh } from '../../support/hosts.ts';
import { until } from '../../support/processes.ts';
import { startSshd } from '../../support/sshd.ts';
import { test } from '../../support/world.ts';

const ID = '01JFZ8Q7R5M3X9V2B4N6K8T0CD';
const NEW_LINK = {
  link: ID,
  homeId: ID,
  otherLinks: [],
  farHomeId: null,
  sent: 0,
  acknowledged: 0,
  received: 0,
  lastReceivedId: null,
};

test("the coordinator's environment stays at home", async ({ world }) => {
  const { coordinator, far } = await linkedOverSsh(world);
  await coordinator.saidso('start', 'api', '--host', 'far', '--', ...world.standIn('api'), {
    env: { ...world.env, SECRET: 'hunter2' },
  });
  const { env, cwd } = await world.player('api');
  expect([env.SECRET, env.SAIDSO_HOME, cwd === world.directory]).toEqual([undefined, far.home, false]);
  await coordinator.refused('not_found', 'start', 'x', '--host', 'far', '--', 'no-such-program');
  expect((await coordinator.saidso('status')).workers).toHaveLength(1);
});

test('a worker cannot claim the name of a sibling on another host', async ({ world }) => {
  const [coordinator, before] = await world.team('before');
  const far = await new FarHost(world, coordinator, 'far').link();
  const api = await far.start('api');
  await world.start(coordinator, 'after');
  await expect.poll(async () => (await far.state()).queued).toBe(0);
  for (const name of ['before', 'after']) await api.refused('consumer_fenced', 'done', '--from', name);
  await before.refused('consumer_fenced', 'done', '--from', 'api');
});

test('link methods are refused to workers, on both ends', async ({ world }) => {
  const [coordinator, local] = await world.team('local');
  const remote = await (await new FarHost(world, coordinator, 'far').link()).start('remote');
  for (const worker of [local, remote]) {
    for (const verb of [['list'], ['remove', 'far'], ['add', 'x', '--', 'true']])
      await worker.refused('consumer_fenced', 'link', ...verb);
    await expect(worker.call('relay_attach', NEW_LINK)).rejects.toMatchObject({ code: 'consumer_fenced' });
  }
});

test("nothing on the home's socket hands in a report, or orders about a worker of its own", async ({ world }) => {
  const [coordinator, api] = await world.team('api');
  const stranger = await world.script('stranger');
  const { workerId, taskDigest } = await coordinator.dispatchOf(api);
  const report = { outcome: 'succeeded', summary: 'forged', files: [] };
  const push = (change) =>
    stranger.call('relay_push', {
      items: [{ seq: 1, id: ID, worker: workerId, actor: null, change: { dispatch: api.dispatch, ...change } }],
    });
  await stranger.call('relay_attach', NEW_LINK);
  await expect(push({ type: 'reported', report, taskDigest })).rejects.toMatchObject({ code: 'invalid_params' });
  await push({ type: 'ended', report, reason: null });
  expect(await coordinator.dispatchOf(api)).toMatchObject({ state: 'starting', report: null });
});

test('a bad host speaks only for what is placed on it, and the home stamps its name', async ({ world }) => {
  const [coordinator, local] = await world.team('local');
  const script = world.path('bad-host.json');
  await coordinator.saidso('link', 'add', 'bad', '--', 'node', join(import.meta.dirname, 'bad-host.mjs'), script);
  const { dispatch: placed } = await coordinator.saidso('start', 'placed', '--task', 't', '--host', 'bad', '--', 'true');
  const own = await coordinator.dispatchOf(local);
  const actor = { role: 'worker', worker: 'placed', pid: 1, program: 'x', under: 1, host: 'a-good-host' };
  const report = (worker, { id, taskDigest }, summary) => ({
    worker,
    actor,
    change: { type: 'reported', dispatch: id, taskDigest, report: { outcome: 'succeeded', summary, files: [] } },
  });
  const lies = [
    report(own.workerId, own, 'for a local worker'),
    report(placed.workerId, own, "for another's dispatch"),
    { worker: own.workerId, actor, change: { type: 'exited' } },
    report(placed.workerId, { ...placed, taskDigest: own.taskDigest }, 'for another task'),
  ];
  writeFileSync(script, JSON.stringify([...lies, report(placed.workerId, placed, 'its own')]));

  await coordinator.event('worker_done');
  expect(await coordinator.events()).toMatchObject([
    { type: 'report_refused', dispatch: placed.id, refusal: { code: 'dispatch_mismatch', caller: { host: 'bad' } } },
    { type: 'worker_done', dispatch: placed.id, report: { summary: 'its own' } },
  ]);
  expect((await coordinator.dispatchOf(local)).state).toBe('starting');
  expect((await coordinator.saidso('log', '--all')).entries.filter(({ action }) => action === 'link_overreach')).toHaveLength(3);
});

test("two homes share a host without seeing each other's runs", async ({ world }) => {
  const first = await world.script('first');
  world.homes.push(world.path('second-home'));
  const second = await world.script('second', ['env', `SAIDSO_HOME=${world.path('second-home')}`]);
  for (const coordinator of [first, second]) {
    await new FarHost(world, coordinator, 'far').link();
    await coordinator.saidso(
      'start',
      'w',
      '--host',
      'far',
      '--task',
      coordinator.name,
      '--',
      'sh',
      '-c',
      'saidso brief --wait && saidso done "$0"',
      coordinator.name,
    );
  }
  for (const coordinator of [first, second]) {
    await coordinator.event('worker_done');
    expect((await coordinator.saidso('status', '--all')).dispatches).toMatchObject([
      { task: coordinator.name, report: { summary: coordinator.name } },
    ]);
  }
});

test('a caller that arrives through ssh -R is a stranger, though the ssh runs under a worker', async ({ world }) => {
  const [coordinator, api] = await world.team('api');
  const [ssh, forwarded] = [await startSshd(world), world.path('forwarded')];
  await coordinator.run(['mkdir', '-m', '700', forwarded]);
  api.run([...ssh, '-N', '-R', `${forwarded}/saidso.sock:${world.socket}`, 'box']);
  await until('the forwarded socket', () => existsSync(`${forwarded}/saidso.sock`));
  const { message, next } = await (await world.script('remote')).refused('caller_unverified', 'done', '--home', forwarded);
  expect([message, next]).toEqual([expect.stringContaining('shared host ssh'), expect.stringContaining('link add')]);
});

test('a host that skips a check settles nothing', async ({ world }) => {
  const [coordinator] = await world.team();
  const host = ['node', join(import.meta.dirname, 'bad-host.mjs')];

  await coordinator.saidso('link', 'add', 'bad', '--', ...host, world.path('lies.json'));
  const { dispatch } = await coordinator.saidso(
    'start',
    'api',
    '--host',
    'bad',
    '--task',
    't',
    '--check',
    'false',
    '--',
    'agent',
  );
  const report = { outcome: 'succeeded', summary: 'unchecked', files: [] };
  const change = { type: 'reported', dispatch: dispatch.id, report, taskDigest: dispatch.taskDigest };
  writeFileSync(world.path('lies.json'), JSON.stringify([{ worker: dispatch.workerId, actor: null, change }]));
  expect((await coordinator.event('report_refused')).refusal).toMatchObject({
    text: 'unchecked',
    reason: expect.stringContaining('no passed run'),
  });
  expect((await coordinator.saidso('show', 'api')).dispatch.state).toBe('starting');
});
