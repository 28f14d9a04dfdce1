import { expect } from 'vitest';
import { decodeText } from '../../src/text/decode.ts';
import { until } from '../support/processes.ts';
import { test } from '../support/world.ts';

const TEXT = 'naïve `ls` $HOME 完成 🎉\r\nlast line';
const utf16 = (text) => Buffer.from(text, 'utf16le');
const bytes = (buffer) => ({ inputBase64: buffer.toString('base64') });

test('text-is-never-garbled: standard input as editors and PowerShell write it', async ({ world }) => {
  const [coordinator, api] = await world.team('api');
  const saved = [Buffer.from(TEXT), Buffer.from(`\ufeff${TEXT}`), utf16(`\ufeff${TEXT}`), utf16(`\ufeff${TEXT}`).swap16()];
  for (const buffer of saved) await api.saidso('escalate', '-', bytes(buffer));
  expect((await api.refused('invalid_params', 'escalate', '-', bytes(Buffer.from('ok\ncafé', 'latin1')))).message).toContain(
    'not valid UTF-8',
  );
  expect((await api.refused('invalid_params', 'escalate', '-', { input: '\r\n' })).message).toContain('empty');
  expect((await coordinator.events()).map(({ text }) => text)).toEqual(saved.map(() => TEXT));
});

test.for([
  ['not valid UTF-8', utf16('完成了\n').swap16()],
  ['not valid UTF-8', Buffer.from('fffe000061000000', 'hex')],
  ['not valid UTF-16', utf16('\ufeffdone').subarray(0, -1)],
  ['not valid UTF-16', utf16('\ufeff\ud83c')],
  ['not valid UTF-8', Buffer.from('🎉').subarray(0, 3)],
])('text-is-never-garbled: it names the cause, %s (%#)', ([cause, buffer]) => {
  expect(() => decodeText(buffer, 'It')).toThrow(cause);
});

test('text-is-never-garbled: a NUL in UTF-8 is kept', () => {
  for (const text of ['a\0bc', 'a\0b\0c\0', 'one\0two\0', 'a.txt\0b.txt\0'])
    expect(decodeText(Buffer.from(text), 'It')).toBe(text);
});

test('text-is-never-garbled: an argument that is not UTF-8 is refused, and a real U+FFFD is kept', async ({ world }) => {
  const [coordinator, api] = await world.team('api');
  const { status, stderr } = await api.run(['sh', '-c', `saidso done "$(printf 'caf\\351')"`]);
  expect([status, stderr]).toEqual([1, expect.stringContaining('Argument 2 is not valid UTF-8')]);
  await api.saidso('done', 'caf\ufffd');
  expect((await coordinator.events('worker_done')).map(({ report }) => report.summary)).toEqual(['caf\ufffd']);
});

test('input-is-understood: case, hyphens, spaces and dashes', async ({ world }) => {
  const [, api] = await world.team('api');
  const id = ` ${api.dispatch.toLowerCase()}\r\n`;
  const gate = await api.saidso('send', '--type', 'Decision-Gate', '--subject', '-h', '--options', 'a, b,', '--dispatch-id', id);
  expect(gate.question).toMatchObject({ text: '-h', options: ['a', 'b'] });
  const reports = [
    [['done', '- fixed it', '--outcome', 'Succeeded'], '- fixed it'],
    [['done', '--force no longer hangs'], '--force no longer hangs'],
    [['done', '-1'], '-1'],
    [['done', '--', '--json'], '--json'],
    [['send', '--type', 'worker-done', '--body=--x'], '--x'],
    [['--from', 'api', 'done', 'options first'], 'options first'],
  ];
  for (const [words, summary] of reports) {
    const { report, amendments } = (await api.saidso(...words)).dispatch;
    expect(amendments.at(-1) ?? report).toMatchObject({ outcome: 'succeeded', summary });
  }
});

test('input-is-understood: a slip is told precisely, with a suggestion', async ({ world }) => {
  const [coordinator, api] = await world.team('api');
  const slips = [
    ['usage', ['dnoe'], 'Did you mean done?'],
    ['usage', ['run', 'lsit'], 'Did you mean run list?'],
    ['usage', ['done', '--outcom', 'failed'], 'Did you mean --outcome?'],
    ['usage', ['done', '--outcom=failed badly'], 'Did you mean --outcome?'],
    ['usage', ['done', '--outcome', 'suceeded'], 'Did you mean succeeded?'],
    ['usage', ['done', '-fixed'], 'put -- before it'],
    ['usage', ['done', 'two', 'words'], 'in quotes'],
    ['usage', ['done', '—outcome=failed'], 'two hyphens'],
    ['usage', ['wait', '--timeout', 'soon'], '30s'],
    ['not_found', ['tell', 'apo', 'hello'], 'Did you mean api?'],
    ['not_found', ['status', '--run', 'run1'], 'Did you mean run-1?'],
  ];
  for (const [code, words, told] of slips) expect((await coordinator.refused(code, ...words)).message).toContain(told);
  expect((await coordinator.dispatchOf(api)).refusals).toEqual([]);
});

test('commands-do-not-hang: a terminal is read only for -, and then the person is told', async ({ world }) => {
  const pane = world.shell();
  const shows = (text) => until(text, () => world.screen(pane).includes(text));
  world.type(pane, 'saidso done; saidso send --type worker_done; saidso ask; echo ended $?');
  await shows('ended 2');
  world.type(pane, 'saidso done -; echo ended $?');
  await shows('Ctrl-D');
  world.tmux('send-keys', '-t', pane, 'C-d');
  await shows('ended 3');
});

test('commands-do-not-hang: closed and full outputs lose no event, and long output is not cut', async ({ world }) => {
  const [coordinator, api] = await world.team('api');
  await api.call('escalation', { text: 'x'.repeat(500_000) });
  const shell = (line) => coordinator.run(['bash', '-o', 'pipefail', '-c', line]);
  expect(await shell('saidso log --json | head -c 1')).toEqual({ status: 0, stdout: '{', stderr: '' });
  expect(await shell('saidso wait --json | head -c 1')).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('still unread'),
  });
  expect(await shell('saidso wait > /dev/full')).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(/^saidso: .*ENOSPC.*\n$/),
  });
  expect((await shell('saidso done - <&- 2>&-')).status).toBe(3);
  expect(JSON.parse((await shell('saidso wait --json --timeout 0 | cat')).stdout).events[0].text).toHaveLength(500_000);
});
