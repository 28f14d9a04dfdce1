import { expect } from 'vitest';
import { FarHost } from '../../support/hosts.ts';
import { add, becomes, filesWith, planFile, read, script, states, taskNamed } from '../../support/plans.ts';
import { kill } from '../../support/processes.ts';
import { Repository } from '../../support/repository.ts';
import { touch } from '../../support/scenes.ts';
import { hasExited, startShell } from '../../support/workers.ts';
import { test } from '../../support/world.ts';

const SECOND_TIME = 'echo ran >> trace; test -e ran && saidso done; touch ran';

/** Gives the task `a` in one of the ways that there are. */
const WAYS = {
  'by hand': (_world, coordinator, body, ...flags) => startShell(coordinator, 'a', body, '--background', ...flags),
  'in a plan': (_world, coordinator, body, ...flags) => add(coordinator, 'a', body, ...flags),
  'by hand, on another host': async (world, coordinator, body, ...flags) => {
    await new FarHost(world, coordinator, 'far').link();
    return startShell(coordinator, 'a', body, '--host', 'far', '--cwd', world.directory, ...flags);
  },
  'in a plan, on another host': async (world, coordinator, body, ...flags) => {
    await new FarHost(world, coordinator, 'far').link();
    return add(coordinator, 'a', body, '--host', 'far', '--cwd', world.directory, ...flags);
  },
};

async function hasEnded(coordinator, name, expected) {
  await expect
    .poll(async () => (await coordinator.call('dispatch_show', { dispatch: name }).catch(() => ({}))).dispatch)
    .toMatchObject(expected);
  await expect
    .poll(async () => (await coordinator.call('status')).workers.findLast((each) => each.name === name).liveness)
    .toBe('exited');
}

test.for(
  Object.keys(WAYS).flatMap((way) => [
    [way, ['retry']],
    [way, ['task', 'retry']],
  ]),
)('a task that was given %s is launched again by %j', async ([way, verb], { world }) => {
  const [coordinator] = await world.team();
  await WAYS[way](world, coordinator, SECOND_TIME);
  await hasEnded(coordinator, 'a', { state: 'exited' });
  const { dispatch: first } = await coordinator.saidso('show', 'a');
  await coordinator.saidso(...verb, 'a');
  await hasEnded(coordinator, 'a', { state: 'succeeded', attempt: 2, workerId: first.workerId });
  expect([read(world, 'trace'), (await coordinator.dispatchOf({ dispatch: first.id })).state]).toEqual([
    'ran\nran\n',
    'abandoned',
  ]);
  expect((await coordinator.saidso('results')).results).toMatchObject([{ name: 'a', state: 'succeeded' }]);
  expect((await coordinator.call('task_list')).tasks).toHaveLength(way.includes('plan') ? 1 : 0);
});

test.for(Object.keys(WAYS))("a retry's options replace those of a task that was given %s, and last", async (way, { world }) => {
  const [coordinator] = await world.team();
  const body = 'echo "worker $MODE" >> trace; saidso done --dispatch $(saidso brief --json | jq -r .dispatch.id)';
  await WAYS[way](
    world,
    coordinator,
    body,
    '--env',
    'MODE=old',
    '--check',
    'false',
    '--check-attempts',
    '1',
    '--silent-after',
    '1h',
  );
  await hasEnded(coordinator, 'a', { state: 'failed' });
  const replaced = ['--env', 'MODE=new', '--setup', 'echo "setup $MODE" >> trace', '--check', 'echo "check $MODE" >> trace'];
  await coordinator.saidso('retry', 'a', ...replaced);
  await hasEnded(coordinator, 'a', { state: 'succeeded', attempt: 2, check: { attempts: 1 } });
  await coordinator.saidso('retry', 'a', '--note', 'once more');
  await hasEnded(coordinator, 'a', { state: 'succeeded', attempt: 3, note: 'once more' });
  expect(read(world, 'trace')).toBe('worker old\nsetup new\nworker new\ncheck new\nworker new\ncheck new\n');
});

test('a retry with options that make no sense changes nothing', async ({ world }) => {
  const [coordinator] = await world.team();
  await add(coordinator, 'a', 'exit 1');
  await becomes(coordinator, 'a', 'failed');
  const before = await taskNamed(coordinator, 'a');
  expect((await coordinator.refused('invalid_params', 'retry', 'a', '--check-attempts', '2')).details).toEqual({
    option: 'checkAttempts',
  });
  await coordinator.refused('usage', 'task', 'retry', 'a', '--worktree');
  await coordinator.refused('usage', 'task', 'retry', 'a', '--all');
  expect(await taskNamed(coordinator, 'a')).toEqual({ ...before, cause: 'exited' });
});

test('a task has one attempt at a time, even by force', async ({ world }) => {
  const [coordinator, api] = await world.team('api');
  await coordinator.saidso('start', 'spare', '--background', '--', 'sleep', '300');
  await api.saidso('done', '--outcome', 'failed');
  const { dispatch } = await coordinator.saidso('retry', 'api');
  const { actions } = await coordinator.refused('conflict', 'retry', api.dispatch, '--worker', 'spare', '--force');
  expect(actions).toEqual([{ argv: ['saidso', 'abandon', dispatch.id] }]);
  await coordinator.saidso('close', '--all', '--force');
});

test('task retry --all takes the planned tasks that failed or were cancelled, and no other', async ({ world }) => {
  const [coordinator, hand] = await world.team('hand');
  await hand.saidso('done', '--outcome', 'failed');
  await add(coordinator, 'good', 'echo ran >> trace; saidso done');
  await add(coordinator, 'bad', 'test -e fixed && saidso done');
  await add(coordinator, 'later', 'saidso done', '--after', 'bad');
  await add(coordinator, 'dropped', 'saidso done', '--after', 'bad');
  await coordinator.saidso('task', 'cancel', 'dropped');
  await coordinator.exits(1, 'results', '--wait');
  touch(world, 'fixed');
  expect((await coordinator.saidso('task', 'retry', '--all')).tasks.map(({ name }) => name)).toEqual(['bad', 'dropped']);
  await coordinator.exits(1, 'results', '--wait');
  expect(Object.values(await states(coordinator))).toEqual(Array(4).fill('succeeded'));
  expect([read(world, 'trace'), (await coordinator.saidso('show', 'hand')).dispatch.id]).toEqual(['ran\n', hand.dispatch]);
  expect((await coordinator.saidso('task', 'retry', '--all')).tasks).toEqual([]);
});

test.for([[['a']], [['--all']]])('restart %j retries a planned task', async ([words], { world }) => {
  const [coordinator] = await world.team();
  await add(coordinator, 'a', SECOND_TIME);
  await add(coordinator, 'honest', 'saidso done --outcome failed');
  await coordinator.exits(1, 'results', '--wait');
  await hasExited(coordinator, 'a');
  expect((await coordinator.saidso('restart', ...words)).workers).toMatchObject([{ name: 'a' }]);
  await hasEnded(coordinator, 'a', { state: 'succeeded', attempt: 2 });
  expect(await taskNamed(coordinator, 'honest')).toMatchObject({ state: 'failed', cause: 'reported_failure' });
});

test('a task that was given by hand is left alone by the daemon, takes no place, and answers to the verbs for tasks', async ({
  world,
}) => {
  const [coordinator, api, docs] = await world.team('api', 'docs');
  await coordinator.saidso('run', 'jobs', '1');
  await add(coordinator, 'a', 'saidso done');
  await becomes(coordinator, 'a', 'succeeded');
  await kill(api.pid);
  await coordinator.sees(api, 'exited');
  expect(await coordinator.events('task_failed')).toEqual([]);
  expect((await coordinator.saidso('task', 'cancel', 'docs')).task).toMatchObject({ name: 'docs', state: 'cancelled' });
  await coordinator.sees(docs, 'stopped');
  await coordinator.refused('conflict', 'task', 'approve', 'api');
  expect(await states(coordinator)).toEqual({ a: 'succeeded' });
});

test('a plan that changes a failed task retries it with its new options, in the worktree that it had', async ({ world }) => {
  const repo = Repository.create(world);
  const [coordinator] = await world.team();
  const planWith = (check) =>
    planFile(world, {
      tasks: {
        a: script('echo x >> work; saidso done', { cwd: repo.path, worktree: true, check, 'check-attempts': 1 }),
        b: script('saidso done', { after: 'a' }),
      },
    });
  await coordinator.exits(1, 'plan', planWith('false'), '--wait');
  expect(await taskNamed(coordinator, 'a')).toMatchObject({ state: 'failed', cause: 'check_failed' });
  await coordinator.exits(1, 'plan', planWith('false'), '--wait');
  await coordinator.saidso('plan', planWith('test $(wc -l < work) = 2'), '--wait');
  expect((await coordinator.saidso('show', 'a')).dispatch).toMatchObject({ attempt: 2, state: 'succeeded' });
  await coordinator.refused('conflict', 'plan', planWith('true'));
});

test.for(['by hand', 'in a plan'])(
  'work in a worktree that was given %s keeps its environment until it is closed and merged',
  async (way, { world }) => {
    const repo = Repository.create(world);
    const coordinator = await world.script('coordinator', ['env', 'TOKEN=s3cret']);
    await WAYS[way](world, coordinator, 'touch work; saidso done', '--worktree', '--cwd', repo.path);
    await hasEnded(coordinator, 'a', { state: 'succeeded' });
    await coordinator.saidso('close', '--all');
    await expect.poll(() => filesWith(world.home, 's3cret')).toHaveLength(1);
    await world.killDaemon();
    await coordinator.saidso('status');
    expect(filesWith(world.home, 's3cret')).toEqual(['environments 600']);
    await coordinator.saidso('merge', 'a', '--cwd', repo.path);
    await expect.poll(() => filesWith(world.home, 's3cret')).toEqual([]);
  },
);

test('a clash names its paths, and its first action sends the task back', async ({ world }) => {
  const repo = Repository.create(world);
  const [coordinator] = await world.team();
  await add(
    coordinator,
    'a',
    'saidso brief > "$HOME/brief"; echo theirs > shared.txt; saidso done',
    '--worktree',
    '--cwd',
    repo.path,
  );
  await hasEnded(coordinator, 'a', { state: 'succeeded' });
  repo.commit({ 'shared.txt': 'ours\n' });
  const env = { ...world.env, SAIDSO_HOME: '' };
  const { details, actions } = await coordinator.refused('conflict', 'merge', 'a', '--cwd', repo.path, '--home', world.home, {
    env,
  });
  expect(details.paths).toEqual(['shared.txt']);
  expect(await coordinator.run(actions[0].argv, { env })).toMatchObject({ status: 0 });
  await hasEnded(coordinator, 'a', { state: 'succeeded', attempt: 2 });
  expect(read(world, 'brief')).toContain('shared.txt');
});

test('a changed plan keeps the worktree for another name of the same base, and not for another base', async ({ world }) => {
  const repo = Repository.create(world);
  const [coordinator] = await world.team();
  const body = 'echo x >> work; wc -l < work >> "$HOME/trace"; saidso done --outcome failed';
  const run = (base) =>
    coordinator.exits(
      1,
      'plan',
      planFile(world, { tasks: { a: script(body, { cwd: repo.path, worktree: true, base }) } }),
      '--wait',
    );
  await run(undefined);
  await run('main');
  await run(repo.commit({ later: '' }));
  expect(read(world, 'trace')).toBe('1\n2\n1\n');
});

test('a retry runs the set-up again if only its variables are new', async ({ world }) => {
  const [coordinator] = await world.team();
  await startShell(coordinator, 'a', 'exit 1', '--background', '--env', 'A=1', '--setup', 'echo $A >> trace');
  for (const [at, value] of [1, 2].entries()) {
    await hasEnded(coordinator, 'a', { attempt: at + 1, state: 'exited' });
    await coordinator.saidso('retry', 'a', '--env', `A=${value}`);
  }
  expect(read(world, 'trace')).toBe('1\n2\n');
});

test("restart launches a worker as it was launched, though it has taken over another's task", async ({ world }) => {
  const [coordinator] = await world.team();
  await startShell(coordinator, 'a', 'exit 1', '--background', '--env', 'WHO=a', '--setup', 'echo setup >> trace');
  await hasEnded(coordinator, 'a', { state: 'exited' });
  await coordinator.saidso(
    'start',
    'b',
    '--background',
    '--env',
    'WHO=b',
    '--',
    'sh',
    '-c',
    'echo $WHO >> trace; saidso brief --wait',
  );
  await coordinator.saidso('retry', 'a', '--worker', 'b');
  await hasEnded(coordinator, 'b', { state: 'exited' });
  await coordinator.saidso('restart', 'b');
  await expect.poll(() => read(world, 'trace')).toBe('setup\nb\nb\n');
});

test('restart in a paused run queues the task, and claims no launch', async ({ world }) => {
  const [coordinator] = await world.team();
  await add(coordinator, 'a', 'exit 1');
  await hasEnded(coordinator, 'a', { state: 'exited' });
  await coordinator.saidso('run', 'jobs', '0');
  expect(await coordinator.plain('restart', 'a')).toEqual({
    status: 0,
    stdout: '',
    stderr: expect.stringContaining('is queued'),
  });
});
