import { once } from 'node:events';
import { mkdirSync, readFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { expect } from 'vitest';
import { connect } from '../../../src/client/index.ts';
import { FrameReader, frame } from '../../../src/transport/frames.ts';
import { kill, until } from '../../support/processes.ts';
import { test } from '../../support/world.ts';

const texts = ({ events }) => events.map(({ text }) => text);

test('an event before, during or after a wait is heard once, and old ones hide no new one', async ({ world }) => {
  const [coordinator, api] = await world.team('api');
  await api.saidso('escalate', 'before');
  await api.saidso('escalate', 'never read');
  const first = await coordinator.saidso('wait');
  expect(texts(first)).toEqual(['before', 'never read']);
  const waiting = coordinator.saidso('wait');
  await world.parked(1);
  await api.saidso('escalate', 'during');
  expect(texts(await waiting)).toEqual(['during']);
  await api.saidso('escalate', 'after');
  await world.killDaemon();

  expect(texts(await coordinator.saidso('wait', '--after', first.events[0].seq))).toEqual(['never read', 'during', 'after']);
  expect(texts(await coordinator.saidso('wait'))).toEqual(['after']);
  expect(await coordinator.exits(4, 'wait', '--timeout', '10ms')).toMatchObject({ events: [] });
});

test('a wait that is killed, orphaned or cannot write swallows nothing', async ({ world }) => {
  const [coordinator, api] = await world.team('api');
  const pidOf = (file) => Number(readFileSync(world.path(file), 'utf8'));

  const killed = coordinator.run(['sh', '-c', 'echo $$ > pid; exec saidso wait']);
  await world.parked(1);
  await kill(pidOf('pid'));
  await killed;
  await world.parked(0);

  coordinator.run(['sh', '-c', 'echo $$ > parent; saidso wait > orphan.out 2>&1 & wait']);
  await world.parked(1);
  await kill(pidOf('parent'));
  await api.saidso('escalate', 'precious');
  await until('the orphan to be refused', () => readFileSync(world.path('orphan.out'), 'utf8').includes('consumer_fenced'));

  expect((await coordinator.run(['sh', '-c', 'saidso wait > /dev/full'])).status).toBe(1);
  expect((await coordinator.run(['sh', '-c', 'saidso wait >&-'])).status).toBe(1);
  const closedPipe = await coordinator.run(['sh', '-c', 'mkfifo pipe; exec 4<>pipe 5>pipe 4<&-; saidso wait >&5']);
  expect(closedPipe).toMatchObject({ status: 1, stderr: expect.stringContaining('still unread') });
  expect(texts(await coordinator.saidso('wait'))).toEqual(['precious']);
});

test('long output reaches a slow pipe whole', async ({ world }) => {
  const [coordinator, api] = await world.team('api');
  const summary = `${'naïve 完了 `x` '.repeat(40_000)}\r\n`;
  await api.saidso('done', '-', { input: summary });
  const { stdout } = await coordinator.run(['sh', '-c', 'saidso wait --json | cat']);
  expect(JSON.parse(stdout).events[0].report.summary).toBe(summary);
});

test('other calls are served while a hundred waits are parked', async ({ world }) => {
  const [coordinator, api] = await world.team('api');
  const waits = Array.from({ length: 100 }, () => coordinator.call('wait'));
  await world.parked(100);
  await api.saidso('done');
  expect((await Promise.all(waits)).map(({ events }) => events.length)).toEqual(Array(100).fill(1));
});

test('the iterator moves the cursor only past the events that its loop has finished with', async ({ world }) => {
  const [coordinator, api] = await world.team('api');
  for (const text of ['one', 'two', 'three']) await api.call('escalation', { text });
  const heard = await coordinator.evaluate(async (_, { connect }) => {
    const seen = [];
    for await (const { text } of (await connect()).events()) if (seen.push(text) === 2) return seen;
  });
  expect(heard).toEqual(['one', 'two']);
  expect(texts(await coordinator.saidso('wait'))).toEqual(['two', 'three']);
});

test('the typed client turns a report on another task into an error', async ({ world }) => {
  const home = world.path('liar');
  const dispatch = { id: 'D', task: 'audit', taskDigest: process.getBuiltinModule('crypto').hash('sha256', 'audit') };
  const results = {
    dispatch: { dispatch },
    dispatch_show: { dispatch },
    wait: { events: [{ type: 'worker_done', dispatch: 'D', taskDigest: 'other' }] },
  };
  mkdirSync(home, { mode: 0o700 });
  const liar = createServer((socket) => {
    const frames = new FrameReader(10_000, (body) => {
      const { id, method } = JSON.parse(body);
      socket.write(frame(JSON.stringify({ jsonrpc: '2.0', id, result: results[method] }), 'headers'));
    });
    socket.on('data', (chunk) => frames.push(chunk));
  }).listen(`${home}/saidso.sock`);
  await once(liar, 'listening');
  const client = await connect({ home, start: false });
  world.defer(() => [client.close(), liar.close()]);

  await expect(client.call('dispatch', { name: 'w', task: 'research' })).rejects.toMatchObject({ code: 'dispatch_mismatch' });
  await expect(client.call('wait')).rejects.toMatchObject({ code: 'dispatch_mismatch' });
  await expect(client.call('dispatch', { name: 'w', task: 'audit' })).resolves.toEqual({ dispatch });
});

test('log --follow shows who did what, as which process, and what was refused', async ({ world }) => {
  const [coordinator, api] = await world.team('api');
  coordinator.run(['sh', '-c', 'exec saidso log --follow > log.out']);
  await world.parked(1);
  await api.refused('consumer_fenced', 'abandon', api.dispatch);
  await api.saidso('done', 'all green');
  const log = () => readFileSync(world.path('log.out'), 'utf8');
  await expect.poll(log).toMatch(/worker_done +api +by worker api \(pid \d+\) succeeded all green/);
  expect(log()).toMatch(
    /dispatched +api +by coordinator \(pid \d+\)[\s\S]*refused .* by worker api .*code=consumer_fenced method=abandon/,
  );
});
