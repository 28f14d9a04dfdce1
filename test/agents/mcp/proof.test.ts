import { expect } from 'vitest';
import { openMcp } from '../../support/agents.ts';
import { landingScene, writes } from '../../support/landing.ts';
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

test('a merge that outlasts its call is resumed, and its check runs once', async ({ world }) => {
  const s = await landingScene(world);
  await s.plan({ a: writes('a'), b: writes('b') });
  const request = { all: true, cwd: s.repo.path, check: `${s.notes('runs')}; ${awaiting(world, 'go')}` };
  const hasty = await openMcp(s.coordinator, '--coordinator', '--max-wait', '50ms');
  for (const _ of [1, 2]) expect(await hasty.call('merge', request)).toMatchObject({ stillWaiting: true, merged: [] });
  touch(world, 'go');
  await s.results();
  expect(await hasty.call('merge', request)).toMatchObject({
    commit: s.head(),
    merged: [{ name: 'a' }, { name: 'b' }],
    left: [],
  });
  expect(s.lines('runs')).toHaveLength(1);
});
