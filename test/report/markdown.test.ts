import { expect, test } from 'vitest';
import { reportAsJunit } from '../../src/report/junit.ts';
import { reportAsMarkdown } from '../../src/report/markdown.ts';
import { at, attempt, failed, readJunit, readMarkdown, report, task } from './support.ts';

const USAGE = { inputTokens: 1000, cachedTokens: 9000, outputTokens: 500, costUsd: 0.25 };
const barsIn = (facts) => readMarkdown(reportAsMarkdown(facts)).mermaid.trimEnd().split('\n  ').slice(4);

/** The failures come last. */
function largeRun(count, failures, text = 'Words of a worker. '.repeat(100)) {
  const check = { command: 'npm test', state: 'failed', runs: 3, exit: { code: 1, signal: null }, output: text };
  const tasks = Array.from({ length: count }, (_, n) =>
    n < count - failures ? task(`good-${n}`, { summary: text }) : failed(`bad-${n}`, { reason: text, check }),
  );
  const needs = tasks
    .slice(count - failures)
    .map(({ name }) => ({ type: 'task_failed', run: 'R1', name, text, remedies: ['task_retry'] }));
  return report(tasks, { needs });
}

test("reviews are in the table and the details, and the reviewer's attempts are in the timeline", () => {
  const reviews = [
    { verdict: 'changes', summary: 'Not yet', comments: [{ path: 'price', line: 3, text: 'Use cents' }] },
    { verdict: 'approve', summary: '', comments: [] },
  ];
  const attempts = [attempt(10, 20), attempt(30, 40)];
  const reviewer = { name: 'a.review', attempts, startedAt: at(10), endedAt: at(40), usage: USAGE };
  const facts = report([
    task('a', { verdict: 'approve', attempts: [attempt(0, 10), attempt(20, 30)], reviews, reviewer, usage: USAGE }),
  ]);
  const markdown = reportAsMarkdown(facts);
  expect(readMarkdown(markdown).table).toEqual([
    { Task: 'a', Outcome: 'succeeded', Review: 'approved in round 2', Attempts: '2', Time: '30s', Tokens: '1.5k', Cost: '$0.25' },
  ]);
  expect(markdown).toContain('- Review 1, changes asked: `Not yet`\n  - `price:3`: `Use cents`\n- Review 2, approved\n');
  expect(markdown).toContain('Reviewer `a.review`: 2 attempts in 30s, 1k tokens in, 500 out, 9k cached, $0.25');
  expect(barsIn(facts).map((bar) => bar.split(' :')[0])).toEqual(['✓ a (1)', '✓ a.review (1)', '✓ a (2)', '✓ a.review (2)']);
});

test("a hold is not said to have the worker's reason", () => {
  const reason = 'No review approved it.';
  const needs = [{ type: 'held', run: 'R1', name: 'a', dispatch: 'D0', text: reason, remedies: ['diff', 'approve'] }];
  const markdown = reportAsMarkdown(report([task('a', { outcome: 'held', held: { reason, paths: [] } })], { needs }));
  expect(markdown).toContain(`- \`a\` is held for approval: \`${reason}\`\n  - Next: \`saidso task approve D0\``);
  expect(markdown).not.toMatch(/reason/);
});

test('an attempt that took no time has a bar, and one that still runs reaches the time of the report', () => {
  const running = task('b', { outcome: 'unfinished', state: 'running', attempts: [attempt(1, null, 'ready')] });
  expect(barsIn(report([task('a', { attempts: [attempt(0, 0)] }), running]))).toEqual([
    '✓ a :done, 2030-01-01T00:00:00.000, 2030-01-01T00:00:00.300',
    '▶ b :active, 2030-01-01T00:00:01.000, 2030-01-01T00:01:00.000',
  ]);
});

test('a run that fits leaves nothing out', () => {
  expect(reportAsMarkdown(largeRun(40, 5, 'Brief.'))).not.toContain('Left out');
});

test.for([3, 400, 1000])('1,000 tasks with %i failures fit a pull request, worst first, and the rest is counted', (failures) => {
  const facts = largeRun(1000, failures);
  const markdown = reportAsMarkdown(facts);
  const { table, mermaid } = readMarkdown(markdown);
  expect(markdown.length).toBeLessThanOrEqual(60_000);
  expect(markdown.split('\n').slice(0, 6).join('\n')).toContain(`\`bad-${1000 - failures}\` failed: \`Words of a worker.`);
  expect([table[0].Task, mermaid]).toEqual([`bad-${1000 - failures}`, expect.stringContaining(`✗ bad-${1000 - failures}`)]);
  const leftOut = markdown.slice(markdown.indexOf('### Left out'));
  const sum = (pattern) => [...leftOut.matchAll(pattern)].reduce((total, [, count]) => total + Number(count), 0);
  expect([
    table.length + sum(/rows for (\d+)/g),
    markdown.match(/^#### /gm).length + sum(/details of (\d+)/g),
    markdown.match(/- Next: /g).length + sum(/(\d+) of the \d+ things/g),
  ]).toEqual([1000, 1000, failures]);
  expect(leftOut).toMatch(/`saidso report --full --run R1`.*draws 60 of 1000 attempts.*Texts are cut/s);
  expect(readMarkdown(reportAsMarkdown(facts, { maxCharacters: Number.POSITIVE_INFINITY })).table).toHaveLength(1000);
  expect(readJunit(reportAsJunit(facts)).suite).toMatchObject({ tests: '1000', failures: String(failures) });
});

test('work that edited tests comes before other work that is done', () => {
  const changes = { commit: 'c'.repeat(40), fileCount: 1, added: 1, removed: 1, tests: ['test/a.sh'] };
  const markdown = reportAsMarkdown(report([...largeRun(999, 0).tasks, task('last', { changes })]));
  expect([readMarkdown(markdown).table[0], markdown]).toMatchObject([
    { Task: 'last', 'Test edits': '1 file' },
    expect.stringContaining('- Edited existing tests: `last`.'),
  ]);
});

test.for([8000, 16_000, 60_000])('texts that grow when they are quoted still fit %i characters', (maxCharacters) => {
  for (const text of ['`', '|', '\x01', 'x\n'])
    expect(reportAsMarkdown(largeRun(300, 100, text.repeat(1000)), { maxCharacters }).length).toBeLessThanOrEqual(maxCharacters);
});
