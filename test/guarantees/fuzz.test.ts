import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { SaidsoError } from '../../protocol/errors.ts';
import { LIMITS } from '../../protocol/limits.ts';
import { parseStat, readStat } from '../../src/identity/procfs.ts';
import { FrameReader } from '../../src/transport/frames.ts';
import { parseBody } from '../../src/transport/server/requests.ts';
import { IS_LONG, LONG_TIMEOUT } from './support/scale.ts';
import { FRAMINGS } from './support/wire.ts';

const RUNS = { seed: 6, numRuns: IS_LONG ? 50_000 : 500 };
const MAX_BYTES = 300;

/** The bodies that a reader finds, then the code that it gives up with. */
function read(chunks, maxBytes = MAX_BYTES) {
  const found = [];
  const reader = new FrameReader(maxBytes, (body) => found.push(body.toString()));
  try {
    for (const chunk of chunks) {
      reader.push(chunk);
      if (reader.unfinishedBytes > maxBytes + LIMITS.headerBytes) throw new Error('The reader holds too much');
    }
    reader.end();
  } catch (error) {
    if (!(error instanceof SaidsoError)) throw error;
    found.push({ code: error.code });
  }
  return found;
}

function expectAtEverySplit(stream, expected, maxBytes) {
  const wanted = JSON.stringify(expected);
  for (let at = 0; at <= stream.length; at++) {
    const found = read([stream.subarray(0, at), stream.subarray(at)], maxBytes);
    if (JSON.stringify(found) !== wanted) expect(found, `split at ${at}`).toEqual(expected);
  }
  expect(
    read(
      [...stream].map((byte) => Buffer.of(byte)),
      maxBytes,
    ),
  ).toEqual(expected);
}

test('parsers-hold: frames come out whole, wherever the stream is split', LONG_TIMEOUT, () => {
  const text = fc.oneof(fc.string({ unit: 'binary' }), fc.constantFrom('\r\n\r\n', 'Content-Length: 1'));
  const bodies = fc.array(
    fc.array(text, { maxLength: 3 }).map((value) => JSON.stringify(value)),
    { maxLength: 4 },
  );
  const framers = [
    ...Object.values(FRAMINGS),
    (json) => `content-type: x; charset=utf8\ncontent-length:${Buffer.byteLength(json)} \n\n${json}\r\n`,
  ];
  fc.assert(
    fc.property(bodies, fc.constantFrom(...framers), (sent, framer) =>
      expectAtEverySplit(Buffer.from(sent.map(framer).join('')), sent, LIMITS.frameBytes),
    ),
    RUNS,
  );
});

test(
  'parsers-hold: a damaged stream means the same wherever it is split, and fails only with a coded error',
  LONG_TIMEOUT,
  () => {
    const known = [
      'Content-Length: ',
      'Content-Length: 2\r\n\r\n',
      '\r\n',
      '\n',
      '0',
      '2',
      '301',
      '9'.repeat(30),
      '{',
      '{}',
      'a: b',
    ];
    const piece = fc.oneof({ weight: 6, arbitrary: fc.constantFrom(...known, 'x'.repeat(160)) }, fc.uint8Array({ maxLength: 4 }));
    const streams = fc.array(piece, { maxLength: 12 }).map((pieces) => Buffer.concat(pieces.map((each) => Buffer.from(each))));
    fc.assert(
      fc.property(streams, (stream) => expectAtEverySplit(stream, read([stream]))),
      RUNS,
    );
  },
);

test('parsers-hold: a body is what JSON.parse makes of it, or a coded error', LONG_TIMEOUT, () => {
  const cut = fc.tuple(fc.json({ maxDepth: 5 }), fc.nat(40)).map(([json, at]) => json.slice(0, at) + json.slice(at + 1));
  fc.assert(
    fc.property(fc.oneof(fc.json({ maxDepth: 5 }), cut), (json) => {
      const body = Buffer.from(json);
      let expected = null;
      try {
        expected = JSON.parse(body.toString());
      } catch {
        return void expect(parseBody(body).code).toBe('parse_error');
      }
      expect(parseBody(body)).toEqual(expected);
    }),
    RUNS,
  );
});

const NAME_PIECE = fc.oneof(
  fc.constantFrom(') ', ' (', ')', '\n', ' ', 'Z', ') Z 1 1 1'),
  fc.string({ unit: 'binary', maxLength: 2 }),
);

test("parsers-hold: no process's name shifts a field of /proc/PID/stat, and no cut line is misread", LONG_TIMEOUT, () => {
  const id = fc.nat(2 ** 22);
  const facts = fc.record({
    pid: id,
    name: fc.string({ unit: NAME_PIECE, maxLength: 4 }),
    isZombie: fc.boolean(),
    parent: id,
    group: id,
    session: id,
    terminal: fc.integer(),
    foregroundGroup: fc.integer({ min: -1 }),
    startTicks: fc.bigInt(0n, 2n ** 64n - 1n).map(String),
  });
  fc.assert(
    fc.property(facts, (stat) => {
      const { pid, name, isZombie, parent, group, session, terminal, foregroundGroup, startTicks } = stat;
      const fields = [
        isZombie ? 'Z' : 'S',
        parent,
        group,
        session,
        terminal,
        foregroundGroup,
        ...Array(13).fill(7),
        startTicks,
        8,
        9,
      ];
      const line = `${pid} (${name}) ${fields.join(' ')}\n`;
      expect(parseStat(line)).toEqual(stat);
      for (let at = 0; at < line.length; at++) {
        const partial = parseStat(line.slice(0, at));
        if (partial) expect(partial).toEqual(stat);
      }
    }),
    RUNS,
  );
});

test('parsers-hold: a real process with an awkward name', async () => {
  const name = 'a) Z 1 (\n) b';
  const rename = `fs.writeFileSync('/proc/self/comm', ${JSON.stringify(name)}); console.log(); process.stdin.resume()`;
  const child = spawn(process.execPath, ['-e', rename]);
  await once(child.stdout, 'data');
  const stat = readStat(child.pid);
  child.stdin.end();
  expect(stat).toMatchObject({ name, pid: child.pid, parent: process.pid, isZombie: false });
});
