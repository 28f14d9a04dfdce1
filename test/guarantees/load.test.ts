import { spawnSync } from 'node:child_process';
import { chmodSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { LIMITS } from '../../protocol/limits.ts';
import { until } from '../support/processes.ts';
import { test } from '../support/world.ts';
import { serve } from './support/daemons.ts';
import { IS_LONG, LONG_TIMEOUT, MIB } from './support/scale.ts';
import { descriptorsOf, residentBytesOf } from './support/usage.ts';
import { coordinate, gist, padded, request, times, Wire } from './support/wire.ts';

test('serves-a-crowd: 1,000 simultaneous connects park 1,000 waits, and one event ends them all', async ({ world }) => {
  const { open, control, reaches } = await coordinate(world);
  await control.call('start', { name: 'api', task: 'a task', background: true, command: world.standIn('api') });
  const api = await world.player('api');
  const waits = times(1000, () => open().call('wait', { timeoutMs: 3_600_000 }));
  await reaches('parked', 1000);
  await api.saidso('done');
  expect((await Promise.all(waits)).map(({ result }) => result.events[0].type)).toEqual(Array(1000).fill('worker_done'));
});

test('stays-flat: descriptors and memory, over connections that end in every way', LONG_TIMEOUT, async ({ world }) => {
  const { pid, reaches } = await coordinate(world);
  const endings = [
    (wire) => wire.send(request(1, 'whoami')).finish(),
    (wire) => wire.finish(),
    (wire) => wire.raw('{"jsonrpc":').sent(),
    (wire) => wire.send(request(1, 'wait', { timeoutMs: 3_600_000 })).call('whoami'),
    (wire) => wire.send(request(1, 'status')).sent(),
  ];
  const measureAfter = async (count) => {
    for (let made = 0; made < count; made += 100) {
      const wires = times(100, () => new Wire(world.socket));
      await Promise.all(wires.map((wire, at) => endings[at % endings.length](wire).then(() => wire.socket.destroy())));
    }
    await reaches('connections', 1);
    await reaches('parked', 0);
    return { descriptors: descriptorsOf(pid), bytes: residentBytesOf(pid) };
  };
  const warm = await measureAfter(IS_LONG ? 30_000 : 5000);
  const later = await measureAfter(IS_LONG ? 100_000 : 5000);
  if (IS_LONG) console.log({ warm, later });
  expect(later.descriptors).toBe(warm.descriptors);
  expect(later.bytes - warm.bytes).toBeLessThan(40 * MIB);
});

const BROKEN = {
  'asks for much and never reads': () => `${request(1, 'rpc.discover')}\n`.repeat(200_000),
  'sends nonsense and never reads': () => '[\n'.repeat(4 * MIB),
  'parks batches with long replies': () =>
    `[${request(1, 'wait', { timeoutMs: 3_600_000 })},${times(100, () => request(2, 'rpc.discover'))}]\n`.repeat(500),
  'parks long requests': () => `${padded(MIB, 1, 'wait', { timeoutMs: 3_600_000 })}\n`.repeat(40),
  'parks requests that swell when parsed': () =>
    `${request(1, 'wait', { timeoutMs: 3_600_000, junk: Array(45_000).fill({}) })}\n`.repeat(12),
  'never ends its frame': () => padded(LIMITS.frameBytes, 1),
};

test.for(Object.keys(BROKEN))('one-client-harms-only-itself: one that %s', async (kind, { world }) => {
  // Garbage is no cost of the client's, so the daemon is made to collect it before each look.
  const probe = join(import.meta.dirname, 'support/memory-probe.cjs');
  await serve(world, { nodeFlags: ['--expose-gc', '--require', probe], env: { MEMORY_LOG: world.path('memory') } });
  const { open, control, pid } = await coordinate(world);
  const looks = () =>
    readFileSync(world.path('memory'), { encoding: 'utf8', flag: 'a+' }).split('\n').filter(Boolean).map(Number);
  const liveBytes = async () => {
    const count = looks().length;
    process.kill(pid, 'SIGUSR2');
    return until('a measure', () => looks()[count]);
  };
  await control.call('rpc.discover');
  const before = await liveBytes();

  const broken = open().raw(BROKEN[kind]());
  broken.socket.pause();
  const growth = [];
  // Long enough to outlast the pause that comes before each refusal.
  const isSteady = () => growth.length >= 12 && Math.abs(growth.at(-1) - growth.at(-12)) < MIB / 2;
  while (!isSteady() && !(growth.at(-1) > 20 * MIB)) {
    expect(gist(await open().call('wait', { timeoutMs: 30 }))).toBe('call 1 result');
    growth.push((await liveBytes()) - before);
  }
  if (IS_LONG) console.log(kind, Math.max(...growth) / MIB);
  expect(Math.max(...growth)).toBeLessThan(10 * MIB);
});

test('serves-one-user: another uid is refused even when the modes have been loosened', async ({ world, skip }) => {
  if (process.getuid() !== 0) skip('Only root can run a process as another user.');
  const socat = world.need('socat', 'sudo apt-get install socat');
  await coordinate(world);
  for (const folder of [world.directory, world.home]) chmodSync(folder, 0o755);
  chmodSync(world.socket, 0o666);
  const input = `${request(1, 'status', { all: true })}\n`;
  const { stdout } = spawnSync(socat, ['-t', '60', '-', `UNIX-CONNECT:${world.socket}`], { input, uid: 65_534, gid: 65_534 });
  expect(JSON.parse(stdout).error).toMatchObject({ message: expect.stringContaining('uid 65534'), data: { code: 'denied' } });
});
