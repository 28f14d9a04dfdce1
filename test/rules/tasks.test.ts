import { expect, test } from 'vitest';
import { isSameWorkplace, optionErrorIn } from '../../src/rules/options.ts';
import { objectionToRetry } from '../../src/rules/tasks.ts';

test.for([
  ['failed', 1, 99, {}, undefined],
  ['failed', 0, 2, {}, undefined],
  ['failed', 0, 3, { note: 'n' }, 'failed_often'],
  ['cancelled', 0, 3, { force: true }, undefined],
  ['succeeded', 1, 0, {}, 'succeeded'],
  ['succeeded', 1, 0, { note: 'n' }, undefined],
  ['succeeded', 0, 0, { force: true }, undefined],
  ['running', 0, 0, { force: true }, 'running'],
  ['blocked', 1, 0, { force: true }, 'unlaunched'],
])(
  'a retry of a task that is %s, planned %i, after %i failures, with %j meets the objection %s',
  ([state, isPlanned, failures, wish, objection]) => {
    expect(objectionToRetry({ state, isPlanned }, failures, wish)).toBe(objection);
  },
);

test.for([
  [{ check: 'make', checkAttempts: 1, split: false, background: true }, undefined],
  [{ checkTimeoutMs: 0 }, '--check-timeout goes with --check.'],
  [{ base: 'main', worktree: false }, '--base goes with --worktree.'],
  [{ split: true, host: 'far' }, '--split cannot go with --host.'],
])('the options %j have the flaw %s', ([options, message]) => {
  expect(optionErrorIn(options, (key) => `--${key}`)?.message).toBe(message);
});

test('only its host, folder, worktree and base say where a task works', () => {
  expect(isSameWorkplace({ cwd: '/a', worktree: false, check: 'x' }, { cwd: '/a', agent: 'pi' })).toBe(true);
  expect(isSameWorkplace({ cwd: '/a', worktree: true }, { cwd: '/a', worktree: true, base: 'main' })).toBe(false);
});
