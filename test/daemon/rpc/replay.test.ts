import { expect, test } from 'vitest';
import { METHODS } from '../../../protocol/methods.ts';
import { digestOf } from '../../../src/daemon/rpc/replay.ts';

const ALL = {
  name: 'a',
  task: 't',
  command: ['c'],
  agent: 'pi',
  coordinator: true,
  cwd: '/',
  env: { A: 'b' },
  background: true,
  tmuxSession: 's',
  tmuxSocket: '/s',
  split: true,
  closeOnDone: true,
  worktree: true,
  base: 'b',
  setup: 's',
  setupTimeoutMs: 1,
  check: 'c',
  checkTimeoutMs: 1,
  checkAttempts: 1,
  schema: true,
  startTimeoutMs: 1,
  silentAfterMs: 1,
  host: 'h',
  transient: true,
  run: 'r',
  requestId: 'i',
  inject: true,
  after: ['b'],
  gate: 'g',
  retries: 1,
};
const { env: _env, transient: _transient, run: _run, requestId: _id, inject: _inject, ...SPEC } = ALL;
const RETRY = { name: 'a', dispatch: 'a', worker: 'w', note: 'n', force: true, env: { A: 'b' }, run: 'r', requestId: 'i' };

// A request that was in flight during an upgrade is sent again, and must find the receipt that release 0.2 stored.
test.for([
  ['start', ALL, 'emDkCAu1088+'],
  ['dispatch', ALL, 'X/qV/nuWMdaK'],
  ['task_add', ALL, 'j1UaWPPaJa9j'],
  ['plan', { ...ALL, tasks: [SPEC] }, '7u5w8TSAmtSl'],
  ['retry', RETRY, 'wQDVVGvSYH0g'],
  ['task_retry', { ...RETRY, worker: undefined, force: undefined }, '4zMP9F2PW91v'],
])('a %s keeps the digest that is stored for it', ([method, params, digest]) => {
  expect(digestOf(method, METHODS[method].params.parse(params)).slice(0, 12)).toBe(digest);
});
