// What people get wrong with plans, and what they are told.
import { expect } from 'vitest';
import { FarHost } from '../../support/hosts.ts';
import { landingScene, writes } from '../../support/landing.ts';
import { becomes, planFile, script, states } from '../../support/plans.ts';
import { touch } from '../../support/scenes.ts';
import { test } from '../../support/world.ts';

const gated = (more = {}) => script('saidso done', { gate: 'Now?', ...more });

test('a misspelt key of a task that is given as data adds nothing', async ({ world }) => {
  const [coordinator] = await world.team();
  const tasks = [
    { name: 'a', ...gated() },
    { name: 'b', ...script('saidso done'), depends_on: ['a'] },
  ];
  await expect(coordinator.call('plan', { tasks })).rejects.toThrow(/tasks\.1 has no key depends_on\. Its keys are .*after/);
  expect(await states(coordinator)).toEqual({});
});

test('a dry run warns of a plan that another of its runs is at work on', async ({ world }) => {
  const [coordinator] = await world.team();
  const file = planFile(world, { tasks: { deploy: gated() } });
  const { warning } = await coordinator.saidso('plan', file);
  expect([warning, (await coordinator.saidso('plan', file)).warning]).toEqual([undefined, undefined]);
  await coordinator.saidso('run', 'create', 'second');
  expect((await coordinator.saidso('plan', file, '--dry-run')).warning).toContain('Give the plan with --run run-1');
});

test('a task that has left the plan is named, but not one of another plan', async ({ world }) => {
  const [coordinator] = await world.team();
  const give = async (tasks) => (await coordinator.saidso('plan', planFile(world, { tasks }))).warning;
  await give({ a: gated(), shp: gated() });
  expect(await give({ a: gated(), ship: gated() })).toContain('not in the plan: shp.');
  expect(await give({ other: gated() })).toBeUndefined();
});

test('a dry run says where no code is passed on', async ({ world }) => {
  const [coordinator] = await world.team();
  const tasks = { gen: gated(), use: gated({ after: ['gen'], worktree: true }) };
  expect((await coordinator.saidso('plan', planFile(world, { tasks }), '--dry-run')).warning).toContain('use after gen');
});

test.for([
  [{ gate: 'no' }, /gate: null/],
  [{ base: 'main' }, /the key base goes with the key worktree/],
])("%j is refused in a plan's own words", async ([more, words], { world }) => {
  const [coordinator] = await world.team();
  const file = planFile(world, { tasks: { a: script('true', more) } });
  const { message, next } = await coordinator.refused('invalid_params', 'plan', file);
  expect(`${message} ${next}`).toMatch(words);
});

test('an approval does not outlast the work that it was for', async ({ world }) => {
  const [coordinator] = await world.team();
  await coordinator.saidso(
    'plan',
    planFile(world, { tasks: { build: script('saidso done'), ship: gated({ after: ['build'] }) } }),
  );
  await becomes(coordinator, 'ship', 'gated');
  await coordinator.saidso('run', 'jobs', '0');
  await coordinator.saidso('task', 'approve', 'ship', 'v1 only');
  expect((await coordinator.saidso('task', 'retry', 'build', '--note', 'v2')).warning).toContain('approved again: ship');
  await coordinator.saidso('run', 'jobs', '1');
  await becomes(coordinator, 'ship', 'gated');
});

test('results offers a refused report before a retry would end that chance', async ({ world }) => {
  const [coordinator] = await world.team();
  const orphan = script('(until [ -e go ]; do sleep 0.05; done; saidso done late) &');
  await coordinator.exits(1, 'plan', planFile(world, { tasks: { a: orphan } }), '--wait');
  touch(world, 'go');
  const refusal = async () => (await coordinator.call('results')).results[0].refusal;
  await expect.poll(refusal).toBeDefined();
  await coordinator.saidso('accept', await refusal());
  await becomes(coordinator, 'a', 'succeeded');
});

test('a cancel that cannot reach its host says that the task goes on', async ({ world }) => {
  const [coordinator] = await world.team();
  const far = await new FarHost(world, coordinator, 'far').link();
  const a = script('saidso heartbeat; exec sleep 60', { host: 'far', cwd: world.directory });
  await coordinator.saidso('plan', planFile(world, { tasks: { a } }));
  await expect.poll(async () => (await coordinator.call('status')).dispatches[0]?.state).toBe('ready');
  await far.cut();
  expect((await coordinator.saidso('task', 'cancel', 'a')).warning).toContain('go on until it is back: a');
});

test('a plan warns when the checkout has packages that no lock file or .worktreeinclude would bring', async ({ world }) => {
  const scene = await landingScene(world, { '.gitignore': 'node_modules\n', 'package.json': '{}' });
  const warningFor = async (more) =>
    (await scene.ok('plan', scene.file({ a: writes('a', { check: 'true', ...more }) }), '--dry-run')).warning;
  expect(await warningFor()).toBeUndefined();
  scene.repo.write({ 'node_modules/left-pad/index.js': '' });
  expect(await warningFor()).toContain('setup: npm install');
  expect(await warningFor({ setup: 'npm install' })).toBeUndefined();
  scene.repo.write({ '.worktreeinclude': 'node_modules\n' });
  expect(await warningFor()).toBeUndefined();
});
