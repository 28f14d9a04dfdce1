// The answering end of a connection in this process, where its clock and its holdings can be seen.
import { once } from 'node:events';
import { expect, vi } from 'vitest';
import { LIMITS } from '../../protocol/limits.ts';
import { Channel } from '../../src/transport/channel.ts';
import { Exchange } from '../../src/transport/server/exchange.ts';
import { FrameBudget } from '../../src/transport/server/intake.ts';
import { Outflow } from '../../src/transport/server/outflow.ts';
import { dial, listen } from '../../src/transport/socket.ts';
import { test } from '../support/world.ts';
import { gist, Wire } from './support/wire.ts';

async function serve(world, onSocket) {
  const server = await listen(world.path('own.sock'), onSocket);
  world.defer(() => server.close());
  return server;
}

test('limits-refuse: unfinishedFrameMs, and a disconnect in mid-frame leaves no timer', async ({ world }) => {
  const server = await serve(world, (socket) => new Exchange(socket, new FrameBudget(), async () => 'null'));
  const beginFrame = async () => {
    const wire = new Wire(world.path('own.sock')).raw('{"jsonrpc":');
    const [far] = await once(server, 'connection');
    await once(far, 'data');
    return [wire, far];
  };
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
  try {
    const [leaver, far] = await beginFrame();
    expect(vi.getTimerCount()).toBe(1);
    leaver.socket.destroy();
    await new Promise((resolve) => far.once('close', resolve));
    expect(vi.getTimerCount()).toBe(0);

    const [slow] = await beginFrame();
    vi.advanceTimersByTime(LIMITS.unfinishedFrameMs - 1);
    expect((await slow.raw('"2.0","id":1,"method":"a"}\n').finish()).map(gist)).toEqual(['1 result']);
    const [stuck] = await beginFrame();
    vi.advanceTimersByTime(LIMITS.unfinishedFrameMs);
    expect((await stuck.finish()).map(gist)).toEqual(['null limit_exceeded']);
  } finally {
    vi.useRealTimers();
  }
});

test('limits-refuse: queuedOutputBytes', async ({ world }) => {
  await serve(world, (socket) => socket.end());
  const socket = await dial(world.path('own.sock'));
  const outflow = new Outflow(socket, () => {});
  outflow.reserve(LIMITS.queuedOutputBytes);
  expect(outflow.isFull).toBe(false);
  outflow.reserve(1);
  expect(outflow.isFull).toBe(true);
  socket.destroy();
});

test('limits-refuse: replyBytes, with a smaller bound in its place', async ({ world }) => {
  await serve(world, (socket) => new Exchange(socket, new FrameBudget(), async (_, { text }) => JSON.stringify(text)));
  const socket = await dial(world.path('own.sock'));
  const channel = new Channel(socket, socket, '{"jsonrpc":"2.0","id":0,"result":"four"}'.length);
  expect(await channel.request('echo', { text: 'four' })).toBe('four');
  await expect(channel.request('echo', { text: 'five!' })).rejects.toMatchObject({ code: 'limit_exceeded' });
});
