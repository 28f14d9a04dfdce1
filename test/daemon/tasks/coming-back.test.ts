import { copyFileSync, readFileSync, symlinkSync } from 'node:fs';
import { expect } from 'vitest';
import { does, landingScene, writes } from '../../support/landing.ts';
import { becomes, planFile, read, script } from '../../support/plans.ts';
import { kill } from '../../support/processes.ts';
import { awaiting } from '../../support/scenes.ts';
import { test } from '../../support/world.ts';

/** The run `nightly` has finished `first`, and `second` runs until the file `go` exists. */
async function halfway(world) {
  const counted = (body) => `echo >> ${world.path('launches')}; ${body}; saidso done`;
  const tasks = {
    first: script(counted('true')),
    second: script(counted(awaiting(world, 'go')), { after: 'first' }),
  };
  const file = planFile(world, { tasks });
  const [night, morning] = [await world.script('night'), await world.script('morning')];
  await night.saidso('run', 'create', 'nightly');
  await night.saidso('plan', file);
  await becomes(night, 'second', 'running');
  const finish = async (coordinator) => {
    planFile(world, '', 'go');
    await coordinator.saidso('results', '--wait');
    return read(world, 'launches').length;
  };
  return { tasks, file, night, morning, finish };
}

const said = async (player, ...verb) => {
  const { stdout, stderr } = await player.plain(...verb);
  return stdout + stderr;
};

test.for([['status'], ['task', 'list'], ['results'], ['report']])(
  'in no run, %s names the run at work, with the command to join it or take it over',
  async (verb, { world }) => {
    const { night, morning } = await halfway(world);
    expect(await said(morning, ...verb)).toMatch(/nightly: 1 running; coordinated by stand-in.*saidso run join nightly\n/s);
    await kill(night.pid);
    expect(await said(morning, ...verb)).toMatch(/nightly: 1 running; its coordinator has gone.*saidso run takeover nightly\n/s);
    await morning.saidso('run', 'takeover', 'nightly');
    expect(await said(morning, ...verb)).toContain('second');
  },
);

test('work that waits for a person is unfinished, and a run that has finished is only pointed to', async ({ world }) => {
  const [done, failed, byHand, morning] = await Promise.all(
    ['done', 'failed', 'byHand', 'morning'].map((name) => world.script(name)),
  );
  expect(await said(morning, 'status')).toBe('There is no run yet. To begin one: saidso plan FILE\n');
  const { run } = await done.call('plan', { tasks: [{ name: 'a', ...script('saidso done') }] });
  await done.call('results', { wait: true });
  expect(await said(morning, 'task', 'list')).toContain(
    `every run has finished.\nTo read the newest: saidso results --run ${run}`,
  );
  expect((await morning.refused('not_found', 'report')).actions).toEqual([{ argv: ['saidso', 'report', '--run', run] }]);

  await byHand.call('run_create', { name: 'same' });
  await world.start(byHand, 'api');
  await failed.call('run_create', { name: 'same' });
  await failed.exits(1, 'plan', planFile(world, { tasks: { a: script('exit 1'), b: script('true', { after: 'a' }) } }), '--wait');
  const { unfinished } = (await morning.saidso('status')).otherRuns;
  expect(unfinished.map(({ work }) => work)).toEqual(['1 running', '1 blocked, 1 failed']);
  // The name would be ambiguous.
  expect(unfinished.map(({ command }) => command)).toEqual(unfinished.map(({ run }) => `saidso run join ${run.id}`));
  expect((await failed.saidso('status')).otherRuns).toBeUndefined();
});

test('a plan is refused while its coordinator lives, and continued once that has gone', async ({ world }) => {
  const { file, night, morning, finish } = await halfway(world);
  expect((await morning.refused('conflict', 'plan', file)).actions).toEqual([{ argv: ['saidso', 'run', 'join', 'nightly'] }]);
  expect((await morning.saidso('plan', file, '--dry-run')).warning).toContain('run join nightly');
  await kill(night.pid);
  expect(await said(morning, 'plan', file, '--dry-run')).toContain('would take over run nightly');
  expect((await morning.saidso('whoami')).role).toBe('stranger');
  expect(await said(morning, 'plan', file)).toContain('took over run nightly, which has not finished this plan\nadded 0 tasks');
  expect((await morning.saidso('run', 'list')).runs).toMatchObject([{ name: 'nightly', mine: true }]);
  expect(await finish(morning)).toBe(2);
});

test.for(['a relative path', 'a link to the file', 'a link to its folder', 'a pipe', 'the file with a task added'])(
  'the plan is known again from %s',
  async (form, { world }) => {
    const { tasks, file, night, morning, finish } = await halfway(world);
    symlinkSync(file, world.path('link.yaml'));
    symlinkSync(world.directory, world.path('folder'));
    const words = {
      'a relative path': () => ['./bin/../plan.yaml'],
      'a link to the file': () => ['link.yaml'],
      'a link to its folder': () => ['folder/plan.yaml'],
      'a pipe': () => ['-', { input: readFileSync(file, 'utf8') }],
      'the file with a task added': () => [planFile(world, { tasks: { ...tasks, third: script('saidso done') } })],
    }[form]();
    await morning.refused('conflict', 'plan', ...words);
    await kill(night.pid);
    expect(await morning.saidso('plan', ...words)).toMatchObject({ tookOver: 'nightly' });
    expect(await finish(morning)).toBe(2);
  },
);

test('a terminal with a run of its own takes the run over too, unless it names its own', async ({ world }) => {
  const { file, night, morning, finish } = await halfway(world);
  await morning.saidso('run', 'create', 'mine');
  await kill(night.pid);
  expect((await morning.refused('conflict', 'plan', file, '--run', 'mine')).next).toContain('run takeover nightly');
  await morning.saidso('plan', file);
  expect(await finish(morning)).toBe(2);
});

test('an operator gives the plan to the run that it has joined', async ({ world }) => {
  const { file, morning, finish } = await halfway(world);
  await morning.saidso('run', 'join', 'nightly');
  expect(await morning.saidso('plan', file)).toMatchObject({ added: [] });
  expect(await finish(morning)).toBe(2);
});

test('of several terminals that give one plan at once, only one begins it', async ({ world }) => {
  const file = planFile(world, { jobs: 0, tasks: { a: script('true') } });
  const players = await Promise.all(['a', 'b', 'c'].map((name) => world.script(name)));
  const outcomes = await Promise.all(players.map((player) => player.call('plan', { file }).catch(({ code }) => code)));
  expect(outcomes.filter((outcome) => outcome === 'conflict')).toHaveLength(2);
});

test.for([
  ['lives', 'join'],
  ['has gone', 'takeover'],
])(
  'a copy, or other tasks in the same file, are another plan, when the coordinator %s',
  async ([coordinator, verb], { world }) => {
    const { file, night, morning } = await halfway(world);
    if (coordinator === 'has gone') await kill(night.pid);
    copyFileSync(file, world.path('copy.yaml'));
    const copy = await morning.saidso('plan', 'copy.yaml', '--jobs', 0);
    expect(copy).toMatchObject({ added: ['first', 'second'], warning: expect.stringContaining('the work will be done twice') });
    expect(copy.warning).toContain(`saidso run ${verb}`);
    expect((await morning.saidso('plan', planFile(world, { tasks: { other: script('true') } }))).added).toEqual(['other']);
  },
);

const ENDINGS = {
  '1 failed': { tasks: { b: script('exit 1', { after: 'a' }) } },
  '1 held': { tasks: { b: script('saidso done --because fine', { after: 'a', check: 'true' }) } },
  '1 cancelled at a limit': { tasks: { b: script('true', { after: 'a', gate: 'Go?' }) }, limit: true },
};

test.for(Object.keys(ENDINGS))(
  'a plan that has ended with %s is continued, and begun afresh only in a new run',
  async (work, { world }) => {
    const scene = await landingScene(world);
    const file = scene.file({ a: does(`${scene.notes('launches')}; echo a > a`), ...ENDINGS[work].tasks });
    await scene.ok('plan', file);
    if (ENDINGS[work].limit) {
      await becomes(scene.coordinator, 'b', 'gated');
      await scene.ok('run', 'set', '--time-limit', '1ms');
    }
    await scene.results(1);
    const morning = await world.script('morning');
    expect(await said(morning, 'status')).toContain(`run-1: ${work};`);
    const { actions } = await morning.refused('conflict', 'plan', file);
    expect(actions.map(({ argv }) => argv.join(' '))).toEqual(['saidso run join run-1', 'saidso run create']);
    await kill(scene.coordinator.pid);
    expect(await morning.saidso('plan', file)).toMatchObject({
      tookOver: 'run-1',
      added: [],
      warning: expect.stringContaining('run create'),
    });
    expect(await said(morning, 'results')).toMatch(/^next: .*saidso task (retry|approve)/m);
    expect(scene.lines('launches')).toHaveLength(1);
    await morning.saidso('run', 'create');
    expect((await morning.saidso('plan', file)).added).toEqual(['a', 'b']);
  },
);

test('a failed task that is changed in the file is retried in its run, and a plan that has succeeded is begun again', async ({
  world,
}) => {
  const give = (body) => planFile(world, { tasks: { a: script('saidso done'), b: script(body) } });
  const [first, second, third] = await Promise.all(['first', 'second', 'third'].map((name) => world.script(name)));
  await first.exits(1, 'plan', give('exit 1'), '--wait');
  await kill(first.pid);
  expect(await second.saidso('plan', give('saidso done'))).toMatchObject({
    tookOver: 'run-1',
    added: ['b'],
    warning: expect.stringMatching(/^An unchanged task is not run again/),
  });
  await second.saidso('results', '--wait');
  expect((await third.saidso('plan', give('saidso done'))).added).toEqual(['a', 'b']);
});

test('a coordinator that comes back is reminded of the needs that the last one had read', async ({ world }) => {
  const [night, morning] = [await world.script('night'), await world.script('morning')];
  await night.saidso('plan', planFile(world, { tasks: { ship: script('true', { gate: 'Ship it?' }) } }));
  expect(await said(night, 'wait', '--until-needed')).not.toContain('still open');
  await kill(night.pid);
  await morning.saidso('run', 'takeover', 'run-1');
  expect(await said(morning, 'wait', '--until-needed', '--timeout', '0')).toBe(
    'Nothing new needs you.\nstill open: ship waits at its gate: Ship it?\nnext: saidso task approve ship\n',
  );
});

test('a run whose work only waits to land is still at work on its plan', async ({ world }) => {
  const scene = await landingScene(world);
  const file = scene.file({ a: writes('a') }, { land: 'night', 'land-check': 'false' });
  await scene.exits(1, 'plan', file, '--wait');
  const morning = await world.script('morning');
  expect((await morning.refused('conflict', 'plan', file)).message).toContain('1 yet to land');
});
