import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect } from 'vitest';
import { FarHost, linkedOverSsh } from '../../support/hosts.ts';
import { isRunning, kill, until } from '../../support/processes.ts';
import { pathsIn, pruneAll, Repository } from '../../support/repository.ts';
import { awaiting, touch } from '../../support/scenes.ts';
import { hasExited, pidFrom, startShell } from '../../support/workers.ts';
import { test } from '../../support/world.ts';

async function farScene(world, ...flags) {
  const repo = Repository.create(world);
  const [coordinator] = await world.team();
  const far = await new FarHost(world, coordinator, 'far').link();
  return { repo, coordinator, far, api: await repo.staff(coordinator, 'api', '--host', 'far', ...flags) };
}

test("over ssh: the set-up, the check and the snapshot are the far host's, and merge brings the work home", async ({ world }) => {
  const repo = Repository.create(world);
  repo.git('clone', '-q', '.', world.path('clone'));
  const { coordinator, far } = await linkedOverSsh(world);
  writeFileSync(world.path('schema.json'), '{"type":"array"}');
  const check = 'echo "home $SAIDSO_HOME key $KEY."; test -e fixed';
  const flags = [
    '--host',
    'far',
    '--background',
    '--cwd',
    repo.path,
    '--worktree',
    '--setup',
    'echo "$KEY." > built',
    '--check',
    check,
    '--schema',
    world.path('schema.json'),
  ];
  const { worker } = await coordinator.saidso('start', 'api', '--task', 't', ...flags, '--', ...world.standIn('api'), {
    env: { ...world.env, KEY: 'secret' },
  });
  const api = await world.player('api');
  expect([dirname(worker.worktree.path), readFileSync(join(api.cwd, 'built'), 'utf8')]).toEqual([
    join(far.home, 'worktrees'),
    '.\n',
  ]);
  writeFileSync(join(api.cwd, 'draft'), 'no\n');
  await api.refused('invalid_params', 'done');
  expect((await api.refused('check_failed', 'done', '--data', '[]')).message).toContain(`home ${far.home} key .`);
  expect((await coordinator.saidso('diff', 'api')).patch).toMatch(/^diff --git a\/draft(?!.*built)/s);
  expect((await coordinator.saidso('output', 'api', '--check')).text).toContain(`home ${far.home}`);
  await far.cut();
  writeFileSync(join(api.cwd, 'fixed'), 'yes\n');
  expect(await api.saidso('done', '--data', '[1]')).toMatchObject({ delivered: false });
  await far.fix();
  expect(await coordinator.event('worker_done')).toMatchObject({
    report: { data: [1] },
    proof: { checkRuns: 2, changes: { fileCount: 2 } },
  });
  const cwd = world.path('clone');
  await coordinator.saidso('merge', 'api', { cwd });
  expect(readFileSync(join(cwd, 'fixed'), 'utf8')).toBe('yes\n');
});

test('a far worktree is removed by close, made again for work that is sent back, and pruned', async ({ world }) => {
  const repo = Repository.create(world);
  const [coordinator] = await world.team();
  await new FarHost(world, coordinator, 'far').link();
  const flags = [
    '--host',
    'far',
    '--cwd',
    repo.path,
    '--worktree',
    '--check',
    'true',
    '--setup',
    `echo run >> ${world.path('setups')}`,
  ];
  const { worktree } = await startShell(coordinator, 'api', 'echo line >> work; saidso done', ...flags);
  await coordinator.event('worker_done');
  expect((await coordinator.saidso('close', 'api')).workers[0].worktree.keptAt).toMatch(/^refs\/saidso\//);
  expect(existsSync(worktree.path)).toBe(false);
  await coordinator.saidso('retry', 'api', '--note', 'Again');
  expect((await coordinator.event('worker_done', 2)).proof).toMatchObject({ checkRuns: 1, changes: { added: 2 } });
  expect(readFileSync(world.path('setups'), 'utf8')).toBe('run\n'.repeat(4));
  await pruneAll(coordinator);
  await expect.poll(() => readdirSync(dirname(worktree.path))).toEqual([]);
});

test('accept takes its snapshot there, and stands without one while the link is down', async ({ world }) => {
  const { repo, coordinator, far, api } = await farScene(world, '--check', 'false');
  const docs = await repo.staff(coordinator, 'docs', '--host', 'far', '--check', 'false');
  api.tree.write({ 'new.txt': '' });
  const refusalOf = async (worker) => {
    await worker.refused('check_failed', 'done');
    return (await until('its refusal', async () => (await coordinator.dispatchOf(worker)).refusals[0])).id;
  };
  expect(pathsIn((await coordinator.saidso('accept', await refusalOf(api))).dispatch)).toEqual(['new.txt']);
  const refusal = await refusalOf(docs);
  await far.cut();
  expect(await coordinator.saidso('accept', refusal)).toMatchObject({
    dispatch: { state: 'succeeded', changes: null },
    warning: expect.stringContaining('No snapshot'),
  });
});

test('what the home has ended stays ended, though the check passes there, and the claim is kept', async ({ world }) => {
  const { coordinator, far, api } = await farScene(world, '--check', 'true', '--allow-empty');
  await far.cut();
  await api.saidso('done', 'my claim');
  await coordinator.saidso('abandon', 'api');
  await far.fix();
  expect(await coordinator.dispatchOf(api)).toMatchObject({
    state: 'abandoned',
    report: null,
    checks: [{ summary: 'my claim' }],
  });
  expect(await coordinator.events('worker_done')).toEqual([]);
});

test('a stop ends a far check, and a far worker that exits is judged by its check', async ({ world }) => {
  const { repo, coordinator, api } = await farScene(
    world,
    '--check',
    `echo $$ > ${world.path('check.pid')}; sleep 300`,
    '--allow-empty',
  );
  await api.exits(4, 'done', '--timeout', '0');
  const pid = await pidFrom(world, 'check.pid');
  expect([(await coordinator.saidso('stop', 'api')).dispatch.state, isRunning(pid)]).toEqual(['stopped', false]);
  const docs = await repo.staff(
    coordinator,
    'docs',
    '--host',
    'far',
    '--check',
    `${awaiting(world, 'go')}; false`,
    '--allow-empty',
  );
  await docs.exits(4, 'done', '--timeout', '0');
  await kill(docs.pid);
  await hasExited(coordinator, 'docs');
  touch(world, 'go');
  await coordinator.sees(docs, 'failed');
  expect(await coordinator.events()).toMatchObject([{ type: 'check_failed', worker: 'docs' }]);
});

test("a far host's refusals and warnings reach the launcher", async ({ world }) => {
  const repo = Repository.create(world);
  const [coordinator] = await world.team();
  const far = await new FarHost(world, coordinator, 'far').link();
  const start = (...flags) => ['start', 'w', '--task', 't', '--host', 'far', ...flags, '--', 'true'];
  await coordinator.refused('invalid_params', ...start('--worktree', '--cwd', world.directory));
  expect((await coordinator.refused('launch_failed', ...start('--setup', 'echo broken; false'))).message).toContain('broken');
  await far.start('first', '--cwd', repo.path);
  expect((await coordinator.saidso(...start('--cwd', repo.path))).warning).toContain('--worktree');
});

test('prune says why a far worktree is kept, tries again, and names its refs', async ({ world }) => {
  const { repo, coordinator, api } = await farScene(world);
  api.tree.write({ work: 'x\n' });
  const { changes } = (await api.saidso('done')).dispatch;
  repo.git('worktree', 'lock', api.cwd);
  expect((await pruneAll(coordinator)).warning).toContain(`far:${api.cwd} is kept: it is locked`);
  repo.git('worktree', 'unlock', api.cwd);
  expect((await coordinator.saidso('prune', '--older-than', '0')).worktrees).toMatchObject([
    { host: 'far', keptRefs: [`refs/heads/${api.worktree.branch}`, changes.ref] },
  ]);
  expect(existsSync(api.cwd)).toBe(false);
});

test('a prune that cannot reach a host says so, and the next one tells of its worktrees', async ({ world }) => {
  const { coordinator, far, api } = await farScene(world);
  api.tree.write({ work: 'x\n' });
  const { changes } = (await api.saidso('done')).dispatch;
  await coordinator.saidso('close', 'api');
  await coordinator.saidso('wait');
  await far.cut();
  const prune = () => coordinator.saidso('prune', '--older-than', '0');
  expect((await prune()).warning).toContain('far has not said what became of its worktrees');
  await far.fix();
  expect((await prune()).worktrees).toMatchObject([
    { host: 'far', keptRefs: [`refs/heads/${api.worktree.branch}`, changes.ref] },
  ]);
  await expect.poll(async () => (await prune()).worktrees).toBeUndefined();
});

test("after a rebind on a far host, the check judges the new process's directory", async ({ world }) => {
  const [coordinator] = await world.team();
  const far = await new FarHost(world, coordinator, 'far').link();
  const api = await far.start('api', '--cwd', world.directory, '--check', 'test -e green');
  touch(world, 'green');
  mkdirSync(world.path('clone'));
  const heir = await world.script('heir', ['env', '-C', world.path('clone'), `SAIDSO_HOME=${far.home}`]);
  await coordinator.saidso('rebind', 'api', '--pid', heir.pid);
  await heir.refused('check_failed', 'done');
  touch(world, 'clone/green');
  await heir.saidso('done');
  await coordinator.event('worker_done');
  expect((await coordinator.dispatchOf(api)).checks).toMatchObject([{ state: 'failed' }, { state: 'passed' }]);
});
