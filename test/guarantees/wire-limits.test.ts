import { describe, expect } from 'vitest';
import { LIMITS } from '../../protocol/limits.ts';
import { until } from '../support/processes.ts';
import { test } from '../support/world.ts';
import { MIB } from './support/scale.ts';
import { cancel, coordinate, FRAMINGS, gist, padded, request, times } from './support/wire.ts';

const FOREVER = { timeoutMs: 3_600_000 };
const REFUSED = ['null limit_exceeded'];

describe.for(Object.keys(FRAMINGS))('framed by %s', (framing) => {
  test('limits-refuse: frameBytes', async ({ world }) => {
    const { open } = await coordinate(world);
    const replies = await open(framing)
      .send(padded(LIMITS.frameBytes, 1), padded(LIMITS.frameBytes + 1, 2))
      .finish();
    expect(replies.map(gist).sort()).toEqual(['1 result', ...REFUSED]);
  });
});

test('limits-refuse: headerBytes, and a huge length before any of its body', async ({ world }) => {
  const { open } = await coordinate(world);
  const body = request(1, 'whoami');
  const withHeaders = (bytes) => {
    const rest = `\r\nContent-Length: ${body.length}\r\n\r\n`;
    return open('headers')
      .raw('X: '.padEnd(bytes - rest.length, 'x') + rest + body)
      .finish();
  };
  expect((await withHeaders(LIMITS.headerBytes)).map(gist)).toEqual(['1 result']);
  expect((await withHeaders(LIMITS.headerBytes + 1)).map(gist)).toEqual(['null parse_error']);
  expect((await open('headers').raw('Content-Length: 4000000000\r\n').received(1)).map(gist)).toEqual(REFUSED);
});

test('limits-refuse: nestingDepth, valuesPerFrame and batchRequests', async ({ world }) => {
  const { exchange } = await coordinate(world);
  const holding = (json) => `{"jsonrpc":"2.0","id":1,"method":"whoami","params":{"x":${json}}}`;
  const shapes = {
    nestingDepth: (depth) => holding('['.repeat(depth - 2) + ']'.repeat(depth - 2)),
    valuesPerFrame: (count) => holding(`[${Array(count - 5).fill(0)}]`),
    batchRequests: (count) => `[${times(count, () => request(1, 'whoami'))}]`,
  };
  for (const [limit, make] of Object.entries(shapes)) {
    expect(new Set((await exchange(make(LIMITS[limit]))).flat()), limit).toEqual(new Set(['1 result']));
    expect(await exchange(make(LIMITS[limit] + 1), request(2, 'whoami')), limit).toEqual([...REFUSED, '2 result']);
  }
});

test('limits-refuse: requestsInFlight, and a cancellation still gets through', async ({ world }) => {
  const { open, reaches } = await coordinate(world);
  const wire = open().send(...times(LIMITS.requestsInFlight + 1, (at) => request(at, 'wait', FOREVER)));
  expect((await wire.received(1)).map(gist)).toEqual([`${LIMITS.requestsInFlight} limit_exceeded`]);
  await reaches('parked', LIMITS.requestsInFlight);
  await wire.send(cancel(0)).received(2);
  expect((await wire.call('whoami')).result.role).toBe('coordinator');
});

test('limits-refuse: requestBytesInFlight', async ({ world }) => {
  const { open, reaches } = await coordinate(world);
  const last = request('last', 'whoami');
  const holding = (bytes) =>
    open().send(padded(5 * MIB, 1, 'wait', FOREVER), padded(bytes - 5 * MIB - last.length, 2, 'wait', FOREVER));
  const [at, past] = [holding(LIMITS.requestBytesInFlight), holding(LIMITS.requestBytesInFlight + 1)];
  await reaches('parked', 4);
  expect((await at.send(last).received(1)).map(gist)).toEqual(['last result']);
  expect((await past.send(last).received(1)).map(gist)).toEqual(['last limit_exceeded']);
  expect(gist((await at.raw(padded(MIB, 3)).received(2))[1])).toBe(REFUSED[0]);
});

test('limits-refuse: batchBytes, where each reply that does not fit says so', async ({ world }) => {
  const { open, control, exchange } = await coordinate(world);
  const replyBytes = JSON.stringify((await control.call('rpc.discover')).result).length;
  const batchOf = (bytes) => `[${padded(bytes - replyBytes - 2, 1, 'rpc.discover')}]`;
  expect(await exchange(batchOf(LIMITS.batchBytes))).toEqual([['1 result']]);
  expect(await exchange(batchOf(LIMITS.batchBytes + 1))).toEqual([['1 limit_exceeded']]);
  const [replies] = await open()
    .send(`[${times(LIMITS.batchRequests, () => request(1, 'rpc.discover'))}]`)
    .finish();
  expect([replies.length, new Set(replies.map(gist))]).toEqual([LIMITS.batchRequests, new Set(['1 result', '1 limit_exceeded'])]);
});

test('limits-refuse: connections', async ({ world }) => {
  const { open, reaches } = await coordinate(world);
  const wires = [];
  while (wires.length < LIMITS.connections - 1) {
    const group = times(Math.min(500, LIMITS.connections - 1 - wires.length), () => open());
    expect((await Promise.all(group.map((wire) => wire.call('whoami')))).filter(({ error }) => error)).toEqual([]);
    wires.push(...group);
  }
  try {
    for (const framing of Object.keys(FRAMINGS)) expect(gist(await open(framing).call('whoami'))).toBe(REFUSED[0]);
    expect(world.saidso(['whoami']).stderr).toContain(`${LIMITS.connections} connections`);
    await wires.pop().finish();
    await reaches('connections', LIMITS.connections - 1);
    expect((await open().call('whoami')).result.role).toBe('coordinator');
  } finally {
    await Promise.all(wires.map((wire) => wire.finish()));
  }
});

test('limits-refuse: unfinishedFramesBytes drops the oldest frame, and not the one that is being sent', async ({ world }) => {
  const { open, exchange } = await coordinate(world);
  const stuck = [];
  while (stuck.length < LIMITS.unfinishedFramesBytes / (4 * MIB)) {
    stuck.push(open().raw(padded(4 * MIB, 1)));
    await stuck.at(-1).sent();
  }
  await exchange(request(1, 'whoami'));
  expect(stuck.flatMap(({ replies }) => replies)).toEqual([]);

  open().raw('{');
  await until('a refusal', () => stuck[0].replies.length > 0);
  expect(await exchange(padded(LIMITS.frameBytes, 1))).toEqual(['1 result']);
  const fates = await Promise.all(stuck.map((wire) => wire.finish()));
  expect(fates.flat().map(gist).slice(2)).toEqual(Array(stuck.length - 2).fill('1 result'));
  expect(fates[0].map(gist)).toEqual(REFUSED);
});
