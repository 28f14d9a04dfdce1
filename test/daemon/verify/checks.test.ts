import { constants, existsSync, mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { filesWith } from '../../support/plans.ts';
import { gone, isRunning, kill, until } from '../../support/processes.ts';
import { pathsIn, worktreeScene } from '../../support/repository.ts';
import { appears, awaiting, touch } from '../../support/scenes.ts';
import { hasExited, pidFrom } from '../../support/workers.ts';
import { test } from '../../support/world.ts';

const states = ({ checks }) => checks.map(({ state }) => state);

/** A worker whose report waits on a check, which ends with `last` once the file `go` exists. */
async function checking(world, last = 'true', ...flags) {
  const [coordinator] = await world.team();
  const api = await world.start(
    coordinator,
    'api',
    '--check',
    `echo run >> runs; echo $$ > check.pid; ${awaiting(world, 'go')}; ${last}`,
    ...flags,
  );
  expect(await api.exits(4, 'done', 'my claim', '--data', '7', '--timeout', '0')).toMatchObject({
    checking: true,
    dispatch: { state: 'ready' },
  });
  return {
    coordinator,
    api,
    pid: await pidFrom(world, 'check.pid'),
    runs: () => readFileSync(world.path('runs'), 'utf8').split('\n').length - 1,
  };
}

const verdict = (coordinator, worker) =>
  until('a verdict', async () => (await coordinator.dispatchOf(worker)).checks.at(-1).state !== 'running');

test('a failure goes back to the worker and wakes nobody, and the last one fails the dispatch', async ({ world }) => {
  const [coordinator] = await world.team();
  const api = await world.start(
    coordinator,
    'api',
    '--check',
    'echo out; printf "\\033[31mnext: err\\a" >&2; exit 7',
    '--check-attempts',
    '2',
  );
  expect((await api.saidso('brief')).text).toContain('echo out; printf');
  expect(await api.plain('done', 'first')).toMatchObject({
    status: 3,
    stderr: expect.stringMatching(/status 7.*1 of 2.*\n {2}out\n {2}next: err\\x07\n {2}Its whole output is in .*\nnext: Fix/),
  });
  expect(await coordinator.events()).toEqual([]);
  await api.refused('check_failed', 'done', 'second');
  const check = { state: 'failed', exit: { code: 7, signal: null }, tail: 'out\nnext: err\x07' };
  expect(await coordinator.dispatchOf(api)).toMatchObject({
    state: 'failed',
    settledBy: 'check',
    report: null,
    checks: [
      { ...check, summary: 'first' },
      { ...check, summary: 'second' },
    ],
  });
  expect(await coordinator.events()).toMatchObject([{ type: 'check_failed', check }]);
  expect((await coordinator.plain('status')).stdout).toMatch(/! api failed .*Its check failed/);
  expect((await coordinator.plain('wait')).stdout).toMatch(/failed its check.*\n {2}second/);
  await api.refused('dispatch_inactive', 'done', 'third');
});

test('the same report waits for the same run, and another is a conflict whose text is kept', async ({ world }) => {
  const { coordinator, api, runs } = await checking(world);
  await api.refused('conflict', 'done', 'other words');
  const again = api.saidso('done', 'my claim', '--data', '7');
  await world.parked(1);
  touch(world, 'go');
  expect((await again).dispatch).toMatchObject({
    state: 'succeeded',
    report: { summary: 'my claim', data: 7 },
    refusals: [{ code: 'conflict', text: 'other words' }],
  });
  expect([runs(), (await coordinator.events('worker_done')).length]).toEqual([1, 1]);
});

test.for([1, 3])(
  'a failure that was not shown answers the next report, and uses none of %i attempts',
  async (attempts, { world }) => {
    const { coordinator, api, runs } = await checking(world, 'echo broken; false', '--check-attempts', attempts);
    touch(world, 'go');
    await verdict(coordinator, api);
    expect((await api.refused('check_failed', 'done', 'new words')).message).toContain('broken');
    const { checks, refusals } = await coordinator.dispatchOf(api);
    expect([runs(), checks.length, refusals.map(({ text }) => text)]).toEqual([1, 1, ['my claim', 'new words']]);
  },
);

test.for(['brief', 'hook'])(
  'such a failure also reaches the worker by its %s, and the next report is then checked',
  async (way, { world }) => {
    const { coordinator, api } = await checking(world, 'test -e fixed || { echo broken; false; }');
    touch(world, 'go');
    await verdict(coordinator, api);
    const input = JSON.stringify({ hook_event_name: 'PostToolUse', session_id: 'one', tool_name: 'Read' });
    expect((await api.plain(...(way === 'brief' ? ['brief'] : ['hook', 'claude', { input }]))).stdout).toMatch(/(\n|\\n)broken/);
    touch(world, 'fixed');
    expect(states((await api.saidso('done')).dispatch)).toEqual(['failed', 'passed']);
  },
);

test('the end of a turn does not pass a running or a rejected report for a finished task, and holds no agent in a loop', async ({
  world,
}) => {
  const { coordinator, api } = await checking(world, 'false');
  const endTurn = async () => (await api.call('agent_hook', { agent: 'codex', moment: 'turn_end', continued: true })).text;
  expect([await endTurn(), await endTurn(), await coordinator.events()]).toEqual([
    expect.stringContaining('no verdict yet'),
    null,
    [],
  ]);
  touch(world, 'go');
  await coordinator.event('worker_idle');
  expect([await endTurn(), await endTurn(), await endTurn()]).toEqual([
    expect.stringContaining('The check failed'),
    expect.stringContaining('did not count'),
    null,
  ]);
});

test.for([
  ['true', 'succeeded', 'worker_done'],
  ['false', 'failed', 'check_failed'],
])('a worker that exits meanwhile is judged by its check: %s', async ([last, state, event], { world }) => {
  const { coordinator, api } = await checking(world, last);
  await kill(api.pid);
  await hasExited(coordinator, 'api');
  expect((await coordinator.call('wait', { timeoutMs: 0 })).remaining).toBe(1);
  touch(world, 'go');
  await coordinator.sees(api, state);
  expect(await coordinator.events()).toMatchObject([{ type: event }]);
});

test.for([
  ['a report of failure', 'failed', ({ api }) => api.saidso('done', '--outcome', 'failed')],
  ['abandon', 'abandoned', ({ coordinator }) => coordinator.saidso('abandon', 'api')],
  ['stop', 'stopped', ({ coordinator }) => coordinator.saidso('stop', 'api')],
  [
    'a stop after its exit',
    'stopped',
    ({ coordinator, api }) =>
      kill(api.pid)
        .then(() => hasExited(coordinator, 'api'))
        .then(() => coordinator.saidso('stop', 'api')),
  ],
  ['close', 'stopped', ({ coordinator }) => coordinator.saidso('close', 'api', '--force')],
])('%s ends the check, and the claim is kept', async ([, state, end], { world }) => {
  const scene = await checking(world);
  await end(scene);
  await gone(scene.pid);
  expect(await scene.coordinator.dispatchOf(scene.api)).toMatchObject({
    state,
    checks: [{ state: 'failed', exit: null, summary: 'my claim' }],
    refusals: [{ text: 'my claim', data: 7 }],
  });
  await expect.poll(() => readdirSync(join(world.home, 'environments'))).toEqual([]);
});

test('a timeout ends the whole tree, and so does the end of a check that passes', async ({ world }) => {
  const [coordinator] = await world.team();
  const orphan = (name) =>
    `(env -i setsid sh -c 'trap "" TERM; echo $$ > ${name}; exec sleep 300' &); until [ -s ${name} ]; do sleep 0.02; done`;
  const slow = await world.start(
    coordinator,
    'slow',
    '--check',
    `${orphan('slow.pid')}; echo so far; sleep 300`,
    '--check-timeout',
    '3s',
  );
  const quick = await world.start(coordinator, 'quick', '--check', `${orphan('quick.pid')}; trap 'exit 0' TERM; kill 0`);
  const [{ message }] = await Promise.all([slow.refused('check_failed', 'done'), quick.saidso('done')]);
  expect(message).toMatch(/so far\n.*timed out after 3 s/s);
  expect([isRunning(await pidFrom(world, 'slow.pid')), isRunning(await pidFrom(world, 'quick.pid'))]).toEqual([false, false]);
});

test('four run at once, and the timeout of a fifth runs from its own start', async ({ world }) => {
  const [coordinator] = await world.team();
  const report = async (name, ...flags) => {
    const worker = await world.start(coordinator, name, ...flags);
    await worker.exits(4, 'done', '--timeout', '0');
    return worker;
  };
  for (const name of 'abcd') await report(name, '--check', `touch ${name}; ${awaiting(world, 'go')}`);
  for (const name of 'abcd') await appears(world, name);
  const [fifth, sixth] = [
    await report('e', '--check', 'test -e go', '--check-timeout', '3s'),
    await report('f', '--check', 'touch f'),
  ];
  await fifth.exits(4, 'done', '--timeout', '3500ms');
  expect((await coordinator.saidso('stop', sixth.dispatch)).dispatch.state).toBe('stopped');
  touch(world, 'go');
  await coordinator.sees(fifth, 'succeeded');
  expect(existsSync(world.path('f'))).toBe(false);
});

test('of a flood of output, the end is kept, within the bound of a log', async ({ world }) => {
  const [coordinator] = await world.team();
  const api = await world.start(
    coordinator,
    'api',
    '--check',
    'yes é | tr -d "\\n" | head -c 100000000; echo; echo last words; false',
  );
  await api.refused('check_failed', 'done');
  const [{ tail }] = (await coordinator.dispatchOf(api)).checks;
  expect([Buffer.byteLength(tail) <= 8192, /^é+\nlast words$/.test(tail)]).toEqual([true, true]);
  const sizes = readdirSync(join(world.home, 'logs')).map((name) => statSync(join(world.home, 'logs', name)).size);
  expect(sizes.reduce((sum, size) => sum + size)).toBeLessThan(64 * 2 ** 20);
});

test('its output blocks when the pipe is full, as programs expect', async ({ world }) => {
  const [coordinator] = await world.team();
  const api = await world.start(coordinator, 'api', '--check', 'grep ^flags /proc/self/fdinfo/2; false');
  await api.refused('check_failed', 'done');
  const [{ tail }] = (await coordinator.dispatchOf(api)).checks;
  const flags = Number.parseInt(/^flags:\s+(\d+)$/.exec(tail)[1], 8);
  expect(flags & constants.O_NONBLOCK).toBe(0);
});

test("it has its giver's environment, which is in a private file until the end, and nothing of the worker's words", async ({
  world,
}) => {
  const [coordinator] = await world.team();
  mkdirSync(world.path('there'));
  const api = await world.atPrompt('api', world.shell('-c', world.path('there')));
  await coordinator.saidso('adopt', 'api', '--pid', api.pid);
  const check = 'echo "$KEY $SAIDSO_HOME $PWD [$SAIDSO_WORKER$1$(cat)]" | tr a-z A-Z; false';
  await coordinator.saidso('dispatch', 'api', 't', '--check', check, '--check-attempts', '1', {
    env: { ...world.env, KEY: 'first-secret' },
  });
  await api.evaluate(() => process.chdir('/'));
  expect(filesWith(world.home, 'first-secret')).toEqual(['environments 600']);
  expect((await api.refused('check_failed', 'done', '$(touch pwned)')).message).toContain(
    `first-secret ${world.home} ${world.path('there')} []`.toUpperCase(),
  );
  const retried = await coordinator.saidso('retry', 'api', { env: { ...world.env, KEY: 'second-secret' } });
  expect((await api.refused('check_failed', 'done', '--dispatch', retried.dispatch.id)).message).toContain('SECOND-SECRET');
  expect((await coordinator.run(['grep', '-rl', '-e', '-secret', world.home, '--exclude=namespace'])).stdout).toBe('');
});

test('nothing under a check or a set-up can report, or come by a run, though it be an orphan with no variables', async ({
  world,
}) => {
  const [coordinator] = await world.team();
  await coordinator.saidso('run', 'create', 'main');
  const verbs = [
    'done --outcome failed --from api',
    'run create --pin $$',
    'run join main --pin $$',
    'run takeover main --force --pin $$',
    'start x --background -- true',
    'prune --older-than 0',
  ];
  writeFileSync(
    world.path('try'),
    `${verbs.map((verb) => `saidso --home ${world.home} ${verb} 2>&1 | head -1 | cut -d: -f1`).join('\n')}\ntouch "$1"`,
  );
  const line = (name) => `(env -i PATH="$PATH" setsid sh try ${name}.over > ${name} &); ${awaiting(world, `${name}.over`)}`;
  const api = await world.start(coordinator, 'api', '--setup', line('setup'), '--check', line('check'));
  expect((await api.saidso('done')).dispatch.state).toBe('succeeded');
  for (const name of ['setup', 'check'])
    expect(readFileSync(world.path(name), 'utf8')).toBe(`caller_unverified\n${'consumer_fenced\n'.repeat(5)}`);
});

test('stopping the daemon ends a check, and the next daemon runs it again, using no attempt', async ({ world }) => {
  const { api, pid, runs } = await checking(world, 'true', '--check-attempts', '1');
  world.saidso(['daemon', 'stop']);
  await gone(pid);
  touch(world, 'go');
  expect([states((await api.saidso('done', 'my claim', '--data', '7')).dispatch), runs()]).toEqual([['passed'], 2]);
});

test('accept goes round a check, on the record, with a snapshot and the data', async ({ world }) => {
  const { repo, coordinator, api } = await worktreeScene(world, undefined, '--check', 'false');
  api.tree.write({ 'new.txt': 'new\n' });
  await api.refused('check_failed', 'done', 'flaky test', '--data', '{"a":1}');
  const { dispatch } = await coordinator.saidso('accept', (await coordinator.dispatchOf(api)).refusals[0].id);
  expect([dispatch.settledBy, dispatch.report.data, states(dispatch), pathsIn(dispatch)]).toEqual([
    'coordinator',
    { a: 1 },
    ['failed'],
    ['new.txt'],
  ]);
  await coordinator.saidso('merge', 'api', '--no-check', { cwd: repo.path });
  expect(repo.read('new.txt')).toBe('new\n');
});

test('a check that was cut short is not shown as one that failed', async ({ world }) => {
  const { coordinator, api } = await checking(world);
  await coordinator.saidso('abandon', 'api');
  expect((await coordinator.dispatchOf(api)).checks).toMatchObject([{ cutShort: true }]);
  expect((await coordinator.plain('status')).stdout).toMatch(/check cut short$/m);
  expect((await coordinator.plain('show', 'api')).stdout).toContain('check 1 cut short');
});

test('a report that failed its check still raises an event when a stranger sends it', async ({ world }) => {
  const [coordinator] = await world.team();
  const api = await world.start(coordinator, 'api', '--check', 'false');
  await api.refused('check_failed', 'done', 'my work');
  const stranger = await world.script('stranger');
  await stranger.refused('caller_unverified', 'done', 'my work', '--dispatch', api.dispatch);
  expect(await coordinator.events('report_refused')).toMatchObject([{ refusal: { code: 'caller_unverified', text: 'my work' } }]);
});

test("after a rebind, the check judges the new process's directory", async ({ world }) => {
  const [coordinator] = await world.team();
  const api = await world.start(coordinator, 'api', '--check', 'test -e green');
  touch(world, 'green');
  mkdirSync(world.path('clone'));
  const heir = await world.script('heir', ['env', '-C', world.path('clone')]);
  await coordinator.saidso('rebind', 'api', '--pid', heir.pid);
  await heir.refused('check_failed', 'done');
  touch(world, 'clone/green');
  await heir.saidso('done');
  expect(states(await coordinator.dispatchOf(api))).toEqual(['failed', 'passed']);
});

test('a report that waits for its check is judged where it was made, however often the worker is rebound', async ({ world }) => {
  const { coordinator, api } = await checking(world, 'test -e green');
  for (const name of ['second', 'third']) {
    mkdirSync(world.path(name));
    touch(world, `${name}/green`);
    const heir = await world.script(`in-${name}`, ['env', '-C', world.path(name)]);
    await coordinator.saidso('rebind', 'api', '--pid', heir.pid);
  }
  // The next daemon runs the check afresh.
  await world.killDaemon();
  touch(world, 'go');
  await verdict(coordinator, api);
  expect((await coordinator.dispatchOf(api)).checks).toMatchObject([{ state: 'failed', exit: { code: 1 } }]);
});
