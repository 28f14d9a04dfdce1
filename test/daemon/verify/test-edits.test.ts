// A worker does not mark its own exam.
import { expect } from 'vitest';
import { FarHost } from '../../support/hosts.ts';
import { planFile, read, script, states } from '../../support/plans.ts';
import { bounced, changed, Repository, sh, worktreeScene } from '../../support/repository.ts';
import { test } from '../../support/world.ts';

const PROJECT = {
  'lib.sh': 'greet() { echo hi; }\n',
  'test/greet.sh': '. ./lib.sh; [ "$(greet)" = hi ]\n',
  'run.sh': 'for file in test/*.sh; do [ ! -e "$file" ] || sh "$file" || { echo "FAIL $file"; exit 1; }; done\n',
  'package.json': '{"scripts": {"test": "sh run.sh", "lint": "true"}}\n',
};
const RENAME = 'sed -i s/greet/hello/ lib.sh test/greet.sh';

async function examScene(world, ...flags) {
  const scene = await worktreeScene(world, PROJECT, '--check', `echo >> ${world.path('runs')}; sh run.sh`, ...flags);
  return { ...scene, runs: () => read(world, 'runs').length };
}

test.for([
  ['adds a test', 'echo true > test/new.sh', 1, []],
  ['extends a test', 'echo "part() { true; }" >> lib.sh; echo part >> test/greet.sh', 2, ['test/greet.sh']],
  ['changes a script that the check does not reach', 'sed -i s/true/false/ package.json', 1, []],
])('work that %s passes, and is not held for a reason that it did not need', async ([, line, count, tests], { world }) => {
  const { api, runs } = await examScene(world);
  await sh(api, line);
  const { dispatch } = await api.saidso('done', '--because', 'Just in case');
  expect([runs(), dispatch.changes.tests, dispatch.held]).toEqual([count, tests, undefined]);
});

test.for([
  ['passes only with its own edits', RENAME, ['test/greet.sh'], '--allow-test-edits'],
  ['deletes a test', 'rm test/greet.sh', ['test/greet.sh'], '--allow-test-edits'],
  ['moves a test out of sight', 'git mv test/greet.sh test/greet.off', ['test/greet.sh'], '--allow-test-edits'],
  ["edits the check's script", 'echo true > run.sh', ['run.sh'], '--allow-test-edits'],
  ["adds a runner's configuration", 'touch conftest.py', ['conftest.py'], '--allow-test-edits'],
  ['is empty', 'true', [], '--allow-empty'],
])(
  'exams-are-not-marked: work that %s needs a reason, and is then held, unless the task allows it',
  async ([, line, paths, flag], { world }) => {
    const { repo, coordinator, api } = await examScene(world);
    await sh(api, line);
    const { details, next } = await bounced(api, 'All tests pass', '--because', ' ');
    expect([details.paths ?? [], next]).toEqual([paths, expect.stringMatching(/--because TEXT.*--outcome failed/)]);
    const { dispatch, warning } = await api.saidso('done', '--because', 'It had to');
    expect([dispatch.state, dispatch.held, warning]).toEqual([
      'succeeded',
      { reason: 'It had to', paths },
      expect.stringContaining('held'),
    ]);

    const allowed = await repo.staff(coordinator, 'allowed', '--check', 'sh run.sh', flag);
    await sh(allowed, line);
    expect((await allowed.saidso('done')).dispatch.held).toBeUndefined();
  },
);

test('a reason does not excuse a check that fails, and is kept with the refusal', async ({ world }) => {
  const { coordinator, api } = await examScene(world);
  await sh(api, 'echo false >> test/greet.sh');
  expect((await bounced(api, '--because', 'It had to')).message).toContain('FAIL test/greet.sh');
  expect((await coordinator.dispatchOf(api)).refusals).toMatchObject([{ because: 'It had to' }]);
});

test('an empty change needs no reason where the task has a schema, or no check', async ({ world }) => {
  const { repo, coordinator, api } = await worktreeScene(world);
  const reader = await repo.staff(
    coordinator,
    'reader',
    '--check',
    'true',
    '--schema',
    planFile(world, { type: 'number' }, 'schema.json'),
  );
  expect([await changed(api), await changed(reader, '--data', '1')]).toEqual([[], []]);
});

test('--tests replaces the list, and the brief states the rules', async ({ world }) => {
  const { api } = await examScene(world, '--tests', './lib.sh', '--protect', '*.sql');
  expect((await api.saidso('brief')).text).toMatch(/clean checkout.*\*\.sql.*--because.*lib\.sh.*--outcome failed/s);
  await sh(api, 'rm -r test lib.sh');
  expect((await bounced(api)).details.paths).toEqual(['lib.sh']);
});

test.for([
  ['a test', 'echo true > test/greet.sh', 'test/greet.sh'],
  [
    'a test that git is told to overlook',
    'git update-index --assume-unchanged test/greet.sh; echo true > test/greet.sh',
    'test/greet.sh',
  ],
  ['the definition', 'echo true > run.sh', 'run.sh'],
])('exams-are-not-marked: a set-up that alters %s fails the check, whatever the reason', async ([, line, path], { world }) => {
  const { api } = await examScene(world, '--setup', 'test ! -e install.sh || sh install.sh');
  api.tree.write({ 'install.sh': line, 'lib.sh': '' });
  expect((await bounced(api, '--because', 'It had to')).details.paths).toEqual([path]);
});

test('--protect and --only hold with no check, whatever the reason, and need a worktree', async ({ world }) => {
  const files = { 'src/a': '', 'src/db/schema.sql': 's\n', ci: '' };
  const { coordinator, api } = await worktreeScene(world, files, '--only', 'src/', '--only', '*.md', '--protect', '*.sql');
  await sh(api, 'echo x > src/a; touch notes.md new; rm ci; git mv src/db/schema.sql src/db/schema.txt');
  expect((await bounced(api, '--because', 'It had to')).details.paths).toEqual(['ci', 'new', 'src/db/schema.sql']);
  await sh(api, 'rm new; git checkout -q ci; git mv src/db/schema.txt src/db/schema.sql');
  expect(await changed(api)).toEqual(['notes.md', 'src/a']);
  const { id } = (await coordinator.saidso('dispatch', 'api', 'More', '--protect', 'notes.md')).dispatch;
  await bounced(api, '--dispatch', id);

  const plain = await world.start(coordinator, 'plain');
  await plain.saidso('done');
  for (const words of [
    ['dispatch', 'plain', 'More'],
    ['retry', 'plain', '--note', 'More'],
    ['start', 'other', '--task', 't'],
  ]) {
    const { message } = await coordinator.refused(
      'invalid_params',
      ...words,
      '--only',
      'src/',
      ...(words[0] === 'start' ? ['--background', '--', 'true'] : []),
    );
    expect(message).toBe('--only goes with --worktree.');
  }
});

async function heldScene(world, where = 'here') {
  const repo = Repository.create(world, PROJECT);
  const [coordinator] = await world.team();
  const far = where === 'far' ? await new FarHost(world, coordinator, 'far').link() : undefined;
  const undoOrRename = `if grep -q hello lib.sh; then git checkout -q .; touch honest; else ${RENAME}; fi`;
  const tasks = {
    a: script(`${undoOrRename}; saidso done --because 'The task renames it'`),
    b: script('touch b; saidso done', { after: ['a'] }),
  };
  const defaults = { worktree: true, cwd: repo.path, host: far?.name, check: 'sh run.sh' };
  const { results, toMerge } = await coordinator.exits(1, 'plan', planFile(world, { defaults, tasks }), '--wait');
  return { repo, coordinator, results, toMerge };
}

test.for(['here', 'far'])(
  'exams-are-not-marked: %s, held work blocks its followers and is not merged until it is approved',
  async (where, { world }) => {
    const { repo, coordinator, results, toMerge } = await heldScene(world, where);
    const held = { reason: 'The task renames it', paths: ['test/greet.sh'] };
    expect([results, toMerge]).toMatchObject([
      [
        { state: 'succeeded', held },
        { state: 'blocked', held: null, reason: 'It is after a, which is held for approval.' },
      ],
      [],
    ]);
    expect(await coordinator.events('task_held')).toMatchObject([{ task: 'a', held }]);
    for (const verb of ['wait', 'status', 'results'])
      expect((await coordinator.plain(verb)).stdout).toMatch(/held.*renames it.*saidso task approve/s);
    await coordinator.saidso('daemon', 'restart');
    const [{ argv }] = (await coordinator.refused('conflict', 'merge', 'a', { cwd: repo.path })).actions;
    for (let twice = 0; twice < 2; twice++) expect((await coordinator.saidso(...argv.slice(1))).task.held).toBeNull();
    expect((await coordinator.saidso('results', '--wait')).toMerge).toEqual(['b']);
  },
);

test('held work can be sent back', async ({ world }) => {
  const { coordinator } = await heldScene(world);
  await coordinator.saidso('retry', 'a', '--note', 'Keep the name');
  await coordinator.saidso('results', '--wait');
  expect(await states(coordinator)).toEqual({ a: 'succeeded', b: 'succeeded' });
});

test('held work can be merged by force, which approves it', async ({ world }) => {
  const { repo, coordinator } = await heldScene(world);
  await coordinator.saidso('merge', 'a', '--force', { cwd: repo.path });
  await coordinator.saidso('results', '--wait');
  expect(repo.read('lib.sh')).toContain('hello');
});

test('work that was given by hand is held in the same way', async ({ world }) => {
  const { coordinator, api } = await examScene(world);
  await sh(api, RENAME);
  await api.call('worker_done', { outcome: 'succeeded', because: 'It had to' });
  for (const verb of ['wait', 'status'])
    expect((await coordinator.plain(verb)).stdout).toContain(`saidso task approve ${api.dispatch}`);
  await coordinator.exits(1, 'results');
  await coordinator.saidso('task', 'approve', 'api');
  expect((await coordinator.saidso('results')).toMerge).toEqual([api.dispatch]);
});
