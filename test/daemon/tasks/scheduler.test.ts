import { existsSync, mkdirSync, readdirSync, rmSync } from 'node:fs';
import { expect } from 'vitest';
import { add, becomes, filesWith, isClosed, read, states, taskNamed } from '../../support/plans.ts';
import { isRunning, kill } from '../../support/processes.ts';
import { pruneAll } from '../../support/repository.ts';
import { appears, awaiting, touch } from '../../support/scenes.ts';
import { pidFrom } from '../../support/workers.ts';
import { test } from '../../support/world.ts';

test('a task waits for those before it, is told what they reported, and is closed when it is done', async ({ world }) => {
  const [coordinator] = await world.team();
  await add(coordinator, 'schema', `${awaiting(world, 'go')}; saidso done 'made $it' --data '{"table": "orders"}'; sleep 300`);
  await add(coordinator, 'api', 'saidso brief > brief; saidso done', '--after', 'schema');
  await becomes(coordinator, 'schema', 'running');
  expect(await taskNamed(coordinator, 'api')).toEqual({
    name: 'api',
    state: 'waiting',
    after: ['schema'],
    dispatch: null,
    held: null,
    landing: null,
    reviews: [],
    verdict: null,
    startedAt: null,
    endedAt: null,
    usage: null,
    cause: 'earlier_task',
    reason: 'It waits for schema.',
  });
  expect((await coordinator.call('wait', { timeoutMs: 0 })).remaining).toBe(2);
  expect((await coordinator.refused('not_found', 'show', 'api')).message).toContain('is waiting');
  await coordinator.exits(4, 'results');
  await coordinator.exits(4, 'results', '--wait', '--timeout', '50ms');
  touch(world, 'go');
  expect((await coordinator.saidso('results', '--wait')).results).toMatchObject([
    { name: 'schema', state: 'succeeded', report: { data: { table: 'orders' } } },
    { name: 'api', state: 'succeeded' },
  ]);
  expect(read(world, 'brief')).toContain('made $it\nIts data: {"table":"orders"}');
  expect((await coordinator.saidso('wait')).events.map(({ type }) => type)).toEqual([
    'worker_done',
    'worker_done',
    'run_settled',
  ]);
  await isClosed(coordinator, 'schema');
  await add(coordinator, 'late', 'saidso done', '--after', 'schema, api');
  await becomes(coordinator, 'late', 'succeeded');
});

test('long results share the room in a brief, and a short one beside them stays whole', async ({ world }) => {
  const [coordinator] = await world.team();
  for (const name of ['a', 'b']) await add(coordinator, name, `head -c 900000 /dev/zero | tr '\\0' ${name} | saidso done -`);
  await add(coordinator, 'c', 'saidso done "short and whole"');
  await add(coordinator, 'd', 'saidso brief > brief; saidso done', '--after', 'a,b,c');
  await coordinator.plain('results', '--wait');
  const brief = read(world, 'brief');
  expect([/a{400000}/.test(brief), /b{400000}/.test(brief), brief.includes('short and whole')]).toEqual([true, true, true]);
  expect(brief.match(/For all of it: saidso show/g)).toHaveLength(2);
});

test('what cannot work is refused when it is added, and makes no run', async ({ world }) => {
  const [coordinator] = await world.team();
  const refused = (code, ...flags) => coordinator.refused(code, 'task', 'add', 'a', 't', ...flags, '--', 'true');
  await refused('not_found', '--background', '--after', 'nothing');
  await refused('invalid_params', '--background', '--after', 'a');
  await refused('invalid_params', '--background', '--worktree');
  await refused('invalid_params', '--background', '--cwd', 'nowhere');
  await refused('invalid_params', '--background', '--check-attempts', '2');
  await refused('not_found', '--host', 'nowhere');
  await refused('launch_failed');
  await coordinator.refused('usage', 'task', 'add', 'a', 't');
  expect((await coordinator.call('run_list')).runs).toEqual([]);
  expect(existsSync(`${world.home}/environments`)).toBe(false);
});

test('a name belongs to one task or one worker, and only the scheduler gives a task its worker', async ({ world }) => {
  const [coordinator] = await world.team('hand');
  await coordinator.refused('conflict', 'task', 'add', 'hand', 't', '--background', '--', 'true');
  await add(coordinator, 'a', 'exit 3');
  await add(coordinator, 'b', 'true', '--after', 'a');
  await becomes(coordinator, 'a', 'failed');
  await coordinator.refused('conflict', 'task', 'add', 'a', 't', '--background', '--', 'true');
  await coordinator.refused('conflict', 'start', 'b', '--background', '--', 'true');
  await coordinator.refused('conflict', 'dispatch', 'a', 'more');
  await coordinator.refused('conflict', 'retry', 'a', '--worker', 'hand');
});

test('a failure blocks all that follows it until it is retried, and --retries tries again by itself', async ({ world }) => {
  const [coordinator] = await world.team();
  await add(coordinator, 'a', 'echo ran >> trace; saidso brief > brief; test -e fixed && saidso done', '--retries', '2');
  await add(coordinator, 'b', 'saidso done', '--after', 'a');
  await add(coordinator, 'c', 'saidso done', '--after', 'b');
  await coordinator.exits(1, 'results', '--wait');
  expect(read(world, 'trace')).toBe('ran\n'.repeat(3));
  expect((await coordinator.call('task_list')).tasks).toMatchObject([
    { state: 'failed', reason: 'It exited with status 1, without a report.' },
    { state: 'blocked' },
    { state: 'blocked', reason: 'It is after a, which failed.' },
  ]);
  expect(await coordinator.events('task_failed')).toMatchObject([{ task: 'a', worker: 'a' }]);
  expect((await coordinator.call('wait', { timeoutMs: 0 })).remaining).toBe(0);
  const { dispatch } = await taskNamed(coordinator, 'a');
  touch(world, 'fixed');
  await coordinator.saidso('task', 'retry', 'a', '--note', 'mind the gap');
  expect((await coordinator.dispatchOf({ dispatch })).state).toBe('abandoned');
  await coordinator.saidso('results', '--wait');
  expect(read(world, 'brief')).toContain('mind the gap');
});

test.for([
  ['its set-up', ['--setup', 'echo no disk; false'], 'saidso done', /no disk/],
  ['its check', ['--check', 'echo red; false', '--check-attempts', '1'], 'saidso done', /check failed: red/],
  ['its worker', [], 'saidso done "no luck" --outcome failed', /reported failure. no luck/],
])('a task fails when %s does, and says why', async ([, flags, body, reason], { world }) => {
  const [coordinator] = await world.team();
  await add(coordinator, 'a', body, ...flags);
  await coordinator.exits(1, 'results', '--wait');
  expect(await coordinator.events('task_failed')).toMatchObject([{ reason: expect.stringMatching(reason) }]);
});

test('a launch that fails fails its task, and frees its place', async ({ world }) => {
  const [coordinator] = await world.team();
  await coordinator.saidso('run', 'create');
  await coordinator.saidso('run', 'jobs', '0');
  mkdirSync(world.path('folder'));
  await add(coordinator, 'a', 'saidso done', '--cwd', 'folder');
  const { warning } = await coordinator.saidso('task', 'add', 'b', 't', '--background', '--', 'no-such-program');
  expect(warning).toContain('no-such-program was not found');
  await add(coordinator, 'c', 'saidso done');
  expect((await taskNamed(coordinator, 'c')).reason).toBe('The run is paused.');
  rmSync(world.path('folder'), { recursive: true });
  await coordinator.saidso('run', 'jobs', '1');
  await coordinator.exits(1, 'results', '--wait');
  expect(await states(coordinator)).toEqual({ a: 'failed', b: 'failed', c: 'succeeded' });
  mkdirSync(world.path('folder'));
  await coordinator.saidso('task', 'retry', 'a');
  await becomes(coordinator, 'a', 'succeeded');
});

test('the queue is first come, first served', async ({ world }) => {
  const [coordinator] = await world.team();
  await coordinator.saidso('run', 'create');
  await coordinator.saidso('run', 'jobs', '0');
  for (const [name, ...flags] of [['z'], ['y', '--after', 'z'], ['x'], ['w']])
    await add(coordinator, name, `echo ${name} >> trace; saidso done`, ...flags);
  await coordinator.saidso('run', 'jobs', '1');
  await coordinator.saidso('results', '--wait');
  expect(read(world, 'trace')).toBe('z\nx\nw\ny\n');
});

test("an orphan's report can be accepted, which settles the task and frees what follows", async ({ world }) => {
  const [coordinator] = await world.team();
  await add(coordinator, 'a', `(${awaiting(world, 'go')}; saidso done 'late but true') & exit`);
  await add(coordinator, 'b', 'saidso brief > brief; saidso done', '--after', 'a');
  await becomes(coordinator, 'b', 'blocked');
  touch(world, 'go');
  await coordinator.saidso('accept', (await coordinator.event('report_refused')).refusal.id);
  await coordinator.saidso('results', '--wait');
  expect(read(world, 'brief')).toContain('late but true');
});

test.for([
  ['task', 'cancel', 'a'],
  ['task', 'cancel', '--all'],
  ['stop', 'a'],
  ['abandon', 'a'],
  ['close', 'a', '--force'],
])('%s %s %s cancels a running task, which is not retried by itself', async (verb, { world }) => {
  const [coordinator] = await world.team();
  await add(coordinator, 'a', 'echo $$ > a.pid; test -e again && saidso done || sleep 300', '--retries', '3');
  await add(coordinator, 'b', 'saidso done', '--after', 'a');
  const pid = await pidFrom(world, 'a.pid');
  await coordinator.saidso(...verb);
  expect(await states(coordinator)).toEqual({ a: 'cancelled', b: verb.includes('--all') ? 'cancelled' : 'blocked' });
  await expect.poll(() => isRunning(pid)).toBe(false);
  await coordinator.exits(1, 'results');
  touch(world, 'again');
  await coordinator.saidso('task', 'retry', 'a');
  await becomes(coordinator, 'a', 'succeeded');
});

test('a gate holds its task until the coordinator or an operator opens it, and takes no place', async ({ world }) => {
  const [coordinator, worker] = await world.team('w');
  await coordinator.saidso('run', 'jobs', '1');
  await add(coordinator, 'ship', 'saidso brief > brief; saidso done', '--gate', 'Ship it?');
  await add(coordinator, 'other', 'saidso done');
  expect(await coordinator.event('task_gated')).toMatchObject({ task: 'ship', gate: 'Ship it?', dispatch: null });
  await becomes(coordinator, 'other', 'succeeded');
  const { run } = await coordinator.call('status');
  for (const verb of [
    ['task', 'approve', 'ship'],
    ['task', 'cancel', 'ship'],
    ['task', 'retry', 'other'],
    ['run', 'jobs', '9'],
  ])
    await worker.refused('consumer_fenced', ...verb);
  await worker.refused('consumer_fenced', 'task', 'add', 'x', 't', '--run', run.id, '--background', '--', 'true');
  expect((await worker.saidso('task', 'list')).tasks).toHaveLength(2);
  await coordinator.refused('conflict', 'task', 'approve', 'other');
  const operator = await world.script('operator');
  await operator.saidso('run', 'join', run.id);
  for (const _ of [1, 2]) await operator.saidso('task', 'approve', 'ship', 'staging only');
  await operator.refused('conflict', 'task', 'approve', 'ship', 'production');
  await becomes(coordinator, 'ship', 'succeeded');
  expect(read(world, 'brief')).toMatch(/Ship it\?\n.*staging only/);
});

test.for([[['task', 'retry']], [['retry']]])(
  '%j --note holds what has not begun after a success, and names what has',
  async ([verb], { world }) => {
    const [coordinator] = await world.team();
    await add(coordinator, 'a', `test -e first && { ${awaiting(world, 'go')}; }; touch first; saidso done`);
    await add(coordinator, 'begun', 'saidso done', '--after', 'a');
    await add(coordinator, 'held', 'saidso done', '--after', 'begun', '--gate', 'Now?');
    await becomes(coordinator, 'held', 'gated');
    await coordinator.refused('conflict', ...verb, 'a');
    const { warning, dispatch } = await coordinator.saidso(...verb, 'a', '--note', 'again');
    expect([warning, dispatch?.attempt ?? 2]).toEqual([expect.stringMatching(/: begun\.$/), 2]);
    await coordinator.saidso('task', 'approve', 'held');
    expect(await taskNamed(coordinator, 'held')).toMatchObject({ state: 'waiting', reason: 'It waits for a.' });
    touch(world, 'go');
    await coordinator.saidso('results', '--wait');
  },
);

test("a task gets its adder's environment from a private file, with nobody connected, and the file then goes", async ({
  world,
}) => {
  const [coordinator] = await world.team();
  const env = (TOKEN) => ({ env: { ...coordinator.env, TOKEN } });
  await add(coordinator, 'a', `${awaiting(world, 'go')}; saidso done`);
  await add(
    coordinator,
    'b',
    'echo $TOKEN > seen; saidso done; touch end',
    '--after',
    'a',
    '--check',
    'echo $TOKEN > checked',
    env('s3cret'),
  );
  await add(coordinator, 'c', 'true', '--gate', 'Never?', env('other-s3cret'));
  await coordinator.saidso('task', 'cancel', 'c');
  expect(filesWith(world.home, 's3cret')).toEqual(['environments 600', 'environments 600']);
  await kill(coordinator.pid);
  await world.killDaemon();
  touch(world, 'go');
  await appears(world, 'end');
  expect([read(world, 'seen'), read(world, 'checked')]).toEqual(['s3cret\n', 's3cret\n']);
  const person = await world.script('person');
  await person.saidso('run', 'takeover', 'run-1');
  expect(filesWith(world.home, 's3cret')).toHaveLength(2);
  await pruneAll(person);
  expect(filesWith(world.home, 's3cret')).toEqual([]);
});

test('a daemon with lower limits than the caller who added a task launches nothing, says so, and its successor does', async ({
  world,
}) => {
  const [coordinator] = await world.team();
  await add(coordinator, 'a', `${awaiting(world, 'go')}; nice -n 9 saidso done; touch reported`);
  await add(coordinator, 'b', 'nice > niceness; saidso done', '--after', 'a');
  await becomes(coordinator, 'a', 'running');
  const { run } = await coordinator.call('status');
  await world.killDaemon();
  touch(world, 'go');
  await appears(world, 'reported');
  const list = () => coordinator.run(['nice', '-n', '9', 'saidso', 'task', 'list', '--run', run.id]);
  await expect.poll(async () => (await list()).stdout).toMatch(/b +queued +The daemon .* niceness/);
  await coordinator.saidso('results', '--wait');
  expect(read(world, 'niceness')).toBe((await coordinator.run(['nice'])).stdout);
});

test("a window opens in the adder's session, which is made again if it has gone", async ({ world }) => {
  const [coordinator] = await world.tmuxTeam();
  const body = `tmux display -p '#S' > session.$0; ${awaiting(world, 'go')}; saidso done`;
  await coordinator.saidso('task', 'add', 'a', 't', '--', 'sh', '-c', body, 'a');
  await coordinator.saidso('task', 'add', 'b', 't', '--gate', 'Now?', '--split', '--', 'sh', '-c', body, 'b');
  const { run } = await coordinator.call('status');
  touch(world, 'go');
  await isClosed(coordinator, 'a');
  world.tmux('kill-server');
  const heir = await world.script('heir');
  await heir.saidso('run', 'takeover', run.id, '--force');
  await heir.saidso('task', 'approve', 'b');
  await heir.saidso('results', '--wait');
  expect([read(world, 'session.a'), read(world, 'session.b')]).toEqual(['coordinator\n', 'coordinator\n']);
});

test('an unfinished task keeps its run from being pruned, and a failed one goes with it', async ({ world }) => {
  const [coordinator] = await world.team();
  await add(coordinator, 'a', 'exit 1');
  await add(coordinator, 'b', 'true', '--after', 'a');
  await add(coordinator, 'c', 'true', '--gate', 'Ever?');
  await becomes(coordinator, 'a', 'failed');
  const prune = async () => {
    await coordinator.plain('wait', '--timeout', '0');
    return (await coordinator.saidso('prune', '--older-than', '0')).runs;
  };
  expect(await prune()).toEqual([]);
  await coordinator.saidso('task', 'cancel', 'c');
  expect(await prune()).toHaveLength(1);
  expect([readdirSync(`${world.home}/environments`), (await coordinator.saidso('status', '--all')).dispatches]).toEqual([[], []]);
});

test('results has the newest attempt at what was dispatched by hand, and moves no cursor', async ({ world }) => {
  const [coordinator, api] = await world.team('api');
  await api.saidso('done', '--outcome', 'failed');
  await coordinator.exits(1, 'results');
  const { dispatch } = await coordinator.saidso('retry', 'api');
  const waiting = coordinator.saidso('results', '--wait');
  await world.parked(1);
  await api.saidso('done', 'fixed', '--dispatch', dispatch.id);
  expect((await waiting).results).toMatchObject([{ name: 'api', dispatch: dispatch.id, report: { summary: 'fixed' } }]);
  expect((await coordinator.saidso('wait')).events.map(({ type }) => type)).toEqual(['worker_done', 'worker_done']);
  expect(await coordinator.call('status')).not.toHaveProperty('plans');
});
