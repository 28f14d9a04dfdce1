import { existsSync, rmSync } from 'node:fs';
import { expect } from 'vitest';
import { appends, CALLS, CHECK, DROPS, does, LIBRARY, landingScene, writes } from '../../support/landing.ts';
import { becomes, script, states, taskNamed } from '../../support/plans.ts';
import { pruneAll, sh } from '../../support/repository.ts';
import { appears, awaiting, touch } from '../../support/scenes.ts';
import { test } from '../../support/world.ts';

const NIGHT = { land: 'night', defaults: { check: CHECK } };

const landingOf = async (s, name) => (await taskNamed(s.coordinator, name)).landing;
const reaches = (s, name, landing) => expect.poll(() => landingOf(s, name)).toMatchObject(landing);
const launches = (s, name) => s.lines('launches').filter((each) => each === name).length;

test('each task lands, the next begins at the tip, the wait ends with the commands to push, and prune leaves only the branch', async ({
  world,
}) => {
  const s = await landingScene(world);
  const tasks = {
    a: writes('a'),
    b: does('git log -1 --format=%s > b', { after: 'a' }),
    none: does('true', { 'allow-empty': true }),
  };
  const { stdout, stderr, status } = await s.plain(
    'plan',
    s.file(tasks, { defaults: NIGHT.defaults }),
    '--land',
    'night',
    '--wait',
  );
  expect([status, stdout]).toEqual([
    0,
    expect.stringMatching(
      /3 tasks landed on night\n(.*inside a batch.*\n)?next: .*git push -u origin night && gh pr create --head night --fill\n$/,
    ),
  ]);
  expect(stderr).toContain(`b landed on night as ${s.head('night').slice(0, 12)}`);
  expect([s.repo.git('show', 'night:b'), s.subjects('night').length, s.subjects('main')]).toEqual(['Write a', 2, []]);
  const events = (await s.coordinator.events()).filter(({ type }) => type === 'landed' || type === 'run_settled');
  expect(events.map(({ type }) => type)).toEqual(['landed', 'landed', 'landed', 'run_settled']);
  expect(events.find(({ task }) => task === 'b')).toMatchObject({
    branch: 'night',
    commit: s.head('night'),
    checked: s.head('night'),
  });
  expect([(await s.ok('results')).toMerge, await landingOf(s, 'none')]).toEqual([
    [],
    { state: 'landed', branch: 'night', commit: null, reason: null },
  ]);
  await pruneAll(s.coordinator);
  expect(s.repo.git('for-each-ref', '--format=%(refname)')).toBe('refs/heads/main\nrefs/heads/night');
});

test('tasks that edit one place are sent back one after another, also when some begin late, and use no retry', async ({
  world,
}) => {
  const s = await landingScene(world);
  const names = ['a', 'b', 'c', 'd', 'e', 'f'];
  const tasks = names.map((name) => [name, does(`${s.notes('launches', name)}; ${awaiting(world, 'go')}; ${appends(name)}`)]);
  await s.give(Object.fromEntries(tasks), { land: 'night', jobs: 3 });
  await expect.poll(() => s.lines('launches').length).toBe(3);
  touch(world, 'go');
  await s.results();
  expect(s.repo.git('show', 'night:list.txt').split('\n').sort()).toEqual([...names, 'start']);
  expect([s.lines('launches').length <= 11, s.subjects('night').length]).toEqual([true, 6]);
  await pruneAll(s.coordinator);
  expect(s.repo.git('for-each-ref', '--format=%(refname)')).toBe('refs/heads/main\nrefs/heads/night');
});

test('a task that is sent back is shown so, with why, and other work lands meanwhile', async ({ world }) => {
  const s = await landingScene(world);
  const calls = `if [ -e spare.sh ]; then ${s.notes('began')}; ${awaiting(world, 'dropped')}; else ${awaiting(world, 'fix')}; fi; ${CALLS}`;
  await s.give(
    {
      drops: does(`${awaiting(world, 'began')}; ${DROPS}`),
      calls: does(calls),
      other: does(`${awaiting(world, 'more')}; echo > other`),
    },
    NIGHT,
  );
  await reaches(s, 'drops', { state: 'landed' });
  touch(world, 'dropped');
  await reaches(s, 'calls', { state: 'failed', sentBack: true, reason: expect.stringContaining('FAIL test/calls.sh') });
  await becomes(s.coordinator, 'calls', 'running');
  for (const words of [['status'], ['results'], ['task', 'list']])
    expect((await s.plain(...words)).stdout).toMatch(/sent back.*On top of night it fails/s);
  touch(world, 'more');
  await reaches(s, 'other', { state: 'landed' });
  touch(world, 'fix');
  await s.results();
});

test('after three send-backs a task has failed, its work is kept, and a merge can still take it', async ({ world }) => {
  const s = await landingScene(world);
  const tasks = {
    bad: does(`${s.notes('launches', 'bad')}; echo work > bad`, { retries: 2 }),
    next: writes('next', { after: 'bad' }),
  };
  const { bad, next } = await s.plan(tasks, { land: 'main', 'land-check': 'test ! -e bad || test -e next' }, 1);
  expect([bad, next.state, launches(s, 'bad')]).toMatchObject([
    { state: 'failed', cause: 'landing_failed', landing: { state: 'failed' } },
    'blocked',
    4,
  ]);
  expect([await s.coordinator.events('task_failed'), s.repo.holds('bad', 'work'), s.subjects()]).toMatchObject([
    [{ task: 'bad' }],
    true,
    [],
  ]);
  await s.ok('merge', 'bad', '--no-check');
  expect((await s.results()).next.landing.state).toBe('landed');
});

test('on a branch that fails by itself nobody is blamed, and a task that fixes it lets the rest land', async ({ world }) => {
  const s = await landingScene(world);
  const waits = (name) => does(`${s.notes('launches', name)}; ${awaiting(world, 'go')}; echo > ${name}`);
  const tasks = { a: waits('a'), b: waits('b'), next: writes('next', { after: 'a' }) };
  await s.give(tasks, { ...NIGHT, land: 'main' });
  await expect.poll(() => s.lines('launches').length).toBe(2);
  s.repo.commit({ 'test/broken.sh': 'false\n' });
  touch(world, 'go');
  const blocked = {
    state: 'queued',
    blocked: true,
    reason: expect.stringMatching(/^The branch main fails.*FAIL test\/broken.sh/s),
  };
  expect(await s.results(1)).toMatchObject({
    a: { landing: blocked },
    b: { landing: blocked },
    next: { state: 'blocked', reason: 'It is after a, which cannot land.' },
  });
  expect([(await s.coordinator.events('landing_blocked')).length, (await s.plain('status')).stdout]).toEqual([
    1,
    expect.stringContaining('! a cannot land'),
  ]);
  await s.give({ ...tasks, fix: does('echo true > test/broken.sh', { 'allow-test-edits': true }) }, { ...NIGHT, land: 'main' });
  await s.results();
  expect(s.lines('launches')).toHaveLength(2);
});

test('a check that needs its own task sends that task back, and does not block the branch', async ({ world }) => {
  const s = await landingScene(world);
  const calls = `if [ -e spare.sh ]; then ${s.notes('began')}; ${awaiting(world, 'go')}; fi; ${CALLS}`;
  await s.give(
    { drops: does(`${awaiting(world, 'began')}; ${DROPS}`), calls: does(calls, { check: 'sh test/calls.sh' }) },
    { land: 'night' },
  );
  await reaches(s, 'drops', { state: 'landed' });
  touch(world, 'go');
  await s.results();
  expect(await s.coordinator.events('landing_blocked')).toEqual([]);
});

test.for([
  ['edits', (repo) => repo.write({ a: 'mine\n' }), (repo) => repo.git('clean', '-fq'), /edits.*in the way: a\./],
  [
    'rebase',
    (repo) => repo.git('-c', 'sequence.editor=sed -i s/^pick/edit/', 'rebase', '-qi', '--root'),
    (repo) => repo.git('rebase', '--abort'),
    /rebase/,
  ],
  ['lock', (repo) => repo.write({ '.git/index.lock': '' }), (repo) => rmSync(`${repo.path}/.git/index.lock`), /index.lock/],
])("with the user's %s in the way, land says so once and tries again by itself", async ([, obstruct, clear, why], { world }) => {
  const s = await landingScene(world);
  await s.give({ a: does(`${s.notes('launches', 'a')}; ${awaiting(world, 'go')}; echo work > a`) }, { land: 'main' });
  await appears(world, 'launches');
  obstruct(s.repo);
  touch(world, 'go');
  expect([(await s.coordinator.event('landing_blocked')).reason, s.subjects('main')]).toEqual([expect.stringMatching(why), []]);
  clear(s.repo);
  await s.coordinator.event('landed');
  expect([s.repo.read('a'), s.repo.git('status', '--porcelain'), launches(s, 'a')]).toEqual(['work\n', '', 1]);
  expect(await s.coordinator.events('landing_blocked')).toHaveLength(1);
});

test('a branch that another worktree has moves together with the files there', async ({ world }) => {
  const s = await landingScene(world);
  s.repo.git('worktree', 'add', '-q', '-b', 'night', world.path('look'));
  await s.plan({ a: writes('a') }, NIGHT);
  expect([existsSync(world.path('look/a')), s.repo.git('-C', world.path('look'), 'status', '--porcelain')]).toEqual([true, '']);
});

test('held work lands once it is approved', async ({ world }) => {
  const s = await landingScene(world);
  const { a } = await s.plan({ a: script('git mv test/first.sh test/other.sh; saidso done --because renamed') }, NIGHT, 1);
  expect([a.landing, s.subjects('night')]).toEqual([null, []]);
  await s.ok('task', 'approve', 'a');
  expect((await s.results()).a.landing.state).toBe('landed');
});

test('land-check replaces the checks, and runs at the top with the variables of whoever gave it', async ({ world }) => {
  const s = await landingScene(world, { ...LIBRARY, 'web/index': '' });
  const line = `${s.notes('runs', '$GIVER')}; test -e web/a`;
  await s.coordinator.saidso('run', 'set', '--land-check', line, { env: { ...world.env, GIVER: 'ann' } });
  await s.plan({ a: writes('a', { cwd: `${s.repo.path}/web`, check: s.notes('runs', 'own') }) }, { land: 'night' });
  expect([s.lines('runs'), s.trailers('Saidso-Check', 'night')]).toEqual([['own', 'ann'], [line]]);
});

test('land can be given late, takes work that was started by hand too, and can be taken back', async ({ world }) => {
  const s = await landingScene(world);
  await s.plan({ b: does('cp a b', { after: 'a', task: 'Copy' }), a: writes('a') });
  expect(await s.ok('run', 'set', '--land', 'night')).toMatchObject({ land: 'night' });
  await s.results();
  const api = await s.repo.staff(s.coordinator, 'api');
  await sh(api, 'cp b c; saidso done');
  expect([(await s.results()).api.landing.state, s.subjects('night')]).toEqual(['landed', ['Write a', 'Copy', 'task of api']]);
  await s.ok('run', 'set', '--no-land');
  expect((await s.plan({ d: writes('d') })).d.landing).toBeNull();
});

test('a task that has landed and is sent back lands again, as a further commit with only what is new', async ({ world }) => {
  const s = await landingScene(world);
  await s.plan({ a: does('if [ -e a ]; then echo > more; else echo > a; fi'), b: writes('b', { after: 'a' }) }, NIGHT);
  await s.ok('retry', 'a', '--note', 'More');
  await s.results();
  expect([s.subjects('night').length, s.repo.git('show', '--name-only', '--format=', 'night')]).toEqual([3, 'more']);
});

test('a name that cannot be used is refused before any task is added, and a dry run makes no branch', async ({ world }) => {
  const s = await landingScene(world);
  s.repo.git('update-ref', 'refs/remotes/origin/main', 'HEAD');
  const file = s.file({ a: writes('a') });
  for (const name of ['', 'two words', 'a..b', 'HEAD', 'refs/heads/x', 'x.lock', 'origin/main', 'main/below'])
    await s.refused('invalid_params', 'plan', file, '--land', name);
  await s.ok('plan', file, '--land', 'night', '--dry-run');
  expect([await states(s.coordinator), s.repo.inventory()]).toEqual([{}, ['main']]);
});

test('prune keeps work that was sent back and never landed, also if an earlier attempt did land', async ({ world }) => {
  const s = await landingScene(world);
  const attempts = `if grep -q '^<<<<<<<' list.txt; then exit 1; elif [ -e a ]; then ${awaiting(world, 'go')}; echo unlanded >> list.txt; fi; echo > a`;
  await s.plan({ a: does(attempts) }, { land: 'main' });
  await s.ok('retry', 'a', '--note', 'More');
  await becomes(s.coordinator, 'a', 'running');
  s.repo.commit({ 'list.txt': 'mine\n' });
  touch(world, 'go');
  await s.results(1);
  await pruneAll(s.coordinator);
  expect(s.repo.holds('list.txt', 'unlanded')).toBe(true);
});

test("tasks that share a file with the user's edits wait for those, and are then sent back once each", async ({ world }) => {
  const s = await landingScene(world);
  const tasks = ['a', 'b'].map((name) => [
    name,
    does(`${s.notes('launches', name)}; ${awaiting(world, `go-${name}`)}; ${appends(name)}`),
  ]);
  await s.give(Object.fromEntries(tasks), { land: 'main' });
  await expect.poll(() => s.lines('launches').length).toBe(2);
  s.repo.commit({ 'list.txt': 'start\nmine\n' });
  s.repo.write({ 'list.txt': 'unsaved\n' });
  touch(world, 'go-a');
  await s.coordinator.event('landing_blocked');
  touch(world, 'go-b');
  expect((await s.results(1)).b.landing).toMatchObject({ blocked: true, reason: expect.stringContaining('after the work of a') });
  s.repo.git('checkout', '.');
  await s.results();
  expect([s.lines('launches').length, (await s.coordinator.events('landing_blocked')).length]).toEqual([4, 1]);
});

test('work that is being checked when land-check changes must pass the new line', async ({ world }) => {
  const s = await landingScene(world);
  await s.give({ a: writes('a') }, { land: 'night', 'land-check': `${s.notes('began')}; ${awaiting(world, 'never')}` });
  await appears(world, 'began');
  await s.ok('run', 'set', '--land-check', 'test -e a');
  await s.results();
  expect(s.trailers('Saidso-Check', 'night')).toEqual(['test -e a']);
});

test('a chain that has landed merges whole into another branch, and lands whole after the branch was rebased', async ({
  world,
}) => {
  const s = await landingScene(world);
  const chain = {
    a: does(`echo > flag; ${appends('a')}`),
    b: does(`rm flag; ${appends('b')}`, { after: 'a' }),
    c: does(`${s.notes('launches', 'c')}; ${awaiting(world, 'go')}; echo > flag; ${appends('c')}`, { after: 'b' }),
  };
  await s.give(chain, { land: 'night' });
  await appears(world, 'launches');
  s.repo.commit({ mine: '' });
  s.repo.git('rebase', '-q', 'main', 'night');
  s.repo.git('switch', '-q', 'main');
  touch(world, 'go');
  await s.results();
  await s.ok('merge', 'c');
  for (const branch of ['night', 'main'])
    expect([s.repo.git('show', `${branch}:list.txt`), s.repo.git('ls-tree', '--name-only', branch, 'flag')]).toEqual([
      'start\na\nb\nc',
      'flag',
    ]);
  expect(launches(s, 'c')).toBe(1);
});

test('a task that fixes a failing check is not blamed when the user breaks that again', async ({ world }) => {
  const s = await landingScene(world, { ...LIBRARY, 'test/second.sh': 'test -e fixed\n' });
  await s.give(
    { fix: does(`${s.notes('launches', 'fix')}; ${awaiting(world, 'go')}; echo > fixed`) },
    { ...NIGHT, land: 'main' },
  );
  await appears(world, 'launches');
  s.repo.commit({ 'test/third.sh': 'false\n' });
  touch(world, 'go');
  expect([(await s.results(1)).fix.landing.blocked, launches(s, 'fix')]).toEqual([true, 1]);
});

test('blocked work says what to do, keeps its run from being pruned, and can be cancelled', async ({ world }) => {
  const s = await landingScene(world);
  s.repo.write({ a: 'mine\n' });
  await s.plan({ a: writes('a') }, { land: 'main' }, 1);
  expect((await s.plain('results')).stdout).toContain('next: It lands by itself once this is fixed. Commit those edits');
  expect((await pruneAll(s.coordinator)).runs).toEqual([]);
  expect((await s.ok('task', 'cancel', '--all')).tasks).toMatchObject([{ state: 'cancelled', landing: null }]);
  expect([(await pruneAll(s.coordinator)).runs.length, s.subjects()]).toEqual([1, []]);
});

test('results warn of a branch that has lost the work, and of an edit that gave way in a binary clash', async ({ world }) => {
  const s = await landingScene(world);
  const draws = `if [ ! -e logo ]; then ${s.notes('began')}; ${awaiting(world, 'go')}; printf '\\0theirs' > logo; fi; echo > a`;
  await s.give({ a: does(draws) }, { land: 'main' });
  await appears(world, 'began');
  s.repo.commit({ logo: '\0mine' });
  touch(world, 'go');
  const [, kept] = /edits of a to logo were replaced.* commit (\w+)\.$/.exec((await s.ok('results', '--wait')).warning);
  expect([s.repo.git('show', `${kept}:logo`), s.repo.read('logo')]).toEqual(['\0theirs', '\0mine']);
  s.repo.git('reset', '-q', '--hard', 'HEAD~');
  expect((await s.ok('results')).warning).toContain('main has been reset or deleted, and no longer has the work of a');
});
