import { existsSync } from 'node:fs';
import { expect } from 'vitest';
import { kill } from '../../support/processes.ts';
import { test } from '../../support/world.ts';

test('two coordinators with workers of one name see nothing of each other', async ({ world }) => {
  const [a, mine] = await world.team('w');
  const b = await world.script('b');
  const { dispatch } = await b.saidso('start', 'w', '--task', 'audit', '--background', '--', ...world.standIn('theirs'));
  await (await world.player('theirs')).saidso('done', '--from', 'w');

  expect(await a.events()).toEqual([]);
  expect((await a.saidso('status')).dispatches).toMatchObject([{ id: mine.dispatch }]);
  expect((await a.saidso('show', 'w')).dispatch.id).toBe(mine.dispatch);
  expect((await a.saidso('log')).entries.map(({ run }) => run)).not.toContain(dispatch.run);
  await a.refused('not_found', 'show', dispatch.id.slice(0, 25));
  await a.refused('consumer_fenced', 'wait', '--run', dispatch.run);
  await a.refused('consumer_fenced', 'retry', dispatch.id);
  expect((await a.saidso('status', '--all')).dispatches).toHaveLength(2);
});

test("one coordinator's runs are apart too, and the newest is the default", async ({ world }) => {
  const [coordinator, api] = await world.team('api');
  await coordinator.saidso('run', 'create', 'second');
  await api.saidso('done');
  await coordinator.exits(4, 'wait', '--timeout', '0');
  expect((await coordinator.refused('not_found', 'tell', 'api', 'x')).next).toContain('--run');
  expect((await coordinator.saidso('wait', '--run', 'run-1')).events).toHaveLength(1);
});

test('a middle coordinator that loses its parent carries on, and its report waits for an heir', async ({ world }) => {
  const [top, middle] = await world.team('middle');
  const leaf = await world.start(middle, 'leaf');
  expect((await top.plain('status')).stdout).toMatch(/^middle +starting.*\n└ leaf +starting/m);
  const { run } = await top.saidso('status');
  await kill(top.pid);

  await leaf.saidso('done');
  expect((await middle.saidso('wait')).events).toMatchObject([{ worker: 'leaf' }]);
  await middle.saidso('done');
  await middle.refused('consumer_fenced', 'run', 'takeover', run.id, '--force');
  const heir = await world.script('heir');
  expect((await heir.refused('consumer_fenced', 'wait')).next).toBe(`saidso run takeover ${run.id}`);
  await heir.saidso('run', 'takeover', run.id);
  expect((await heir.saidso('wait')).events).toMatchObject([{ worker: 'middle' }]);
});

test('a rebound worker takes its own run with it', async ({ world }) => {
  const [top, middle] = await world.team('middle');
  const leaf = await world.start(middle, 'leaf');
  const heir = await world.script('heir');
  await top.saidso('rebind', 'middle', '--pid', heir.pid);
  await leaf.saidso('done');
  await middle.refused('consumer_fenced', 'wait');
  expect((await heir.saidso('wait')).events).toMatchObject([{ worker: 'leaf' }]);
});

test("a forced takeover is audited, and ends the old owner's wait", async ({ world }) => {
  const [first] = await world.team('api');
  const second = await world.script('second');
  expect((await second.refused('conflict', 'run', 'takeover', 'run-1')).message).toContain(`pid ${first.pid}`);
  const waiting = first.refused('consumer_fenced', 'wait');
  await world.parked(1);
  await second.saidso('run', 'takeover', 'run-1', '--force');
  await waiting;
  expect((await second.saidso('log')).entries).toContainEqual(
    expect.objectContaining({ action: 'run_taken_over', detail: { from: first.pid, owner: second.pid, forced: true } }),
  );
});

test('a report that named no dispatch is listed, and can be accepted for one', async ({ world }) => {
  const [coordinator, api] = await world.team('api');
  await (await world.script('lost')).refused('caller_unverified', 'done', 'found work', '--from', 'api');
  const [refusal] = (await coordinator.saidso('status', '--all')).unattributed;
  await coordinator.refused('invalid_params', 'accept', refusal.id);
  expect((await coordinator.saidso('accept', refusal.id, '--dispatch', api.dispatch)).dispatch.report.summary).toBe('found work');
  expect((await coordinator.saidso('status', '--all')).unattributed).toEqual([]);
});

test('prune removes finished runs and their logs, and nothing active, unread or recent', async ({ world }) => {
  const [coordinator, old] = await world.team('old');
  const { logFile } = (await coordinator.saidso('status')).workers[0];
  const pruned = async (age) => (await coordinator.saidso('prune', '--older-than', age)).runs.map(({ name }) => name);
  await old.saidso('done');
  await old.refused('consumer_fenced', 'prune', '--older-than', '0');
  await kill(old.pid);
  await expect.poll(async () => (await coordinator.call('status')).workers[0].liveness).toBe('exited');
  await coordinator.saidso('run', 'create', 'busy');
  const busy = await world.start(coordinator, 'busy');

  expect(await pruned('0')).toEqual([]);
  await coordinator.saidso('wait', '--run', 'run-1');
  expect(await pruned('1d')).toEqual([]);
  expect(await pruned('0')).toEqual(['run-1']);
  expect(existsSync(logFile)).toBe(false);
  await coordinator.refused('not_found', 'show', old.dispatch);
  await busy.saidso('done');
  expect((await coordinator.saidso('wait')).events).toMatchObject([{ worker: 'busy' }]);
});
