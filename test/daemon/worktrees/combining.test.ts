import { existsSync } from 'node:fs';
import { expect } from 'vitest';
import { FarHost } from '../../support/hosts.ts';
import { becomes, isClosed, planFile, read, script, states, taskNamed } from '../../support/plans.ts';
import { pruneAll, Repository } from '../../support/repository.ts';
import { touch } from '../../support/scenes.ts';
import { test } from '../../support/world.ts';

const writes = (name, after = []) => script(`echo ${name} > ${name}.txt; saidso done`, { after });

/** Every task has a worktree of the repository, on this host or behind a link. */
async function scene(world, where = 'here', files = undefined) {
  const repo = Repository.create(world, files);
  const [coordinator] = await world.team();
  const far = where === 'far' ? await new FarHost(world, coordinator, 'far').link() : undefined;
  const defaults = { worktree: true, cwd: repo.path, host: far?.name };
  const run = (status, tasks) => coordinator.exits(status, 'plan', planFile(world, { defaults, tasks }), '--wait');
  const show = async (name) => (await coordinator.saidso('show', name)).dispatch;
  const filesOf = async (name) => repo.git('ls-tree', '--name-only', (await show(name)).changes.commit).split('\n');
  return { repo, coordinator, far, defaults, run, show, filesOf };
}

test('a task begins with the code of all before it, directly or not, and the last can be merged', async ({ world }) => {
  const { repo, coordinator, run, show } = await scene(world);
  const other = Repository.create(world, { 'other.txt': '' }, 'other');
  const { toMerge } = await run(0, {
    schema: writes('schema'),
    api: writes('api', ['schema']),
    ui: writes('ui', ['schema']),
    elsewhere: { ...writes('elsewhere', ['schema']), cwd: other.path },
    review: script('saidso done', { after: ['api'], worktree: false }),
    tests: { ...writes('tests', ['review', 'ui', 'elsewhere']), check: 'cat schema.txt api.txt ui.txt' },
  });
  expect(toMerge).toEqual(['elsewhere', 'tests']);
  expect((await show('tests')).changes.files).toMatchObject([{ path: 'tests.txt' }]);
  expect(repo.git('status', '--porcelain')).toBe('');
  await coordinator.saidso('merge', 'tests', { cwd: repo.path });
  expect(repo.git('ls-files').split('\n')).toEqual(['api.txt', 'schema.txt', 'shared.txt', 'tests.txt', 'ui.txt']);
  await expect.poll(() => repo.inventory().filter((each) => each.startsWith('/'))).toEqual([]);
});

test('a task begins at the HEAD that it was added at, wherever the checkout has gone since', async ({ world }) => {
  const { repo, coordinator, defaults, filesOf } = await scene(world);
  await coordinator.saidso('plan', planFile(world, { defaults, tasks: { a: { ...writes('a'), gate: 'Now?' } } }));
  repo.git('switch', '-qc', 'experiment');
  repo.commit({ 'experiment.txt': '' });
  await coordinator.saidso('task', 'approve', 'a');
  await coordinator.saidso('results', '--wait');
  expect(await filesOf('a')).toEqual(['a.txt', 'shared.txt']);
});

test.for(['here', 'far'])(
  '%s, a clash is left in markers, and no success counts until they have gone',
  async (where, { world }) => {
    const lookalike = 'Heading\n=======\n<<<<<<< an example\n\n\n\n';
    const { repo, run, show } = await scene(world, where, { 'shared.txt': `${lookalike}one\n` });
    const edits = (word) => script(`sed -i s/one/${word}/ shared.txt; saidso done`);
    const resolve = [
      `saidso brief > ${world.path('brief')}; cp shared.txt ${world.path('marked')}`,
      `saidso done first 2> ${world.path('refusal')}`,
      "sed -i '/saidso/d' shared.txt; saidso done second",
      "sed -i '7,99{/=====/d}' shared.txt; saidso done third",
    ];
    await run(0, { a: edits('left'), b: edits('right'), c: script(resolve.join('\n'), { after: ['a', 'b'] }) });
    expect(read(world, 'brief')).toMatch(/conflict markers in: shared.txt/);
    expect(read(world, 'marked')).toMatch(/<{7} [ab] \(saidso\)\n(left|right)\n={7}\n(left|right)\n>{7} [ab] \(saidso\)/);
    expect(read(world, 'refusal')).toMatch(/^check_failed.*Conflict markers are left in shared.txt/s);
    const { checks, changes } = await show('c');
    expect(checks.map(({ state }) => state)).toEqual(['failed', 'failed', 'passed']);
    expect(repo.git('show', `${changes.commit}:shared.txt`)).toMatch(/an example\n+(left\nright|right\nleft)$/);
  },
);

test.for([
  ['a binary file', "printf 'a\\0' > shared.txt", "printf 'b\\0' > shared.txt"],
  ['an edit against a deletion', 'echo two > shared.txt', 'rm shared.txt'],
])('%s fails the task before its launch, naming the file and the tasks', async ([, one, two], { world }) => {
  const { coordinator, run } = await scene(world);
  const both = script(`touch ${world.path('ran')}`, { after: ['one', 'two'] });
  await run(1, { one: script(`${one}; saidso done`), two: script(`${two}; saidso done`), both });
  expect(await taskNamed(coordinator, 'both')).toMatchObject({
    state: 'failed',
    dispatch: null,
    reason: expect.stringMatching(/(one|two) clashes with that of (one|two) in shared.txt/),
  });
  expect(existsSync(world.path('ran'))).toBe(false);
});

test.for(['here', 'far'])(
  '%s, a failed task keeps its worktree until prune, and a retry goes on in it',
  async (where, { world }) => {
    const { repo, coordinator, run, filesOf } = await scene(world, where, { '.gitignore': 'cache\n' });
    const body = 'if [ -e cache ]; then touch second; saidso done; else touch first cache; saidso done --outcome failed; fi';
    await run(1, { a: script(body), b: script('touch unsaved; saidso done --outcome failed') });
    for (const name of ['a', 'b']) await isClosed(coordinator, name);
    const { worktree } = await coordinator.saidso('show', 'b');
    await coordinator.saidso('task', 'retry', 'a');
    await becomes(coordinator, 'a', 'succeeded');
    expect([await filesOf('a'), existsSync(`${worktree.path}/unsaved`)]).toEqual([['.gitignore', 'first', 'second'], true]);
    await pruneAll(coordinator);
    expect(repo.inventory().filter((each) => each.startsWith('/'))).toEqual([]);
  },
);

test.for(['here', 'far'])(
  '%s, the new code of a task that was sent back reaches retries and later tasks',
  async (where, { world }) => {
    const { repo, coordinator, run, show } = await scene(world, where);
    const tasks = {
      a: script(`if [ -e a.txt ]; then echo new > a.txt; else echo old > a.txt; fi; saidso done`),
      kept: writes('kept', ['a']),
      picky: script('echo try >> picky.txt; grep -q new a.txt && saidso done || saidso done --outcome failed', { after: ['a'] }),
      last: writes('last', ['kept', 'picky']),
    };
    await run(1, tasks);
    const first = await show('picky');
    await coordinator.saidso('task', 'retry', 'a', '--note', 'Make it new');
    await coordinator.saidso('task', 'retry', 'picky');
    expect((await coordinator.saidso('results', '--wait')).toMerge).toEqual(['last']);
    const { commit } = (await show('last')).changes;
    expect(['a', 'kept', 'picky'].map((name) => repo.git('show', `${commit}:${name}.txt`))).toEqual(['new', 'kept', 'try\ntry']);
    expect((await show('picky')).changes.files).toMatchObject([{ path: 'picky.txt' }]);
    expect((await coordinator.saidso('diff', first.id)).patch).not.toContain('a.txt');
  },
);

test('the merges that results names bring in a task that was sent back after its follower had ended', async ({ world }) => {
  const { repo, coordinator, run } = await scene(world);
  await run(0, { a: script('[ -e a.txt ] && echo new > a.txt || echo old > a.txt; saidso done'), b: writes('b', ['a']) });
  await coordinator.saidso('task', 'retry', 'a', '--note', 'Make it new');
  const { toMerge } = await coordinator.saidso('results', '--wait');
  for (const name of toMerge) await coordinator.saidso('merge', name, { cwd: repo.path });
  expect([toMerge, repo.read('a.txt'), repo.read('b.txt')]).toEqual([['b', 'a'], 'new\n', 'b\n']);
});

test('a task waits for its link and holds no place, while one that runs there keeps its own', async ({ world }) => {
  const [coordinator] = await world.team();
  const far = await new FarHost(world, coordinator, 'far').link();
  const there = (body, more) => script(body, { host: 'far', cwd: world.directory, ...more });
  await coordinator.saidso(
    'plan',
    planFile(world, { jobs: 2, tasks: { early: there('until [ -e go ]; do sleep 0.05; done; saidso done') } }),
  );
  await expect.poll(async () => (await coordinator.call('status')).workers[0]?.liveness).toBe('alive');
  await far.cut();
  const tasks = {
    away: there('saidso brief > brief; saidso done', { after: ['first'] }),
    first: script('saidso done hello'),
    home: script('saidso done', { after: ['first'] }),
  };
  await coordinator.saidso('plan', planFile(world, { tasks }));
  await becomes(coordinator, 'home', 'succeeded');
  expect(await states(coordinator)).toMatchObject({ early: 'running', away: 'queued' });
  expect((await taskNamed(coordinator, 'away')).reason).toBe('The link far is down.');
  touch(world, 'go');
  await far.fix();
  await coordinator.saidso('results', '--wait');
  expect(read(world, 'brief')).toContain('hello');
});

test('a far task is retried when its worker exits or cannot be launched, and fails when its link is removed', async ({
  world,
}) => {
  const [coordinator] = await world.team();
  await new FarHost(world, coordinator, 'far').link();
  const tasks = {
    flaky: script('echo ran >> trace; [ $(wc -l < trace) = 3 ] && saidso done', { retries: 2 }),
    missing: { task: 't', command: ['no-such-program'], retries: 1 },
    late: script('saidso done', { gate: 'Now?' }),
  };
  await coordinator.saidso('plan', planFile(world, { defaults: { host: 'far', cwd: world.directory }, tasks }));
  await becomes(coordinator, 'flaky', 'succeeded');
  await becomes(coordinator, 'missing', 'failed');
  await isClosed(coordinator, 'flaky');
  await coordinator.saidso('link', 'remove', 'far');
  await coordinator.saidso('task', 'approve', 'late');
  await coordinator.exits(1, 'results', '--wait');
  expect((await taskNamed(coordinator, 'late')).reason).toContain('There is no link far');
});

const MENDS = {
  renames: ['mv x y', 'a b'],
  deletes: ['rm x', 'a'],
};

test.for(['here', 'far'].flatMap((where) => Object.keys(MENDS).map((how) => [where, how])))(
  '%s, a retry begins clean once the task that clashed %s its file',
  async ([where, how], { world }) => {
    const { repo, coordinator, run, show } = await scene(world, where);
    const [fix, expected] = MENDS[how];
    await run(1, {
      a: script('echo a > x; saidso done'),
      b: script(`if [ -e x ]; then ${fix}; else echo b > x; fi; saidso done`),
      c: script('echo try >> own; saidso brief > brief; grep -q saidso x || saidso done "$(cat [xy] | xargs)"', {
        after: ['a', 'b'],
      }),
    });
    repo.commit({ 'later.txt': '' });
    await coordinator.saidso('task', 'retry', 'b', '--note', 'Leave x to a');
    await coordinator.saidso('task', 'retry', 'c');
    await coordinator.saidso('results', '--wait');
    const { report, changes } = await show('c');
    expect([report.summary, changes.files.map(({ path }) => path)]).toEqual([expected, ['brief', 'own']]);
    expect(repo.git('show', `${changes.commit}:own`)).toBe('try\ntry');
    expect(repo.git('show', `${changes.commit}:brief`)).not.toContain('conflict markers');
    expect(repo.git('ls-tree', '--name-only', changes.commit)).not.toContain('later.txt');
  },
);

test("where a retry's own change cannot be kept, the new code wins, and its brief says where the old is", async ({ world }) => {
  const { repo, coordinator, run, filesOf } = await scene(world);
  await run(1, {
    a: script('if [ -e lib ]; then rm lib; else echo a > lib; fi; saidso done'),
    c: script(`[ -e lib ] && echo c >> lib && touch own && exit; saidso brief > ${world.path('brief')}; saidso done`, {
      after: ['a'],
    }),
  });
  await coordinator.saidso('task', 'retry', 'a', '--note', 'Drop lib');
  await coordinator.saidso('task', 'retry', 'c');
  await coordinator.saidso('results', '--wait');
  const [, commit] = /replaced yours: lib\nYours is in commit (\w+)/.exec(read(world, 'brief'));
  expect([await filesOf('c'), repo.git('show', `${commit}:lib`)]).toEqual([['own', 'shared.txt'], 'a\nc']);
});

test('a clash may be resolved into a heading, and a later attempt is not sent to look for it', async ({ world }) => {
  const { coordinator, run } = await scene(world);
  const edits = (word) => script(`echo ${word} > shared.txt; saidso done`);
  const resolve = `saidso brief > ${world.path('brief')}; printf 'Changes\\n=======\\nboth\\n' > shared.txt; saidso done`;
  await run(0, { a: edits('left'), b: edits('right'), c: script(resolve, { after: ['a', 'b'] }) });
  await coordinator.saidso('task', 'retry', 'c', '--note', 'Once more');
  await coordinator.saidso('results', '--wait');
  expect(read(world, 'brief')).toContain('Once more');
  expect(read(world, 'brief')).not.toContain('conflict markers');
});

test('work that has been sent back is not offered for merging, and a merge of it says so', async ({ world }) => {
  const { repo, coordinator, run } = await scene(world);
  await run(0, { a: writes('a'), b: writes('b', ['a']), other: writes('other') });
  await coordinator.saidso('run', 'jobs', '0');
  await coordinator.saidso('task', 'retry', 'a', '--note', 'Wrong');
  expect((await coordinator.call('results')).toMerge).toEqual(['other']);
  for (const name of ['a', 'b'])
    expect((await coordinator.saidso('merge', name, { cwd: repo.path })).warning).toContain('sent back');
});

test('a set-up that is wrong can be fixed in the plan', async ({ world }) => {
  const { coordinator, run } = await scene(world);
  await run(1, { a: { ...writes('a'), setup: 'tuoch ready' } });
  await isClosed(coordinator, 'a');
  await run(0, { a: { ...writes('a'), setup: 'touch ready' } });
});
