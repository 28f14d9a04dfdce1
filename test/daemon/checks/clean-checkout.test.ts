import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { FarHost } from '../../support/hosts.ts';
import { planFile, read, script } from '../../support/plans.ts';
import { until } from '../../support/processes.ts';
import { bounced, changed, Repository, sh, worktreeScene } from '../../support/repository.ts';
import { appears, awaiting, touch } from '../../support/scenes.ts';
import { test } from '../../support/world.ts';

const MANY = ['--check-attempts', '20'];
const lines = (world, name) => (existsSync(world.path(name)) ? read(world, name).trimEnd().split('\n') : []);
const checkoutsIn = (home) => readdirSync(join(home, 'checkouts'));

test('checks-see-only-the-change: a check has the candidate, the included files and the set-up, and the error names what it lacks', async ({
  world,
}) => {
  const repo = Repository.create(world, { '.gitignore': '.env\nlib/\nbuilt\n', '.worktreeinclude': '.env\n' });
  repo.write({ '.env': 'users\n' });
  const [coordinator] = await world.team();
  const check =
    'cat .env built; echo "$SAIDSO_BASE $SAIDSO_CHECKOUT"; git diff --name-only "$SAIDSO_BASE" HEAD; git status -s; cat src/lib/util';
  const api = await repo.staff(coordinator, 'api', '--setup', 'echo set up > built', '--check', check);
  await sh(api, 'echo workers > .env; echo workers > built; mkdir -p src/lib; echo util > src/lib/util; touch work');
  const { message, details } = await bounced(api);
  expect(message).toContain(`users\nset up\n${api.worktree.base} ${repo.path}\nwork\ncat:`);
  expect([details.ignored, readFileSync(details.log, 'utf8').startsWith('users\n')]).toEqual([['src/lib'], true]);
  expect([api.env.SAIDSO_BASE, api.env.SAIDSO_CHECKOUT]).toEqual([api.worktree.base, repo.path]);
});

test('checks-see-only-the-change: of what one check did only the cache reaches the next, and nothing reaches the change', async ({
  world,
}) => {
  const look = `pwd >> ${world.path('places')}; git status -s --ignored; git log -1 --format=%s; cat shared.txt hidden gone; ls -l gone | cut -c4`;
  const meddle = [
    'mkdir -p target other; touch target/built other/built litter; echo dirty > shared.txt; rm gone',
    'git update-index --skip-worktree hidden; echo dirty > hidden; git -c user.name=c -c user.email=c@c commit -qam check; git init -q inner; rm .git',
  ];
  const files = { 'shared.txt': 'one\n', hidden: 'two\n', gone: 'three\n', '.gitignore': 'target\nother\n' };
  const { api } = await worktreeScene(
    world,
    files,
    '--cache',
    'target/',
    '--check',
    `${look}; ${meddle.join('; ')}; test -e last`,
  );
  api.tree.write({ first: '' });
  await bounced(api);
  // As an agent would that has read the path in the check's output.
  new Repository(world, lines(world, 'places')[0]).write({ 'shared.txt': 'by the worker\n' });
  await sh(api, 'mv first last');
  const { dispatch } = await api.saidso('done', 'Second');
  expect(dispatch.checks[1].tail).toBe('!! target/\napi: Second\none\ntwo\nthree\n-');
  expect([dispatch.changes.fileCount, new Set(lines(world, 'places')).size]).toEqual([1, 1]);
});

test('checks-see-only-the-change: edits after the report do not count, while it waits its turn or across a crash', async ({
  world,
}) => {
  const { repo, coordinator, api } = await worktreeScene(
    world,
    undefined,
    '--check',
    `touch ${world.path('checking')}; ${awaiting(world, 'go')}`,
  );
  const late = await repo.staff(coordinator, 'late', '--check', 'test ! -e afterwards');
  for (const worker of [api, late]) {
    worker.tree.write({ work: '' });
    await worker.exits(4, 'done', '--timeout', '0');
    worker.tree.write({ afterwards: '' });
    await appears(world, 'checking');
  }
  await world.killDaemon();
  touch(world, 'go');
  expect([await changed(api), await changed(late)]).toEqual([['work'], ['work']]);
  await until('the old checkout to go', () => checkoutsIn(world.home).length === 1);
});

test('a submodule is filled anew for each check', async ({ world }) => {
  const repo = Repository.create(world);
  repo.git('submodule', 'add', '-q', Repository.create(world, undefined, 'library').path, 'library');
  repo.commit({});
  const [coordinator] = await world.team();
  const setup = 'git -c protocol.file.allow=always submodule update --init -q';
  const api = await repo.staff(
    coordinator,
    'api',
    '--setup',
    setup,
    '--check',
    'cat library/*; echo dirty | tee library/shared.txt > library/litter; test -e last',
  );
  api.tree.write({ first: '' });
  await bounced(api);
  api.tree.write({ last: '' });
  expect((await api.saidso('done')).dispatch.checks[1].tail).toBe('one');
});

test.for(['here', 'far'])(
  "%s, a repository's checks take turns until check-jobs rises, each with its own ports, and the checkouts then go",
  async (where, { world }) => {
    const repo = Repository.create(world);
    const [coordinator] = await world.team();
    const far = where === 'far' ? await new FarHost(world, coordinator, 'far').link() : undefined;
    const work = script(`echo $SAIDSO_PORT >> ${world.path('ports')}; touch work; saidso done`);
    const check = `echo $SAIDSO_PORT >> ${world.path('checks')}; ${awaiting(world, 'go')}`;
    const defaults = { worktree: true, cwd: repo.path, host: far?.name, check };
    await coordinator.saidso('plan', planFile(world, { 'check-jobs': 2, defaults, tasks: { a: work, b: work, c: work } }));
    await expect
      .poll(async () => (await coordinator.call('task_list')).tasks.filter(({ cause }) => cause === 'check_running').length)
      .toBe(3);
    await until('two checks', () => lines(world, 'checks').length >= 2);
    expect(checkoutsIn(far?.home ?? world.home)).toHaveLength(2);
    expect(await coordinator.saidso('run', 'set', '--check-jobs', '3')).toMatchObject({ checkJobs: 3, jobs: 4 });
    await until('the third check', () => lines(world, 'checks').length === 3);
    const ports = [...lines(world, 'ports'), ...lines(world, 'checks')].map((port) => Math.floor(port / 10));
    expect(new Set(ports).size).toBe(6);
    touch(world, 'go');
    await coordinator.saidso('results', '--wait');
    await until('the checkouts to go', () => checkoutsIn(far?.home ?? world.home).length === 0);
  },
);

const LOCKED = { 'package.json': '{}\n', 'package-lock.json': '{}\n', '.gitignore': 'node_modules\ndist\n' };

function fakeNpm(world, more = '') {
  writeFileSync(
    world.path('bin/npm'),
    `#!/bin/sh\necho "$*" >> ${world.path('installs')}; mkdir -p node_modules; cp package.json node_modules/dep; ${more}\n`,
    { mode: 0o755 },
  );
}

test('a lock file is installed for the worker and the check, and again only when a manifest differs', async ({ world }) => {
  fakeNpm(world);
  const repo = Repository.create(world, LOCKED);
  const [coordinator] = await world.team();
  const flags = [
    '--background',
    '--task',
    't',
    '--cwd',
    repo.path,
    '--worktree',
    '--check',
    'cat node_modules/dep; false',
    ...MANY,
  ];
  expect((await coordinator.saidso('start', 'api', ...flags, '--', ...world.standIn('api'))).warning).toMatch(
    /package-lock.json.*npm ci.*--no-setup/,
  );
  const api = await world.player('api');
  const installsAfter = async (line, seen) => {
    await sh(api, line);
    expect((await bounced(api)).message).toContain(seen);
    return lines(world, 'installs').length;
  };
  expect([
    await installsAfter('touch a', '{}'),
    await installsAfter('touch b', '{}'),
    await installsAfter('echo \'{"v":2}\' > package.json', '"v":2'),
  ]).toEqual([2, 2, 3]);
  expect(new Set(lines(world, 'installs'))).toEqual(new Set(['ci']));
});

test('an install that also builds is run for each check', async ({ world }) => {
  fakeNpm(world, 'mkdir -p dist; cat source > dist/built');
  const { api } = await worktreeScene(world, { ...LOCKED, source: '' }, '--check', 'grep second dist/built');
  api.tree.write({ source: 'first\n' });
  await bounced(api);
  api.tree.write({ source: 'second\n' });
  await api.saidso('done');
});

test('nothing is installed without a check, with no set-up asked for, or where .worktreeinclude brings the dependencies', async ({
  world,
}) => {
  fakeNpm(world);
  const [repo, bringing] = [
    Repository.create(world, LOCKED),
    Repository.create(world, { ...LOCKED, '.worktreeinclude': 'node_modules/\n' }, 'other'),
  ];
  bringing.write({ 'node_modules/dep': '' });
  const [coordinator] = await world.team();
  const work = (more) => script('touch work; saidso done', more);
  const tasks = {
    unchecked: work({ check: null }),
    off: work({ setup: null }),
    alsoOff: work({ 'no-setup': true }),
    brought: work({ cwd: bringing.path, check: 'test -e node_modules/dep' }),
  };
  const plan = (all) =>
    coordinator.saidso('plan', planFile(world, { defaults: { worktree: true, cwd: repo.path, check: 'true' }, tasks: all }));
  expect((await plan(tasks)).warning).toBeUndefined();
  const api = await repo.staff(coordinator, 'api', '--check', 'true', '--no-setup', '--allow-empty');
  await api.saidso('done');
  await coordinator.saidso('results', '--wait');
  expect(lines(world, 'installs')).toEqual([]);
  expect((await plan({ plain: work() })).warning).toContain('npm ci');
});

test('a set-up that fails in the clean checkout fails the report, and says that the check never ran', async ({ world }) => {
  const { api } = await worktreeScene(
    world,
    undefined,
    '--setup',
    'test ! -e breaks || { echo cannot install; false; }',
    '--check',
    'true',
  );
  api.tree.write({ breaks: '' });
  expect((await bounced(api)).message).toMatch(/cannot install\n.*set-up failed in the clean checkout/);
});

test("search paths into the user's checkout lead into the worker's and the check's own, once the set-up has made the place", async ({
  world,
}) => {
  const repo = Repository.create(world, { 'src/value.py': "print('users')\n", '.gitignore': 'tools\n__pycache__\n' });
  world.env.PYTHONPATH = join(repo.path, 'src');
  world.env.PATH = `${repo.path}/tools:${world.env.PATH}`;
  const [coordinator] = await world.team();
  const setup = 'mkdir tools; ln -s /bin/true tools/linter';
  const api = await repo.staff(
    coordinator,
    'api',
    '--setup',
    setup,
    '--check',
    `linter && ${world.need('python3')} -c 'import value'`,
  );
  await sh(api, `linter; echo "print('candidates')" > src/value.py`);
  expect(api.env.PYTHONPATH).toBe(join(api.cwd, 'src'));
  expect((await api.saidso('done')).dispatch.checks[0].tail).toBe('candidates');
});

test('output --check prints all of the newest check, however long, with or without a worktree', async ({ world }) => {
  const [coordinator] = await world.team();
  const api = await world.start(coordinator, 'api', '--check', 'if [ -e again ]; then echo second; else seq 300000; false; fi');
  expect((await coordinator.saidso('output', 'api', '--check')).warning).toContain('No check');
  await bounced(api);
  const { stdout } = await coordinator.run(['sh', '-c', "saidso output api --check | sed -n '1p;$p;$='"]);
  expect(stdout).toBe('1\n300000\n300000\n');
  touch(world, 'again');
  await api.saidso('done');
  expect((await coordinator.call('output', { name: 'api', check: true })).text).toBe('second');
});

test.for([
  ['adds files', 'mkdir -p node_modules/.vite other/node_modules; touch node_modules/.vite/x other/node_modules/x', 2],
  ['edits a file', 'echo hacked > node_modules/dep', 3],
  ['deletes a file', 'rm node_modules/dep', 3],
  ['deletes the folder', 'rm -r node_modules', 3],
])('after a check that %s, the next has the install as it was made, and its cache', async ([, line, installs], { world }) => {
  fakeNpm(world);
  const look = 'find . -path "*node_modules*" -type f | sort; cat node_modules/dep';
  const check = `${look}; ${line}; mkdir -p node_modules/.cache/a; touch node_modules/.cache/a/x node_modules/.cache/y; test -e last`;
  const { api } = await worktreeScene(world, LOCKED, '--check', check, '--cache', 'node_modules/.cache/a');
  api.tree.write({ first: '' });
  await bounced(api);
  api.tree.write({ last: '' });
  const { tail } = (await api.saidso('done')).dispatch.checks[1];
  expect([tail, lines(world, 'installs').length]).toEqual(['./node_modules/.cache/a/x\n./node_modules/dep\n{}', installs]);
});

test("an install with a script of the project's own runs for each check", async ({ world }) => {
  fakeNpm(world, 'cp schema node_modules/client');
  const files = { ...LOCKED, 'package.json': '{"scripts": {"postinstall": "generate"}}', schema: 'good\n' };
  const { api } = await worktreeScene(world, files, '--check', 'cat node_modules/client; false');
  api.tree.write({ first: '' });
  await bounced(api);
  api.tree.write({ schema: 'broken\n' });
  expect((await bounced(api)).message).toContain('broken');
});
