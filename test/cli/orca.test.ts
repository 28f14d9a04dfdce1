import { writeFileSync } from 'node:fs';
import { expect } from 'vitest';
import { isReport } from '../../src/agents/hook/reports.ts';
import { test } from '../support/world.ts';

const DONE = ['orchestration', 'send', '--to', 'term_1', '--thread-id', '7', '--type', 'worker_done'];

test('ask and check, as Orca spells them', async ({ world }) => {
  const [coordinator, api] = await world.team('api');
  const ask = ['orchestration', 'ask', '--to', 'term_1', '--question', 'Which port?', '--options', '80,8080', '--timeout-ms'];
  const { question } = await api.exits(4, ...ask, 50);
  await coordinator.saidso('reply', question.id, '8080');
  await coordinator.saidso('tell', 'api', 'mind the gap');
  expect((await api.saidso(...ask, 60_000)).question).toMatchObject({ id: question.id, answer: '8080' });
  expect((await api.saidso('orchestration', 'check', '--terminal', 'term_2')).messages).toMatchObject([{ text: 'mind the gap' }]);
  expect((await api.saidso('check')).messages).toEqual([]);
});

test('a report takes its files, its body and its dispatch from flags, a file and a payload, and loses none of them', async ({
  world,
}) => {
  const [coordinator, api, docs] = await world.team('api', 'docs');
  writeFileSync(world.path('body.md'), '\ufeffAll tests pass\r\n');
  const payload = { taskId: 't', dispatchId: api.dispatch, filesModified: ['c.ts', 'a.ts'], reportPath: 'p.md', prNumber: 7 };
  const words = [
    ...DONE,
    '--subject',
    'Done',
    '--body-file',
    'body.md',
    '--files-modified',
    'a.ts, b.ts',
    '--report-path',
    'r.md',
  ];
  words.push('--payload', JSON.stringify(payload), '--retry-request', 'one');
  await docs.refused('consumer_fenced', ...words);
  const first = await api.saidso(...words);
  expect(first.dispatch.report).toEqual({
    outcome: 'succeeded',
    summary: 'Done\n\nAll tests pass\r\n\n\n{"prNumber":7}',
    files: ['a.ts', 'b.ts', 'r.md', 'c.ts', 'p.md'],
  });
  expect([await api.saidso(...words), await coordinator.events()]).toMatchObject([first, [{ type: 'worker_done' }]]);
});

test.for([
  ['failed', '--subject', 'Failed: no database'],
  ['failed', '--subject', ' FAILED'],
  ['failed', '--subject', 'Done', '--payload', '{"outcome": "failed"}'],
  ['succeeded', '--subject', 'Failed tests now pass', '--outcome', 'succeeded'],
  ['succeeded', '--subject', 'Nothing failed'],
])('the outcome is %s with %s %s', async ([outcome, ...flags], { world }) => {
  const [, api] = await world.team('api');
  expect((await api.saidso(...DONE, ...flags)).dispatch.state).toBe(outcome);
});

test('a payload that cannot be understood settles nothing', async ({ world }) => {
  const [coordinator, api] = await world.team('api');
  for (const payload of ['{taskId}', '[]', '{"outcome": "failure"}', '{"filesModified": [1]}', '{"dispatchId": "other"}']) {
    await api.refused('usage', ...DONE, '--dispatch-id', api.dispatch, '--payload', payload);
  }
  expect((await coordinator.dispatchOf(api)).report).toBeNull();
});

test("a subagent's report is seen through the leading word", async () => {
  expect(await isReport('Bash', { command: `saidso ${DONE.join(' ')}` })).toBe(true);
});
