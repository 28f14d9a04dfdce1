import { expect, test } from 'vitest';
import { reportAsJunit } from '../../src/report/junit.ts';
import { readJunit, report, task } from './support.ts';

test.for([
  ['landed', null, 'passed'],
  ['succeeded', null, 'passed'],
  ['failed', 'check_failed', 'failure'],
  ['not_landed', null, 'failure'],
  ['held', 'held', 'failure'],
  ['cancelled', 'time_limit', 'failure'],
  ['cancelled', 'token_limit', 'failure'],
  ['cancelled', 'cancelled', 'skipped'],
  ['blocked', 'earlier_task', 'skipped'],
  ['unfinished', 'gate', 'skipped'],
  ['landing', null, 'skipped'],
])('a task that is %s, with the cause %s, counts as: %s', ([outcome, cause, verdict]) => {
  const { suite, cases, verdicts } = readJunit(reportAsJunit(report([task('a', { outcome, cause })])));
  expect([verdicts, cases[0].time]).toEqual([[['a', verdict]], '10.000']);
  expect(suite).toMatchObject({ tests: '1', failures: `${+(verdict === 'failure')}`, skipped: `${+(verdict === 'skipped')}` });
});

test('tasks of one name differ in their class', () => {
  const { cases } = readJunit(reportAsJunit(report([task('a'), task('a')])));
  expect(cases.map(({ name, classname }) => `${classname} ${name}`)).toEqual(['night a', 'night (2) a']);
});
