import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { LIMITS } from '../../protocol/limits.ts';
import { openLog } from '../../src/daemon/server/log.ts';
import { chainOf } from '../../src/identity/ancestry.ts';
import { Processes } from '../../src/identity/processes.ts';
import { openStore } from '../../src/store/store.ts';
import { test } from '../support/world.ts';
import { SimulatedKernel } from './model/simulated-kernel.ts';
import { withDatabase } from './support/daemons.ts';
import { times } from './support/wire.ts';

const refusal = (code, cause) => ({ code, message: expect.stringContaining(String(cause)) });

test('limits-refuse: textBytes, of the kind that JSON makes longest', async ({ world }) => {
  const [coordinator, api] = await world.team('api');
  const text = '\x01'.repeat(LIMITS.textBytes - 2).concat('é');
  expect(await api.refused('limit_exceeded', 'done', '-', { input: `${text}x` })).toMatchObject(
    refusal('limit_exceeded', LIMITS.textBytes),
  );
  await expect(api.call('escalation', { text: `${text}x` })).rejects.toMatchObject(refusal('invalid_params', LIMITS.textBytes));
  await api.saidso('done', '-', { input: text });
  expect((await coordinator.events('worker_done')).map(({ report }) => report.summary === text)).toEqual([true]);
});

test('limits-refuse: nameCharacters, labelBytes and listItems', async ({ world }) => {
  const [coordinator, api] = await world.team('api');
  const calls = {
    nameCharacters: (size) => coordinator.call('run_create', { name: 'é'.repeat(size) }),
    labelBytes: (size) => api.call('heartbeat', { phase: 'x'.repeat(size) }),
    listItems: (size) => api.call('worker_done', { outcome: 'failed', files: times(size, String) }),
  };
  for (const [limit, call] of Object.entries(calls)) {
    await expect(call(LIMITS[limit] + 1), limit).rejects.toMatchObject(refusal('invalid_params', LIMITS[limit]));
    await expect(call(LIMITS[limit]), limit).resolves.toBeDefined();
  }
});

test('limits-refuse: refusalsPerCaller, which spares other callers and the worker', async ({ world }) => {
  const [coordinator, api, docs] = await world.team('api', 'docs');
  const report = (caller, summary) =>
    caller.call('worker_done', { outcome: 'failed', summary, dispatch: api.dispatch }).catch(({ message }) => message);
  await Promise.all(times(LIMITS.refusalsPerCaller + 1, () => docs.call('heartbeat', { from: 'api' }).catch(() => {})));
  const messages = await Promise.all(times(LIMITS.refusalsPerCaller + 1, (at) => report(docs, `try ${at}`)));
  expect(messages.map((message) => message.includes('was not kept'))).toEqual([
    ...Array(LIMITS.refusalsPerCaller).fill(false),
    true,
  ]);
  expect(await report(coordinator, 'mine')).toContain('is kept');
  expect((await report(api, 'mine')).dispatch.refusals).toHaveLength(2 * LIMITS.refusalsPerCaller + 1);
});

test('limits-refuse: amendmentsPerDispatch', async ({ world }) => {
  const [, api] = await world.team('api');
  const report = (at) => api.call('worker_done', { outcome: 'failed', summary: `words ${at}` });
  const results = await Promise.all(times(LIMITS.amendmentsPerDispatch + 1, report));
  expect(results.at(-1).dispatch.amendments).toHaveLength(LIMITS.amendmentsPerDispatch);
  await expect(report('more')).rejects.toMatchObject(refusal('limit_exceeded', 'not kept'));
});

test('limits-refuse: pageItems and pageBytes end a page, and the next has the rest', async ({ world }) => {
  const [coordinator, api] = await world.team('api');
  await Promise.all(times(LIMITS.pageItems + 1, (at) => api.call('escalation', { text: String(at) })));
  const nextPage = async () => (await coordinator.saidso('wait', '--timeout', 0)).events.length;
  expect([await nextPage(), await nextPage()]).toEqual([LIMITS.pageItems, 1]);
  const filling = (bytes) => 'x'.repeat(bytes - '{"text":""}'.length);
  for (const text of [filling(LIMITS.pageBytes), filling(LIMITS.pageBytes - 1000), 'last'])
    await api.call('escalation', { text });
  expect([await nextPage(), await nextPage()]).toEqual([1, 2]);
});

test('limits-refuse: finishedInStatus, which says that there are more', async ({ world }) => {
  const [coordinator] = await world.team('api');
  const finishOne = async () => {
    await coordinator.call('abandon', { dispatch: 'api' });
    await coordinator.call('dispatch', { name: 'api', task: 'again' });
  };
  for (let count = 0; count < LIMITS.finishedInStatus; count++) await finishOne();
  const dispatches = { length: LIMITS.finishedInStatus + 1 };
  expect(await coordinator.call('status')).toMatchObject({ dispatches, moreFinished: false });
  await finishOne();
  expect(await coordinator.call('status')).toMatchObject({ dispatches, moreFinished: true });
});

test('limits-refuse: receipts, of which the oldest go', ({ world }) => {
  const { db, receipts } = openStore(world.path('own.db'));
  const add = (from, count) =>
    db.change(() =>
      times(count, (at) => receipts.add({ requestId: `id ${from + at}`, party: 'party', digest: '', runId: null }, 1, '1')),
    );
  const isKept = (at) => receipts.find(`id ${at}`, 'party') !== undefined;
  add(0, LIMITS.receipts);
  expect(isKept(0)).toBe(true);
  add(LIMITS.receipts, 1000);
  expect([isKept(999), isKept(1000), db.count('SELECT count(*) AS n FROM receipts')]).toEqual([false, true, LIMITS.receipts]);
  db.close();
});

test('limits-refuse: logBytes, with one older file', ({ world }) => {
  const path = world.path('own.log');
  const log = openLog(path);
  log.info('line');
  const lineBytes = statSync(path).size;
  writeFileSync(path, Buffer.alloc(LIMITS.logBytes - lineBytes));
  log.info('line');
  expect(statSync(path).size).toBe(LIMITS.logBytes);
  log.info('line');
  expect([statSync(path).size, statSync(`${path}.1`).size]).toEqual([lineBytes, LIMITS.logBytes]);
});

test('limits-refuse: ancestryDepth, past which no ancestor is seen', () => {
  const kernel = new SimulatedKernel();
  const line = times(LIMITS.ancestryDepth + 1, () => kernel.spawn(kernel.table.at(-1), 'agent'));
  const topSeenFrom = ({ pid }) => chainOf(new Processes(kernel), pid, []).at(-1).pid;
  expect([topSeenFrom(line.at(-2)), topSeenFrom(line.at(-1))]).toEqual([line[0].pid, line[1].pid]);
});

test('logs-keep-no-text: not of tasks, reports, questions, commands or the environment, even when a request fails', async ({
  world,
}) => {
  world.env.API_KEY = 'SECRET variable';
  const coordinator = await world.script('coordinator');
  await coordinator.saidso(
    'start',
    'api',
    '--background',
    '--task',
    'SECRET task',
    '--',
    ...world.standIn('api', 'SECRET argument'),
  );
  const api = await world.player('api');
  await coordinator.refused('consumer_fenced', 'done', 'SECRET refused', '--from', 'api');
  await api.exits(4, 'ask', 'SECRET question', '--timeout', 0);
  await api.saidso('done', 'SECRET summary');
  // JSON.parse quotes what it cannot read.
  withDatabase(world, (sqlite) => sqlite.exec("UPDATE reports SET files = 'SECRET file'"), {});
  await coordinator.refused('internal', 'show', 'api');

  const log = readFileSync(join(world.home, 'saidso.log'), 'utf8');
  expect(log).toMatch(/consumer_fenced.*SyntaxError.*at JSON.parse/s);
  expect(log).not.toContain('SECRET');
});
