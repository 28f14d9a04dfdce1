import { expect } from 'vitest';
import { openMcp } from '../../support/agents.ts';
import { Repository } from '../../support/repository.ts';
import { awaiting, touch } from '../../support/scenes.ts';
import { test } from '../../support/world.ts';

test('by MCP alone: start in a worktree, outwait a check, fail it, fix it, read the diff and merge', async ({ world }) => {
  const repo = Repository.create(world);
  const boss = await openMcp(await world.script('coordinator'), '--coordinator');
  const { worker } = await boss.call('start', {
    name: 'api',
    task: 'Count to two',
    background: true,
    command: world.standIn('api'),
    cwd: repo.path,
    worktree: true,
    check: `${awaiting(world, 'go')}; grep two shared.txt || { echo only one; exit 1; }`,
    schema: { required: ['count'] },
  });
  const api = await world.player('api');
  const report = { outcome: 'succeeded', summary: 'Counted', data: { count: 2 } };

  const hasty = await openMcp(api, '--max-wait', '50ms');
  expect((await hasty.call('worker_done', { ...report, data: {} })).error.code).toBe('invalid_params');
  expect(await hasty.call('worker_done', report)).toMatchObject({ stillWaiting: true, dispatch: { state: 'ready' } });
  touch(world, 'go');
  const patient = await openMcp(api);
  expect((await patient.call('worker_done', report)).error).toMatchObject({
    code: 'check_failed',
    message: expect.stringMatching(/1 of 3.*only one/s),
  });

  new Repository(world, worker.worktree.path).write({ 'shared.txt': 'two\n' });
  expect((await patient.call('worker_done', report)).dispatch).toMatchObject({ state: 'succeeded', report });
  expect((await boss.call('diff', { name: 'api' })).patch).toContain('-one\n+two\n');
  expect((await boss.call('merge', { name: 'api', cwd: repo.path })).commit).toBe(repo.git('rev-parse', 'HEAD'));
  expect(repo.read('shared.txt')).toBe('two\n');
});
