import { symlinkSync } from 'node:fs';
import { expect } from 'vitest';
import { ownAgent } from '../../../src/rules/hook-agent.ts';
import { test } from '../../support/world.ts';

test.for([
  ['under a new name', () => {}],
  [
    'in a new run, after the old one was pruned',
    async (coordinator) => {
      expect((await coordinator.call('prune', { olderThanMs: 0 })).runs).toHaveLength(1);
    },
  ],
])('a late report does not settle the next task of the same process, %s', async ([, between], { world }) => {
  const [coordinator, worker] = await world.team('api');
  await coordinator.call('abandon', { dispatch: 'api' });
  await coordinator.call('release', { name: 'api' });
  await between(coordinator);
  await coordinator.call('adopt', { name: 'db', pid: worker.pid });
  const { dispatch } = await coordinator.call('dispatch', { name: 'db', task: 'Migrate' });
  await worker.refused('dispatch_mismatch', 'done', 'Added /health');
  await worker.saidso('done', 'Migrated', '--dispatch', dispatch.id);
});

test("a new process that takes over a worker's second task need not name it", async ({ world }) => {
  const [coordinator, api] = await world.team('api');
  await api.saidso('done');
  const { dispatch } = await coordinator.call('dispatch', { name: 'api', task: 'more' });
  const successor = await world.script('successor');
  await coordinator.call('rebind', { name: 'api', pid: successor.pid });
  expect((await successor.saidso('done')).dispatch).toMatchObject({ id: dispatch.id, state: 'succeeded' });
});

test('fewer than four characters are no prefix of any id', async ({ world }) => {
  const [coordinator, worker] = await world.team('1');
  await worker.call('decision_gate', { question: 'Which?' });
  await worker.refused('not_found', 'done', '--dispatch', '0');
  for (const words of [
    ['stop', '0'],
    ['abandon', '01'],
    ['reply', '0', 'this'],
    ['accept', '0'],
    ['status', '--run', '0'],
  ]) {
    await coordinator.refused('not_found', ...words);
  }
  expect((await coordinator.saidso('show', worker.dispatch.slice(0, 4))).dispatch.state).toBe('ready');
});

test.for([
  ['claude', 'its agent'],
  ['task-runner', 'what the editor ran'],
])('a coordinator with no terminal under %s is pinned to %s, and not to the editor', async ([program], { world }) => {
  for (const name of ['code', program]) symlinkSync('/bin/sh', world.path(`bin/${name}`));
  const waitFor = ['-c', '"$@"; true', 'sh'];
  const outer = program === 'claude' ? ['sh', ...waitFor] : [];
  const script = await world.script('script', ['code', ...waitFor, ...outer, program, ...waitFor]);
  expect((await script.saidso('run', 'create')).run.owner.program).toBe(program);
});

test("under macOS's login, which leads the session in a group of its own, an agent is its pane's own", () => {
  const process = (pid, name, ...argv) => ({ pid, group: pid, name, argv });
  const chain = [
    process(4, 'node', 'node', 'saidso', 'hook'),
    process(3, 'claude', 'claude'),
    process(2, 'zsh', '-zsh'),
    process(1, 'login'),
  ];
  expect(ownAgent(chain, chain[3])).toBe(chain[1]);
});

test.for(['wrapper', 'agent'])(
  'a late report does not settle a task given to the same agent by way of its %s',
  async (second, { world }) => {
    const coordinator = await world.script('coordinator');
    const agent = await world.script('agent', ['sh', '-c', '"$@"; true', 'sh']);
    const pids = [agent.pid, await agent.evaluate(() => process.ppid)];
    const [firstPid, secondPid] = second === 'wrapper' ? pids : pids.reverse();
    await coordinator.call('adopt', { name: 'old', pid: firstPid });
    await coordinator.call('dispatch', { name: 'old', task: 'one' });
    await coordinator.call('abandon', { dispatch: 'old' });
    await coordinator.call('release', { name: 'old' });
    await coordinator.call('adopt', { name: 'new', pid: secondPid });
    const { dispatch } = await coordinator.call('dispatch', { name: 'new', task: 'two' });
    await agent.refused('dispatch_mismatch', 'done', 'one is done');
    await agent.saidso('done', 'two is done', '--dispatch', dispatch.id);
  },
);
