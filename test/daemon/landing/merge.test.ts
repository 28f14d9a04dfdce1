import { existsSync, rmSync } from 'node:fs';
import { expect } from 'vitest';
import { appends, CALLS, CHECK, DROPS, does, LIBRARY, landingScene, writes } from '../../support/landing.ts';
import { filesWith, script, taskNamed } from '../../support/plans.ts';
import { pruneAll, sh } from '../../support/repository.ts';
import { appears, awaiting, smallDisk, touch } from '../../support/scenes.ts';
import { test } from '../../support/world.ts';

const checked = { defaults: { check: CHECK } };

test('work that breaks the branch is refused with the output, and its first action sends it back on top', async ({ world }) => {
  const s = await landingScene(world);
  await s.plan({ drops: does(DROPS), calls: does(`saidso brief >> ${world.path('briefs')}; ${CALLS}`) }, checked);
  const { commit } = await s.ok('merge', 'drops');
  const { message, actions } = await s.refused('check_failed', 'merge', 'calls');
  expect([message, s.head(), s.repo.git('status', '--porcelain')]).toEqual([
    expect.stringContaining('FAIL test/calls.sh'),
    commit,
    '',
  ]);
  expect((await s.ok('output', 'calls', '--check')).text).toContain('FAIL test/calls.sh');
  expect(await s.ok('results')).toMatchObject({
    toMerge: ['calls'],
    results: [
      { landing: { state: 'landed', branch: 'main', commit, reason: null } },
      { landing: { state: 'failed', commit: null } },
    ],
  });
  await s.ok(...actions[0].argv.slice(1));
  expect((await s.results()).calls).toMatchObject({ landing: null, proof: { changes: { base: commit, fileCount: 1 } } });
  expect(s.lines('briefs').join('\n')).toMatch(/could not land.*FAIL test\/calls.sh.*landed there after you began: drops/s);
  await s.ok('merge', 'calls');
  expect([s.repo.read('test/calls.sh'), (await s.ok('results')).toMerge, await s.coordinator.events('landed')]).toEqual([
    'true\n',
    [],
    [],
  ]);
});

test("the checks are the task's, and those of landed tasks that its base does not hold, each once", async ({ world }) => {
  const s = await landingScene(world);
  const check = (name, more = 'true') => `${s.notes('runs', name)}; ${more}`;
  await s.plan({
    a: writes('a', { check: check('a', 'test ! -e bad') }),
    b: writes('b', { check: check('same') }),
    c: writes('c', { check: check('same') }),
    d: writes('d', { check: check('same'), env: { OTHER: '1' } }),
    bad: writes('bad'),
    later: does('mv a renamed', { after: 'a', check: check('later') }),
  });
  const runsOf = async (merging) => {
    rmSync(world.path('runs'), { force: true });
    await merging();
    return s.lines('runs');
  };
  expect(await runsOf(() => s.ok('merge', 'a'))).toEqual([]);
  s.repo.commit({ mine: '' });
  expect(await runsOf(() => s.ok('merge', 'later'))).toEqual(['later']);
  expect(await runsOf(() => s.ok('merge', 'b', 'c', 'd'))).toEqual(['a', 'later', 'same', 'same']);
  expect(await runsOf(() => s.refused('check_failed', 'merge', 'bad'))).toEqual(['a', 'a']);
});

test('several names land what they can, and say of the rest why not', async ({ world }) => {
  const s = await landingScene(world);
  const tasks = {
    one: does(appends('one')),
    two: does(appends('two')),
    follower: writes('follower', { after: 'two' }),
    empty: does('true', { 'allow-empty': true }),
    held: script('rm test/first.sh; echo true > test/new.sh; saidso done --because obsolete'),
    last: writes('last'),
  };
  await s.plan(tasks, checked, 1);
  const { commit, merged, left, checked: proven } = await s.exits(1, 'merge', '--all');
  expect(merged).toEqual([
    { name: 'one', commit: s.head('HEAD~') },
    { name: 'empty', commit: null },
    { name: 'last', commit },
  ]);
  expect(left.map(({ name, code }) => `${name} ${code}`)).toEqual(['held conflict', 'two conflict', 'follower conflict']);
  expect([left[2].reason, proven]).toEqual([expect.stringMatching(/after the work of two.*list.txt/), [s.head()]]);
  expect((await s.plain('merge', 'held', '--force')).stdout).toMatch(/^merged held/);
  expect((await taskNamed(s.coordinator, 'held')).held).toBeNull();
});

test('a batch says that only its last commit was checked', async ({ world }) => {
  const s = await landingScene(world);
  await s.plan({ a: writes('a'), b: writes('b') }, checked);
  expect((await s.plain('results')).stdout).toMatch(/\nnext: saidso merge --all\n$/);
  const { stdout } = await s.plain('merge', '--all');
  expect(stdout).toContain(`The checks passed on ${s.head().slice(0, 12)}. The commits before were not checked on their own.`);
  expect([(await s.plain('merge', '--all')).stdout, (await s.plain('results')).stdout.includes('merge')]).toEqual([
    'Nothing is left to merge.\n',
    false,
  ]);
});

test('only the tasks of a clash share a commit with the task that resolved it', async ({ world }) => {
  const s = await landingScene(world);
  await s.plan({
    first: does(appends('first'), { task: 'First' }),
    left: does(appends('left'), { after: 'first' }),
    right: does(appends('right'), { after: 'first' }),
    apart: writes('apart'),
    both: does(appends('both'), { task: 'Both', after: ['left', 'right', 'apart'] }),
  });
  const { merged } = await s.ok('merge', 'both');
  expect([s.subjects(), s.trailers('Saidso-Task')]).toEqual([
    ['First', 'Write apart', 'Both'],
    ['left', 'right', 'both'],
  ]);
  expect(merged.filter(({ commit }) => commit === s.head())).toHaveLength(3);
  expect([s.repo.read('list.txt').split('\n').sort().join(' '), s.repo.git('log', '--oneline', '-S<<<<<<<')]).toEqual([
    ' first left right start',
    '',
  ]);
  expect(await s.ok('merge', 'left', 'right')).toMatchObject({ alreadyMerged: true });
});

test('--check and --no-check replace the checks, and a check that cannot run has not passed', async ({ world }) => {
  const s = await landingScene(world);
  await s.plan({
    a: writes('a', { check: `test ! -e mine` }),
    b: writes('b'),
    c: writes('c', { check: 'true', setup: 'test ! -e mine' }),
  });
  const head = s.repo.commit({ mine: '' });
  for (const words of [['a'], ['c'], ['b', '--check', 'no-such-program'], ['b', '--check', 'kill -9 $$']]) {
    const { details } = await s.refused('check_failed', 'merge', ...words);
    expect([details.isTipFailing, s.head()]).toEqual([true, head]);
  }
  await s.ok('run', 'set', '--land-check-timeout', '200ms');
  expect((await s.refused('check_failed', 'merge', 'b', '--check', 'sleep 1000')).message).toContain('timed out');
  await s.ok('run', 'set', '--land-check-timeout', '1m');
  await s.ok('merge', 'a', '--no-check');
  expect(s.trailers('Saidso-Check')).toEqual([]);
  await s.ok('merge', 'b');
  s.repo.git('rm', '-q', 'mine');
  s.repo.commit({});
  await s.ok('merge', 'c', '--check', 'test -e a');
  expect(s.trailers('Saidso-Check')).toEqual(['test -e a']);
  await s.refused('usage', 'merge', 'a', '--check', 'true', '--no-check');
  await s.refused('usage', 'merge');
});

test('a merge that times out goes on, shows its progress, and the same merge again hears how it ended', async ({ world }) => {
  const s = await landingScene(world);
  await s.plan({ a: writes('a'), b: writes('b') });
  const slow = (name, end) => ['merge', name, '--check', `${s.notes('runs')}; ${awaiting(world, `go-${name}`)}; ${end}`];
  expect(await s.exits(4, ...slow('a', 'true'), '--timeout', '0')).toMatchObject({
    checking: true,
    alreadyMerged: false,
    merged: [],
  });
  await appears(world, 'runs');
  expect((await taskNamed(s.coordinator, 'a')).landing).toEqual({
    state: 'checking',
    branch: 'main',
    commit: null,
    reason: null,
  });
  const waiting = s.coordinator.run(['sh', '-c', `saidso "$@" 2> ${world.path('progress')}`, 'sh', ...slow('a', 'true')], {
    cwd: s.repo.path,
  });
  await expect.poll(() => s.lines('progress')).toEqual(['a: checking on main']);
  touch(world, 'go-a');
  expect([(await waiting).stdout, s.lines('runs').length]).toEqual([expect.stringMatching(/^merged a/), 1]);

  await s.exits(4, ...slow('b', 'test ! -e b'), '--timeout', '0');
  touch(world, 'go-b');
  expect((await s.results()).b.landing.state).toBe('failed');
  const runs = s.lines('runs').length;
  await s.refused('check_failed', ...slow('b', 'test ! -e b'));
  expect(s.lines('runs')).toHaveLength(runs);
});

test('work that is sent back while it is checked does not land, and its check is ended', async ({ world }) => {
  const s = await landingScene(world);
  await s.plan({ a: writes('a') });
  const head = s.head();
  const merging = s.refused('conflict', 'merge', 'a', '--check', `${s.notes('began')}; ${awaiting(world, 'never')}`);
  await appears(world, 'began');
  await s.ok('retry', 'a', '--note', 'Not yet');
  expect((await merging).message).toContain('sent back');
  await s.results();
  expect(s.head()).toBe(head);
  await s.ok('merge', 'a', '--check', 'true');
});

test('the branch that was asked for moves, though the user has switched to another meanwhile', async ({ world }) => {
  const s = await landingScene(world);
  await s.plan({ a: writes('a') });
  const merging = s.ok('merge', 'a', '--check', `${s.notes('began')}; ${awaiting(world, 'go')}`);
  await appears(world, 'began');
  s.repo.git('switch', '-qc', 'other');
  touch(world, 'go');
  await merging;
  expect([s.subjects('main'), s.subjects('other'), s.repo.git('status', '--porcelain')]).toEqual([['Write a'], [], '']);
});

test("only the work that the user's edits are in the way of is refused, before any check, and nothing stays queued", async ({
  world,
}) => {
  const s = await landingScene(world);
  await s.plan({ a: does(appends('a')), b: writes('b') });
  s.repo.write({ 'list.txt': 'mine\n' });
  const { merged, left } = await s.exits(1, 'merge', '--all', '--check', s.notes('runs'));
  expect([merged, left, s.lines('runs').length]).toMatchObject([[{ name: 'b' }], [{ name: 'a', code: 'conflict' }], 1]);
  expect([s.repo.read('list.txt'), (await s.ok('results')).remaining]).toEqual(['mine\n', 0]);
});

test('a checkout that is on no branch takes a merge', async ({ world }) => {
  const s = await landingScene(world);
  await s.plan({ a: writes('a') });
  s.repo.git('switch', '-q', '--detach');
  await s.ok('merge', 'a');
  expect([s.subjects(), s.subjects('main'), s.repo.read('a')]).toEqual([['Write a'], [], 'a\n']);
});

test("a live worker's change is put on top of another commit in its own worktree, with markers, and nothing is lost", async ({
  world,
}) => {
  const s = await landingScene(world, { ...LIBRARY, '.gitignore': '*.log\n' });
  const api = await s.repo.staff(s.coordinator, 'api');
  await sh(api, 'echo theirs >> list.txt; git commit -qam wip; echo new > new; echo kept > run.log');
  await api.saidso('done');
  const head = s.repo.commit({ 'list.txt': 'start\nmine\n', upstream: '' });
  await s.refused('invalid_params', 'retry', 'api', '--onto', 'nowhere');
  const { actions } = await s.refused('conflict', 'merge', 'api');
  const { dispatch } = await s.ok(...actions[0].argv.slice(1));
  expect(dispatch.handover).toMatch(/clashed with main in list.txt.*conflict markers in: list.txt/s);
  expect([api.tree.read('list.txt'), api.tree.read('run.log'), existsSync(`${api.tree.path}/upstream`)]).toEqual([
    expect.stringMatching(/^start\n<{7} api.*\ntheirs\n={7}\nmine\n>{7}/),
    'kept\n',
    true,
  ]);
  await api.refused('check_failed', 'done', '--dispatch', dispatch.id);
  await sh(api, `${appends('')}; git commit -qam resolved`);
  expect((await api.saidso('done', '--dispatch', dispatch.id)).dispatch.changes).toMatchObject({ base: head, fileCount: 2 });
  await s.ok('merge', 'api');
  expect([s.repo.read('list.txt'), s.repo.read('new')]).toEqual(['start\ntheirs\nmine\n', 'new\n']);
  await pruneAll(s.coordinator);
  // Only the report that was refused for its markers is left.
  expect(s.repo.git('for-each-ref', '--format=%(refname)')).toMatch(/^refs\/heads\/main\nrefs\/saidso\/api\S+$/);
});

test('a task that is put onto a branch keeps the unlanded work of the tasks before it', async ({ world }) => {
  const s = await landingScene(world);
  await s.plan({ a: writes('a'), b: does('cat a mine > b', { after: 'a' }), plain: script('saidso done', { worktree: false }) });
  s.repo.commit({ mine: 'mine\n' });
  await s.refused('invalid_params', 'retry', 'plain', '--onto', 'main');
  await s.ok('task', 'retry', 'b', '--onto', 'HEAD');
  await s.results();
  await s.ok('merge', 'b');
  expect([s.repo.read('b'), s.subjects().length]).toEqual(['a\nmine\n', 3]);
});

test("a landed task's check keeps its variables while other work may land, and no longer", async ({ world }) => {
  const s = await landingScene(world);
  const file = s.file({ a: writes('a', { check: 'test -n "$KEY"' }), b: writes('b') });
  await s.coordinator.saidso('plan', file, '--wait', { env: { ...world.env, KEY: 'hunter2-of-the-plan' } });
  await s.ok('merge', 'a');
  await s.ok('merge', 'b');
  await expect.poll(() => filesWith(world.home, 'hunter2-of-the-plan')).toEqual([]);
});

test.for(['--skip-worktree', '--assume-unchanged'])(
  'an edit that git was told to overlook, by %s, is kept',
  async (flag, { world }) => {
    const s = await landingScene(world);
    await s.plan({ a: does(appends('a')) });
    s.repo.git('update-index', flag, 'list.txt');
    s.repo.write({ 'list.txt': 'my own settings\n' });
    expect([(await s.refused('conflict', 'merge', 'a')).details.paths, s.repo.read('list.txt')]).toEqual([
      ['list.txt'],
      'my own settings\n',
    ]);
  },
);

test("a disk that fills while the user's files are written leaves them as they were", async ({ world, skip }) => {
  const s = await landingScene(world);
  await s.plan({ a: does('echo changed > list.txt; head -c 300000 /dev/urandom > m.bin; echo > z') });
  const disk = smallDisk(world, '200k', skip);
  s.repo.git('worktree', 'add', '-q', '-b', 'small', `${disk}/look`);
  await s.coordinator.refused('git_failed', 'merge', 'a', '--cwd', `${disk}/look`);
  expect([s.repo.git('-C', `${disk}/look`, 'status', '--porcelain'), s.subjects('small')]).toEqual(['', []]);
});

test('conflict markers do not land by force either', async ({ world }) => {
  const s = await landingScene(world);
  await s.plan(
    { a: does(appends('a')), b: does(appends('b')), c: script('saidso done --outcome failed', { after: ['a', 'b'] }) },
    {},
    1,
  );
  expect([(await s.refused('conflict', 'merge', 'c', '--force')).details.paths, s.subjects()]).toEqual([['list.txt'], []]);
});

test('a refused merge says that the work before it has landed', async ({ world }) => {
  const s = await landingScene(world);
  await s.plan({ a: writes('a'), b: does(appends('b'), { after: 'a' }) });
  s.repo.commit({ 'list.txt': 'mine\n' });
  const { message, details } = await s.refused('conflict', 'merge', 'b');
  expect([message, details.merged]).toEqual([
    expect.stringContaining('before it has landed: a.'),
    [{ name: 'a', commit: s.head() }],
  ]);
});

test("a task is not blamed for a landed task's check whose variables are gone", async ({ world }) => {
  const s = await landingScene(world);
  const base = s.head();
  await s.coordinator.saidso('plan', s.file({ a: writes('a', { check: 'test -n "$KEY"' }) }), '--wait', {
    env: { ...world.env, KEY: '1' },
  });
  await s.ok('merge', 'a');
  await s.plan({ b: writes('b', { base }) });
  expect((await s.refused('check_failed', 'merge', 'b')).details.isTipFailing).toBe(true);
});

test('work that has landed on one branch is put whole onto another that it clashes with', async ({ world }) => {
  const s = await landingScene(world);
  await s.plan({ a: does(appends('a')) });
  s.repo.git('branch', 'release');
  await s.ok('merge', 'a');
  s.repo.git('switch', '-q', 'release');
  s.repo.commit({ 'list.txt': 'start\nmine\n' });
  const { actions } = await s.refused('conflict', 'merge', 'a');
  await s.ok(...actions[0].argv.slice(1));
  await s.results();
  await s.ok('merge', 'a');
  expect(s.repo.read('list.txt')).toBe('start\na\nmine\n');
});
