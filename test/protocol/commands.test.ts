import { execFileSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { adviceText, saidso, TEXT } from '../../protocol/commands.ts';
import { SaidsoError } from '../../protocol/errors.ts';

test("a shell reads a command's text as its argv, whatever the words hold", () => {
  const words = ['', 'a b', "it's", '$(touch x)', '`id`', '*', '~', 'a=b', '#', 'é\n;'];
  const printed = execFileSync('sh', ['-c', adviceText({ words: ['printf', '%s\\0', ...words] })], { encoding: 'utf8' });
  expect(printed.split('\0').slice(0, -1)).toEqual(words);
});

test('a command with a blank is in next, and is no action', () => {
  const error = new SaidsoError('conflict', 'No.', ['Either:', saidso('reply', 'q', TEXT), 'or:', saidso('task cancel', 'a b')]);
  expect(error.next).toBe("Either: saidso reply q TEXT or: saidso task cancel 'a b'");
  expect(error.actions).toEqual([{ argv: ['saidso', 'task', 'cancel', 'a b'] }]);
});

test("a home is named before a command's own words, and only to saidso", () => {
  const advice = [saidso('start', 'a', '--', 'make'), { words: ['git', 'fetch'] }];
  expect(new SaidsoError('conflict', 'No.', advice).forHome('/h').toJSON()).toMatchObject({
    next: 'saidso start a --home /h -- make git fetch',
    actions: [{ argv: ['saidso', 'start', 'a', '--home', '/h', '--', 'make'] }, { argv: ['git', 'fetch'] }],
  });
});

test('details and actions outlast the wire and a rewording', () => {
  const { message, data } = new SaidsoError('conflict', 'No.', saidso('status'), { paths: ['a'] }).toRpc();
  expect(
    SaidsoError.from({ message, ...data })
      .reworded('Still no.', { line: 2 })
      .toJSON(),
  ).toEqual({
    code: 'conflict',
    message: 'Still no.',
    next: 'saidso status',
    details: { paths: ['a'], line: 2 },
    actions: [{ argv: ['saidso', 'status'] }],
  });
});
