import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { FarHost } from '../../support/hosts.ts';
import { read } from '../../support/plans.ts';
import { pruneAll, Repository, sh, worktreeScene } from '../../support/repository.ts';
import { test } from '../../support/world.ts';

const IGNORES = { '.gitignore': 'notes/\nout/\ndeps/\n.env\n', '.worktreeinclude': '.env\n' };
const LARGE = 'head -c 17000000 /dev/zero > out/large';

test.for(['here', 'far'])(
  "%s, the worker's ignored files are in the home until prune, and show names those that were too large",
  async (where, { world }) => {
    const repo = Repository.create(world, IGNORES);
    repo.write({ '.env': 'KEY=secret\n' });
    const [coordinator] = await world.team();
    const host = where === 'far' ? ['--host', (await new FarHost(world, coordinator, 'far').link()).name] : [];
    const api = await repo.staff(coordinator, 'api', '--setup', 'mkdir deps; touch deps/installed', ...host);
    await sh(api, `mkdir notes out; echo study > notes/é.md; echo small > out/small; ${LARGE}; echo patch > deps/patched`);
    await api.saidso('done');
    await coordinator.saidso('close', 'api');
    const { ignoredAt, ignoredLost } = (await coordinator.saidso('show', 'api')).worktree;
    const files = readdirSync(ignoredAt, { recursive: true }).filter((path) => path.includes('/'));
    expect([files.sort(), ignoredLost, existsSync(join(ignoredAt, '.env')), existsSync(api.cwd)]).toEqual([
      ['deps/patched', 'notes/é.md', 'out/small'],
      ['out/large'],
      false,
      false,
    ]);
    expect(readFileSync(join(ignoredAt, 'notes/é.md'), 'utf8')).toBe('study\n');
    expect((await coordinator.plain('show', 'api')).stdout).toMatch(
      new RegExp(`${ignoredAt}.*too large to save: out/large`, 's'),
    );
    await pruneAll(coordinator);
    expect(existsSync(ignoredAt)).toBe(false);
  },
);

test.for([
  ['a large file that its report named', `mkdir out; ${LARGE}`, /larger than.*out\/large/],
  [
    'an ignored repository with a commit of its own',
    'git init -q deps/lib; git -C deps/lib commit -q --allow-empty -m mine',
    /another repository.*deps\/lib/,
  ],
  [
    'an ignored clone with an edit',
    'git clone -q "$SAIDSO_CHECKOUT" deps/lib; echo x >> deps/lib/.gitignore',
    /another repository.*deps\/lib/,
  ],
])('a worktree with %s is kept, also by prune', async ([, line, why], { world }) => {
  const { coordinator, api } = await worktreeScene(world, IGNORES);
  await sh(api, line);
  await api.saidso('done', '--file', 'out/large');
  expect((await pruneAll(coordinator)).warning).toMatch(why);
  expect(existsSync(api.cwd)).toBe(true);
});

test('a filled submodule and a clone that nobody touched do not keep a worktree', async ({ world }) => {
  const repo = Repository.create(world, IGNORES);
  repo.git('submodule', 'add', '-q', Repository.create(world, undefined, 'library').path, 'library');
  repo.commit({});
  const [coordinator] = await world.team();
  const api = await repo.staff(coordinator, 'api');
  api.tree.git('submodule', 'update', '--init', '-q');
  await sh(api, 'git clone -q "$SAIDSO_CHECKOUT" deps/lib');
  expect((await coordinator.saidso('close', 'api', '--force')).warning).toBeUndefined();
  expect(existsSync(api.cwd)).toBe(false);
});

test('on closing, the branch holds the work, wherever the worker had gone', async ({ world }) => {
  const { repo, coordinator, api } = await worktreeScene(world);
  api.tree.commit({ first: 'on its branch' });
  await sh(api, 'git switch -qc elsewhere; echo x > second; git add .; git commit -qm second; echo x > third');
  await coordinator.saidso('close', 'api', '--force');
  expect(repo.git('ls-tree', '--name-only', api.worktree.branch)).toBe('first\nsecond\nshared.txt\nthird');
});

test("a teardown runs once in the worktree, with the worker's variables, and can neither lose work nor keep the worktree", async ({
  world,
}) => {
  const teardown = `echo "$PWD $SAIDSO_PORT $KEY" >> ${world.path('torn')}; rm work; echo no docker; false`;
  const { repo, coordinator, api } = await worktreeScene(
    world,
    undefined,
    '--teardown',
    teardown,
    '--env',
    'KEY=k',
    '--check',
    'true',
  );
  api.tree.write({ work: 'precious' });
  expect((await coordinator.saidso('close', 'api', '--force')).warning).toMatch(/teardown failed with status 1. no docker/);
  await pruneAll(coordinator);
  expect([read(world, 'torn'), existsSync(api.cwd), repo.holds('work', 'precious')]).toEqual([
    `${api.cwd} ${api.env.SAIDSO_PORT} k\n`,
    false,
    true,
  ]);
});

test('the teardown of a failed task runs at prune', async ({ world }) => {
  const repo = Repository.create(world);
  const [coordinator] = await world.team();
  await coordinator.saidso(
    'task',
    'add',
    'a',
    't',
    '--background',
    '--worktree',
    '--cwd',
    repo.path,
    '--teardown',
    `touch ${world.path('torn')}`,
    '--',
    'false',
  );
  await coordinator.exits(1, 'results', '--wait');
  await coordinator.saidso('close', '--all', '--force');
  expect(existsSync(world.path('torn'))).toBe(false);
  await pruneAll(coordinator);
  expect(existsSync(world.path('torn'))).toBe(true);
});

test('prune keeps a worktree that was never closed, if its report named an ignored file', async ({ world }) => {
  const repo = Repository.create(world, IGNORES);
  const [coordinator] = await world.team();
  const line = 'mkdir out; echo precious > out/final.pdf; saidso done --file out/final.pdf';
  const flags = ['--background', '--task', 't', '--cwd', repo.path, '--worktree'];
  const { worker } = await coordinator.saidso('start', 'api', ...flags, '--', 'sh', '-c', line);
  await expect.poll(async () => (await coordinator.call('status')).workers[0].presence).toBe('exited');
  await coordinator.plain('wait', '--timeout', '0');
  expect((await coordinator.saidso('prune', '--older-than', '0')).warning).toMatch(/named ignored files.*out\/final.pdf/);
  expect(readFileSync(join(worker.worktree.path, 'out/final.pdf'), 'utf8')).toBe('precious\n');
});

test('an edit to an included file is saved, also if the worker has staged it', async ({ world }) => {
  const repo = Repository.create(world, IGNORES);
  repo.write({ '.env': 'KEY=1\n' });
  const [coordinator] = await world.team();
  const api = await repo.staff(coordinator, 'api');
  await sh(api, 'echo NEW=2 >> .env; git add -f .env');
  await api.saidso('done');
  await coordinator.saidso('close', 'api');
  const { ignoredAt } = (await coordinator.saidso('show', 'api')).worktree;
  expect(readFileSync(join(ignoredAt, '.env'), 'utf8')).toBe('KEY=1\nNEW=2\n');
});
