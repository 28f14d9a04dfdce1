import { cpSync, rmSync } from 'node:fs';
import { expect } from 'vitest';
import { LIMITS } from '../../../protocol/limits.ts';
import { FarHost, linkedOverSsh } from '../../support/hosts.ts';
import { gone, kill } from '../../support/processes.ts';
import { test } from '../../support/world.ts';

async function linked(world) {
  const coordinator = await world.script('coordinator');
  return { coordinator, far: await new FarHost(world, coordinator, 'far').link() };
}

test('a cut is no exit, done says that the home does not have it, and all arrives once', async ({ world }) => {
  const { coordinator, far } = await linkedOverSsh(world);
  const [api, docs, prompt] = [await far.start('api'), await far.start('docs'), await far.start('prompt')];
  await expect.poll(async () => (await prompt.saidso('done')).delivered).toBe(true);
  await far.cut();

  for (let beat = 0; beat < 50; beat++) await api.call('heartbeat', { phase: `step ${beat}` });
  expect((await api.plain('done', 'offline')).stdout).toContain('does not have it yet');
  await kill(docs.pid);
  await coordinator.saidso('tell', 'api', 'queued');
  await coordinator.refused('link_down', 'start', 'late', '--host', 'far', '--', 'true');
  expect((await coordinator.saidso('status')).workers.map(({ liveness }) => liveness)).toEqual(Array(3).fill('unverifiable'));
  expect(await far.state()).toMatchObject({ queued: 1, lastError: { message: expect.any(String) } });

  await far.fix();
  expect((await coordinator.events()).map(({ type }) => type)).toEqual([
    'worker_done',
    'link_down',
    'worker_done',
    'worker_exited',
    'link_up',
  ]);
  expect(await coordinator.dispatchOf(api)).toMatchObject({ state: 'succeeded', phase: 'step 49' });
  await expect.poll(async () => (await api.call('inbox')).messages).toMatchObject([{ text: 'queued' }]);
});

test('what the home ended meanwhile stands, and the late report is kept as a refusal', async ({ world }) => {
  const { coordinator, far } = await linked(world);
  const [api, docs] = [await far.start('api'), await far.start('docs')];
  for (const worker of [api, docs]) await expect.poll(() => worker.call('heartbeat')).toBeTruthy();
  await far.cut();
  await coordinator.saidso('abandon', 'api');
  expect((await coordinator.saidso('stop', 'docs')).dispatch.state).toBe('stop_unknown');
  for (const worker of [api, docs]) await worker.saidso('done', 'late');
  await far.fix();

  expect(await coordinator.dispatchOf(api)).toMatchObject({
    state: 'abandoned',
    report: null,
    refusals: [{ code: 'dispatch_inactive', text: 'late' }],
  });
  expect(await coordinator.event('report_refused')).toMatchObject({ refusal: { caller: { host: 'far' } } });
  expect((await coordinator.dispatchOf(docs)).state).toBe('succeeded');
});

test('a link comes back by itself after either daemon is killed', async ({ world }) => {
  const { coordinator, far } = await linkedOverSsh(world);
  const api = await far.start('api');
  await world.killDaemon(far.home);
  await api.saidso('escalate', 'one');
  await coordinator.event('escalation');
  await world.killDaemon();
  await api.saidso('done');
  expect(await coordinator.event('worker_done')).toMatchObject({ dispatch: api.dispatch });
});

test('a silent, half-open link is found to be down, and its command is ended', async ({ world }) => {
  const { far } = await linkedOverSsh(world);
  const frozen = far.linkPid;
  process.kill(frozen, 'SIGSTOP');
  await expect.poll(async () => (await far.state()).lastError?.message, { timeout: 60_000 }).toContain('said nothing for 20 s');
  await gone(frozen);
  await far.becomes('up');
});

test.for([
  ['wiped', (home) => rmSync(home, { recursive: true })],
  ['restored from a backup', (home) => [rmSync(home, { recursive: true }), cpSync(`${home}.old`, home, { recursive: true })]],
])('a far home that was %s is noticed, and not replayed into', async ([what, replace], { world }) => {
  const { coordinator, far } = await linked(world);
  const stopFar = async () => {
    await far.cut();
    await gone(JSON.parse(world.saidso(['daemon', 'stop', '--json', '--home', far.home]).stdout).pid);
  };
  await stopFar();
  cpSync(far.home, `${far.home}.old`, { recursive: true });
  await far.fix();
  const api = await far.start('api');
  await stopFar();
  await coordinator.saidso('tell', 'api', 'for the old home only');
  replace(far.home);
  far.allow();

  await expect.poll(async () => (await far.state()).lastError.message).toContain(what);
  expect((await far.state()).state).toBe('down');
  expect(JSON.parse(world.saidso(['status', '--all', '--json', '--home', far.home]).stdout).workers).toEqual([]);
  await coordinator.refused('conflict', 'link', 'remove', 'far');
  await coordinator.saidso('abandon', api.dispatch);
  await coordinator.saidso('link', 'remove', 'far');
  await far.link();
  await (await far.start('fresh')).saidso('done');
  await coordinator.event('worker_done');
});

test.for(
  [
    ['items', 'x', LIMITS.linkQueueItems],
    ['bytes', 'x'.repeat(LIMITS.textBytes), LIMITS.linkQueueBytes / LIMITS.textBytes],
  ].map(([unit, text, fits]) => ({ unit, text, fits })),
)('a queue full of $unit refuses more, and a report still finds room', async ({ text, fits }, { world }) => {
  const { coordinator, far } = await linked(world);
  const api = await far.start('api');
  await expect.poll(() => api.call('heartbeat')).toBeTruthy();
  await coordinator.sees(api, 'ready');
  await api.call('escalation', { text: 'acknowledges all before it' });
  await coordinator.event('escalation');
  await far.cut();

  const flood = async ({ text, fits }, { connect }) => {
    const client = await connect();
    const outcomes = [];
    while (outcomes.length <= fits) {
      const calls = Array.from({ length: Math.min(500, fits + 1 - outcomes.length) }, () => client.call('escalation', { text }));
      outcomes.push(...(await Promise.allSettled(calls)).map(({ reason }) => reason?.code ?? 'stored'));
    }
    return { stored: outcomes.filter((outcome) => outcome === 'stored').length, last: outcomes.at(-1) };
  };
  const { stored, last } = await api.evaluate(flood, { text, fits });
  // The cut may have come before the last acknowledgement.
  expect([fits - stored <= 1, last]).toEqual([true, 'limit_exceeded']);
  await api.saidso('done', 'still heard');
  await far.fix();
  await coordinator.sees(api, 'succeeded');
});

test('a first task crosses with its worker, however the queue is paged', async ({ world }) => {
  const { coordinator, far } = await linked(world);
  const padding = ['x'.repeat(100_000), 'x'.repeat(100_000)];
  await coordinator.saidso('start', 'api', '--host', far.name, '--task', 't', '--', 'sh', '-c', 'saidso done', ...padding);
  await coordinator.event('worker_done');
  const { entries } = JSON.parse(world.saidso(['log', '--all', '--json', '--home', far.home]).stdout);
  expect(entries.slice(0, 2)).toMatchObject([{ action: 'started' }, { action: 'dispatched' }]);
});

test('orders during a cut say that they are queued, and a queued stop keeps new tasks away', async ({ world }) => {
  const { coordinator, far } = await linked(world);
  await far.start('api');
  expect((await coordinator.saidso('tell', 'api', 'x')).warning).toBeUndefined();
  await far.cut();
  for (const verb of ['stop', 'abandon']) expect((await coordinator.saidso(verb, 'api')).warning).toContain('queued for far');
  await coordinator.refused('conflict', 'dispatch', 'api', 'next');
  await far.fix();
  await expect.poll(async () => (await coordinator.call('status')).workers[0].liveness).toBe('exited');
  expect((await coordinator.events()).map(({ type }) => type)).toEqual(['link_down', 'link_up']);
});

test('a stop just after a restart waits for the link, and is proven', async ({ world }) => {
  const { coordinator, far } = await linkedOverSsh(world);
  await far.start('api');
  await world.killDaemon();
  expect((await coordinator.saidso('stop', 'api')).dispatch.state).toBe('stopped');
});

test('a start that fails on the far host leaves its name free', async ({ world }) => {
  const { coordinator, far } = await linked(world);
  world.need('tmux');
  const nowhere = ['--tmux-session', 'x', '--tmux-socket', world.path('missing/socket')];
  await coordinator.refused('launch_failed', 'start', 'api', '--host', far.name, '--task', 't', ...nowhere, '--', 'true');
  await (await far.start('api')).saidso('done');
});

test('workers of a link that was removed while down can be adopted again, or taken over on their host', async ({ world }) => {
  const { coordinator, far } = await linked(world);
  const [api, docs] = [await far.start('api'), await far.start('docs')];
  const removeWhileDown = async () => {
    await far.cut();
    for (const { id, state } of (await coordinator.call('status')).dispatches)
      if (state === 'starting') await coordinator.saidso('abandon', id);
    await (await world.script(`stranger-${far.linkPid}`)).refused('consumer_fenced', 'link', 'remove', 'far');
    await coordinator.saidso('link', 'remove', 'far');
    far.allow();
  };
  await removeWhileDown();
  await far.link();
  await coordinator.saidso('adopt', 'api', '--host', 'far', '--pid', api.pid);
  const { dispatch } = await coordinator.saidso('dispatch', 'api', 'again');
  expect((await docs.saidso('whoami')).role).toBe('stranger');

  await removeWhileDown();
  await api.saidso('done', 'stranded', '--dispatch', dispatch.id);
  const operator = await world.script('operator', ['env', `SAIDSO_HOME=${far.home}`]);
  const { id } = (await operator.saidso('run', 'list')).runs[0];
  await operator.refused('consumer_fenced', 'run', 'takeover', id);
  await operator.saidso('run', 'takeover', id, '--force');
  expect((await operator.saidso('wait')).events).toMatchObject([{ report: { summary: 'stranded' } }]);
});
