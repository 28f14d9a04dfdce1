import { appendFileSync, renameSync, writeFileSync } from 'node:fs';
import { expect } from 'vitest';
import { LIMITS } from '../../../protocol/limits.ts';
import { readEventsAfter, readEventsEnd, streamsOf } from '../../../src/daemon/workers/event-log.ts';
import { awaiting, touch } from '../../support/scenes.ts';
import { test } from '../../support/world.ts';

const jsonLines = (...events) => events.map((event) => `${typeof event === 'string' ? event : JSON.stringify(event)}\n`).join('');
const said = (text) => ({ type: 'assistant', message: { content: [{ type: 'text', text }] } });
const called = (command) => ({
  type: 'assistant',
  message: { content: [{ type: 'tool_use', name: 'Bash', input: { command } }] },
});
const result = (content, is_error) => ({ type: 'user', message: { content: [{ type: 'tool_result', content, is_error }] } });
const piece = (content) => ({ type: 'message', role: 'assistant', content, delta: true });

function logOf(world, agent, ...events) {
  const [path, streams] = [world.path('worker.log'), streamsOf({ agent, background: true })];
  writeFileSync(path, jsonLines(...events));
  let cursor = '0:0';
  return {
    path,
    append: (text) => appendFileSync(path, text),
    end(lines = 200, isGone = false) {
      const excerpt = readEventsEnd(path, streams, lines, isGone);
      cursor = excerpt.cursor;
      return excerpt.text;
    },
    /** All that has come since the last read, as `--follow` prints it. */
    news(isGone = false) {
      let text = '';
      for (;;) {
        const page = readEventsAfter(path, streams, cursor, isGone);
        expect(Buffer.byteLength(page.text)).toBeLessThanOrEqual(LIMITS.outputBytes);
        text += page.text;
        if (page.cursor === cursor) return text;
        cursor = page.cursor;
      }
    },
  };
}

test.for([
  [
    'claude',
    [
      { type: 'system', subtype: 'init' },
      said('On it.'),
      called('npm\ntest'),
      result('Denied', true),
      result('unseen', false),
      { type: 'result', is_error: false, result: 'On it.' },
    ],
    '> Bash: npm test',
  ],
  [
    'codex',
    [
      { type: 'item.completed', item: { type: 'agent_message', text: 'On it.' } },
      { type: 'item.started', item: { type: 'mcp_tool_call', server: 'saidso', tool: 'inbox', arguments: {} } },
      { type: 'item.completed', item: { type: 'mcp_tool_call', status: 'failed', error: { message: 'Denied' } } },
      { type: 'turn.completed' },
    ],
    '> saidso.inbox',
  ],
  [
    'gemini',
    [
      { type: 'message', role: 'user', content: 'unseen' },
      piece('On '),
      piece('it.'),
      { type: 'tool_use', tool_name: 'read_file', parameters: { file_path: 'a.txt' } },
      { type: 'tool_result', status: 'error', error: { message: 'Denied' } },
    ],
    '> read_file: a.txt',
  ],
  [
    'opencode',
    [
      { type: 'text', part: { text: 'On it.' } },
      { type: 'tool_use', part: { tool: 'read', state: { status: 'error', input: { path: 'a.txt' }, error: 'Denied' } } },
    ],
    '> read: a.txt',
  ],
  [
    'pi',
    [
      { type: 'message_end', message: { role: 'assistant', content: [{ type: 'text', text: 'On it.' }, { type: 'toolCall' }] } },
      { type: 'tool_execution_start', toolName: 'bash', args: { command: 'ls' } },
      { type: 'tool_execution_end', isError: true, result: { content: [{ text: 'Denied' }] } },
    ],
    '> bash: ls',
  ],
])("%s's events are shown as text, also after a later attempt by another agent", ([agent, events, call], { world }) => {
  for (const reader of [agent, agent === 'gemini' ? 'opencode' : 'gemini']) {
    const log = logOf(world, reader, ...events);
    expect([log.news(), log.end(2)]).toEqual([`On it.\n${call}\n  failed: Denied\n`, `${call}\n  failed: Denied`]);
  }
});

test('plain text stays, and events of an unknown or a wrong shape do not show', ({ world }) => {
  const odd = [{ type: 'novel' }, { type: 'assistant', message: { content: [null] } }, said(7)];
  const log = logOf(world, 'claude', '\x1b[31mError: no key\x1b[0m\r', ...odd, '{"built": true}', '{ oops', said('\x1b[2JHi'));
  log.append('Installing');
  expect(log.end()).toBe('Error: no key\n{"built": true}\n{ oops\nHi\nInstalling');
});

test('half an event waits for its end, also across a rotation, and is never shown raw', ({ world }) => {
  const [log, line] = [logOf(world, 'claude', said('One')), jsonLines(said('Twö'))];
  log.append(line.slice(0, 30));
  expect([log.end(), log.news()]).toEqual(['One', '']);
  renameSync(log.path, `${log.path}.1`);
  log.append(line.slice(30));
  expect([log.news(), log.end()]).toEqual(['Twö\n', 'One\nTwö']);
  log.append(line.slice(0, 30));
  expect(log.news(true)).toMatch(/^\[saidso: .*could not be read\]\n$/);
});

test('a message in pieces is followed as one', ({ world }) => {
  const log = logOf(world, 'gemini', piece('First.'), { type: 'tool_result' }, 'A warning', piece('Hel'));
  expect(log.news()).toBe('First.\nA warning\n');
  log.append(jsonLines(piece('lo.'), { type: 'result', status: 'success' }, piece('By'), piece('e')));
  expect(log.news() + log.news(true)).toBe('Hello.\nBye\n');
});

test('lines are found behind events that are longer than a reply, and none is lost or repeated', ({ world }) => {
  const [picture, text] = [result('x'.repeat(5_000_000)), 'y'.repeat(500_000)];
  const steps = Array.from({ length: 3000 }, (_, at) => `Step ${at}`);
  const log = logOf(world, 'claude', ...steps.flatMap((step) => [said(step), result('z'.repeat(300))]), said(text), picture);
  expect(log.news()).toBe([...steps, text, ''].join('\n'));
  expect(log.end(2000)).toBe([...steps.slice(-1999), text].join('\n'));
  log.append(jsonLines(said('漆'.repeat(500_000)), said('Last')));
  expect(log.news()).toMatch(/^漆+…\nLast\n$/);
});

test("a worker's output and last words are text, after its restart and the daemon's, unless a format was chosen", async ({
  world,
}) => {
  writeFileSync(world.path('events'), jsonLines({ type: 'system', subtype: 'init' }, called('npm test')));
  writeFileSync(world.path('ending'), jsonLines({ type: 'result', is_error: true, errors: ['Out of\nturns'] }));
  const script = `#!/bin/sh\ncat ${world.path('events')}; ${awaiting(world, 'go')}; cat ${world.path('ending')}; exit 1\n`;
  writeFileSync(world.path('bin/claude'), script, { mode: 0o755 });
  const coordinator = await world.script('coordinator');
  const output = async (name, ...flags) => (await coordinator.plain('output', name, ...flags)).stdout;
  await coordinator.saidso('start', 'api', '--agent', 'claude', '--task', 'Paint', '--background');
  await expect.poll(() => output('api')).toBe('> Bash: npm test\n');

  await world.killDaemon();
  const followed = output('api', '--follow');
  touch(world, 'go');
  const shown = '> Bash: npm test\nThe turn failed: Out of turns';
  expect([await followed, (await coordinator.event('worker_exited')).tail]).toEqual([`${shown}\n`, shown]);
  await coordinator.saidso('restart', 'api');
  expect(await output('api', '--follow')).toBe(`${shown}\n\n[saidso: restarted]\n${shown}\n`);

  await coordinator.saidso('start', 'raw', '--agent', 'claude', '--background', '--', '--output-format', 'stream-json');
  expect(await output('raw', '--follow')).toContain('{"type":"system"');
});
