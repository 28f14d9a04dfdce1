import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect } from 'vitest';
import { test } from '../support/world.ts';
import { withDatabase } from './support/daemons.ts';
import { MIB } from './support/scale.ts';
import { cancel, coordinate, FRAMINGS, gist, padded, request, times } from './support/wire.ts';

const WHOAMI = request(1, 'whoami', {});
const NOTICE = request(undefined, 'whoami', {});
const FOREVER = { timeoutMs: 3_600_000 };
const numbered = (reply) =>
  Array.isArray(reply) ? reply.map(numbered).sort() : `${JSON.stringify(reply.id)} ${reply.error?.code ?? 'ok'}`;

const SPECIFIED = {
  'a call': [[WHOAMI], ['1 ok']],
  'absent params': [[request(1, 'whoami')], ['1 ok']],
  'unknown params': [[request(1, 'whoami', { later: true })], ['1 ok']],
  'positional params': [[request(1, 'dispatch_show', ['api'])], ['1 -32602']],
  'params of the wrong type': [[request(1, 'worker_done', { outcome: 7 })], ['1 -32602']],
  'params that are no structure': [[request(1, 'whoami', 'x')], ['1 -32600']],
  'a notification': [[NOTICE], []],
  'notifications that fail': [[request(undefined, 'nope'), request(undefined, 'worker_done', {})], []],
  'a null id': [[request(null, 'whoami')], ['null ok']],
  'odd ids': [[0, '', -1.5, '1'].map((id) => request(id, 'whoami')), ['0 ok', '"" ok', '-1.5 ok', '"1" ok']],
  'an id that is an object': [[request({}, 'whoami')], ['null -32600']],
  'pipelined requests with one id': [
    [WHOAMI, WHOAMI, WHOAMI],
    ['1 ok', '1 ok', '1 ok'],
  ],
  'an unknown method': [[request('a', 'nope')], ['"a" -32601']],
  'a method of every object': [
    [request(1, 'constructor'), request(1, '__proto__')],
    ['1 -32601', '1 -32601'],
  ],
  'broken JSON, then a call': [
    ['{"jsonrpc": "2.0", "method', WHOAMI],
    ['null -32700', '1 ok'],
  ],
  'no request': [['{"jsonrpc": "2.0", "method": 1}'], ['null -32600']],
  'a response': [['{"jsonrpc": "2.0", "id": 1, "result": 1}'], ['1 -32600']],
  'no jsonrpc member': [['{"id": 1, "method": "whoami"}'], ['1 -32600']],
  'a wrong jsonrpc member': [['{"jsonrpc": "1.0", "id": 1, "method": "whoami"}'], ['1 -32600']],
  'an empty batch': [['[]'], ['null -32600']],
  'a batch of one': [[`[${WHOAMI}]`], [['1 ok']]],
  'a batch of broken JSON': [[`[${WHOAMI},{]`], ['null -32700']],
  'a batch of non-requests': [['[1,[],null]'], [['null -32600', 'null -32600', 'null -32600']]],
  'a mixed batch': [
    [`[${WHOAMI},${NOTICE},{"x":1},${request(2, 'nope')},${WHOAMI}]`],
    [['1 ok', '1 ok', '2 -32601', 'null -32600']],
  ],
  'a batch of notifications': [[`[${NOTICE},${NOTICE}]`], []],
};

describe.for(Object.keys(FRAMINGS))('framed by %s', (framing) => {
  test('speaks-json-rpc: every case of the specification', async ({ world }) => {
    const { open } = await coordinate(world);
    for (const [title, [bodies, expected]] of Object.entries(SPECIFIED)) {
      expect(
        (
          await open(framing)
            .send(...bodies)
            .finish()
        ).map(numbered),
        title,
      ).toEqual(expected);
    }
    const long = open(framing).send('{"jsonrpc":"2.0","id":9223372036854775807,"method":"whoami"}');
    await long.finish();
    expect(long.texts[0]).toContain('"id":9223372036854775807,"result"');
    const batch = open(framing).send('[null,{"jsonrpc":"2.0","id":-9223372036854775807,"method":"whoami"}]');
    await batch.finish();
    expect(batch.texts[0]).toContain('"id":-9223372036854775807,"result"');
  });

  test('speaks-json-rpc: a notification takes effect, and a half-closed client gets every reply', async ({ world }) => {
    const { open, control } = await coordinate(world);
    await open(framing)
      .send(request(undefined, 'run_create', { name: 'noticed' }))
      .finish();
    expect((await control.call('run_list')).result.runs[0].name).toBe('noticed');
    const late = times(50, (at) =>
      open(framing)
        .send(request(at, 'wait', { timeoutMs: 20 }))
        .finish(),
    );
    expect((await Promise.all(late)).flat().map(gist)).toEqual(times(50, (at) => `${at} result`));
  });

  test('waits-are-released: by $/cancelRequest', async ({ world }) => {
    const { open, reaches } = await coordinate(world);
    const wire = open(framing).send(request(1, 'wait', FOREVER), request('1', 'wait', FOREVER));
    await reaches('parked', 2);
    wire.send(cancel(99), request(undefined, '$/cancelRequest'), cancel(1));
    expect((await wire.received(1)).map(numbered)).toEqual(['1 -32800']);
    await reaches('parked', 1);
    wire.send(request(2, 'wait', FOREVER), cancel(2));
    expect(gist((await wire.received(2))[1])).toBe('2 cancelled');
    const withId = (json, id) => json.replace('"ID"', id);
    const [long, neighbour] = ['9223372036854775807', '9223372036854775806'];
    wire.send(...[neighbour, long].map((id) => withId(request('ID', 'wait', FOREVER), id)), withId(cancel('ID'), long));
    await wire.received(3);
    expect(wire.texts[2]).toContain(`"id":${long},"error":{"code":-32800`);
    await reaches('parked', 2);
  });
});

test('waits-are-released: by a disconnect, after a half-close too', async ({ world }) => {
  const { open, reaches } = await coordinate(world);
  const [abrupt, halfClosed] = times(2, () => open().send(request(1, 'wait', FOREVER), request(undefined, 'wait', FOREVER)));
  halfClosed.socket.end();
  await reaches('parked', 4);
  abrupt.socket.destroy();
  await reaches('parked', 2);
  halfClosed.socket.destroy();
  await reaches('parked', 0);
  await reaches('connections', 1);
});

test('waits-are-released: even when they are so large that reading has paused', async ({ world }) => {
  const { open, reaches } = await coordinate(world);
  const wire = open().send(...times(3, (at) => padded(2 * MIB, at, 'wait', FOREVER)));
  await reaches('parked', 3);
  expect((await wire.send(cancel(0)).received(1)).map(gist)).toEqual(['0 cancelled']);
  wire.socket.destroy();
  await reaches('parked', 0);
});

test('speaks-json-rpc: a stream that is no JSON-RPC is told so, and closed', async ({ world }) => {
  const { open } = await coordinate(world);
  const streams = [
    'GET / HTTP/1.1\r\n\r\n',
    'x'.repeat(4 * MIB),
    'Content-Type: a\r\n\r\n{}',
    'Content-Length: -1\r\n\r\n',
    'Content-Length: 9\r\n\r\n{',
  ];
  for (const bytes of streams) {
    expect((await open('headers').raw(bytes).finish()).map(gist), bytes.slice(0, 30)).toEqual(['null parse_error']);
  }
  const [notUtf8] = await open()
    .raw(Buffer.from(`${request(1, 'whoami', { text: 'café' })}\n`, 'latin1'))
    .finish();
  expect(notUtf8.error.message).toContain('UTF-8');
});

test('speaks-json-rpc: a client that pipelines past every limit is slowed down, and loses nothing', async ({ world }) => {
  const { exchange } = await coordinate(world);
  const bodies = times(5000, (at) => (at % 400 === 0 ? padded(MIB, at) : request(at, 'wait_ack', { cursor: 0 })));
  expect((await exchange(...bodies)).sort()).toEqual(times(5000, (at) => `${at} result`).sort());
});

test('internal-errors-stay-inside: logged, not echoed, and survived', async ({ world }) => {
  const { control } = await coordinate(world);
  const trigger = "CREATE TRIGGER broken BEFORE INSERT ON journal BEGIN SELECT raise(ABORT, 'inner detail'); END";
  withDatabase(world, (sqlite) => sqlite.exec(trigger), {});

  const reply = await control.call('run_create', { name: 'second' });
  expect(reply.error).toMatchObject({ code: -32603, data: { code: 'internal', next: expect.stringContaining('saidso.log') } });
  expect(JSON.stringify(reply)).not.toContain('inner detail');
  expect(readFileSync(join(world.home, 'saidso.log'), 'utf8')).toContain('inner detail');
  expect((await control.call('run_list')).result.runs).toMatchObject([{ name: 'wire' }]);
});
