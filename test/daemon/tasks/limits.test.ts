import { expect } from 'vitest';
import { installAgent } from '../../support/agents.ts';
import { linkedOverSsh } from '../../support/hosts.ts';
import { CHECK, does, landingScene, writes } from '../../support/landing.ts';
import { add, becomes, planFile, script, states, taskNamed } from '../../support/plans.ts';
import { gone, isRunning, kill, until } from '../../support/processes.ts';
import { appears, awaiting, touch } from '../../support/scenes.ts';
import { beginSession, claudeTask, nextLife } from '../../support/transcripts.ts';
import { pidFrom, startShell } from '../../support/workers.ts';
import { test } from '../../support/world.ts';

/** Resolves once a limit of this length, set now, has been kept. */
async function outlast(coordinator, limit, name = 'clock') {
  await add(coordinator, name, 'exec sleep 600', '--time-limit', limit);
  await becomes(coordinator, name, 'failed');
}

test('an attempt fails at its time limit, and its retry has the files, the reason and new time', async ({ world }) => {
  const s = await landingScene(world);
  const body = `if [ -e kept ]; then saidso brief > ${world.path('brief')}; else echo > kept; echo $$ > ${world.path('pid')}; exec sleep 600; fi`;
  await s.give({ a: does(body, { 'time-limit': '1s' }) });
  const pid = await pidFrom(world, 'pid');
  expect((await s.results(1)).a).toMatchObject({
    state: 'failed',
    cause: 'time_limit',
    reason: 'It reached its time limit of 1s.',
  });
  expect(isRunning(pid)).toBe(false);
  expect(await s.coordinator.event('limit_reached')).toMatchObject({ worker: 'a', limit: 'time' });
  await s.ok('retry', 'a', '--time-limit', '90m');
  expect((await s.results()).a.proof.changes.fileCount).toBe(1);
  expect(s.lines('brief').join('\n')).toMatch(/stopped, and its files.*time limit of 1s.*Your limits: 1h 30m of work/s);
});

test('waiting for a set-up, an answer or a check uses none of the time', async ({ world }) => {
  const [coordinator] = await world.team();
  const waits = (name) => `touch ${world.path(`in-${name}`)}; ${awaiting(world, name)}`;
  const limit = ['--time-limit', '5s'];
  await add(coordinator, 'setup', 'saidso done', ...limit, '--setup', waits('setup'));
  await add(coordinator, 'asks', 'saidso ask Which; saidso done', ...limit);
  await add(coordinator, 'check', 'saidso done', ...limit, '--check', waits('check'));
  await Promise.all([appears(world, 'in-setup'), appears(world, 'in-check'), coordinator.event('question')]);
  await outlast(coordinator, '6s');
  for (const name of ['setup', 'check']) touch(world, name);
  await coordinator.saidso('reply', 'asks', 'This');
  await coordinator.exits(1, 'results', '--wait');
  expect(await states(coordinator)).toEqual({ setup: 'succeeded', asks: 'succeeded', check: 'succeeded', clock: 'failed' });
});

test('a stop for a limit is finished by the next daemon, and a cancel meanwhile outranks a retry', async ({ world }) => {
  const [coordinator] = await world.team();
  const stubborn = (name) =>
    `trap 'touch ${world.path(`${name}-asked`)}' TERM; echo $$ > ${world.path(name)}; until [ -e ${world.path('may-end')} ] && [ -e ${world.path(`${name}-asked`)} ]; do sleep 0.05; done`;
  await add(coordinator, 'a', stubborn('a'), '--time-limit', '1s');
  await add(coordinator, 'b', stubborn('b'), '--time-limit', '1s', '--retries', '5');
  const [a, b] = [await pidFrom(world, 'a'), await pidFrom(world, 'b')];
  await Promise.all([appears(world, 'a-asked'), appears(world, 'b-asked')]);
  await coordinator.saidso('task', 'cancel', 'b', '--grace', '0');
  await world.killDaemon();
  await becomes(coordinator, 'a', 'failed');
  expect([isRunning(a), isRunning(b), await states(coordinator)]).toEqual([false, false, { a: 'failed', b: 'cancelled' }]);
});

test('work that was given by hand fails at its limit too, and an adopted process is only told', async ({ world }) => {
  const [coordinator] = await world.team();
  const started = await startShell(coordinator, 'started', 'exec sleep 600', '--background', '--time-limit', '1s');
  const adopted = await world.adopt(coordinator, 'adopted');
  await adopted.saidso('done');
  const { dispatch } = await coordinator.saidso('dispatch', 'adopted', 'More', '--time-limit', '1s');
  for (const each of [started, { dispatch: dispatch.id }])
    await expect
      .poll(() => coordinator.dispatchOf(each))
      .toMatchObject({ state: 'failed', settledBy: 'limit', reason: 'It reached its time limit of 1s.' });
  expect([isRunning(started.pid), isRunning(adopted.pid)]).toEqual([false, true]);
  expect((await adopted.saidso('inbox')).messages).toMatchObject([{ text: expect.stringContaining('stop work') }]);
});

test("at a run's time limit the rest is cancelled, what has succeeded lands, and more work needs more time", async ({
  world,
}) => {
  const s = await landingScene(world);
  const hangs = script(`${awaiting(world, 'go')}; echo > $SAIDSO_PORT; saidso done`);
  const gate = `touch ${world.path('landing')}; ${awaiting(world, 'land')}; ${CHECK}`;
  await s.give(
    { quick: writes('quick'), slow: hangs, later: { ...hangs, after: 'slow' } },
    { land: 'night', 'land-check': gate, 'time-limit': '1h' },
  );
  await appears(world, 'landing');
  await s.ok('run', 'set', '--time-limit', '1s');
  await world.killDaemon();
  await becomes(s.coordinator, 'slow', 'cancelled');
  touch(world, 'land');
  const cancelled = { state: 'cancelled', cause: 'time_limit', reason: 'The run reached its time limit of 1s.' };
  expect(await s.results(1)).toMatchObject({
    quick: { landing: { state: 'landed' } },
    slow: cancelled,
    later: { ...cancelled, startedAt: null },
  });
  expect((await s.refused('limit_exceeded', 'task', 'retry', '--all')).next).toContain('run set --time-limit');
  await s.refused('limit_exceeded', 'start', 'more', '--task', 't', '--background', '--', 'true');
  await s.ok('run', 'set', '--no-time-limit');
  touch(world, 'go');
  await s.ok('task', 'retry', '--all');
  await s.results();
});

test("a run's token limit counts all its agents, with those of its workers' runs, and stops a far one", async ({ world }) => {
  installAgent(world, 'claude');
  const { coordinator } = await linkedOverSsh(world);
  const tasks = {
    far: claudeTask('far', { host: 'far', cwd: world.directory }),
    lead: claudeTask('lead'),
    lint: script('true', { after: 'far' }),
  };
  expect((await coordinator.saidso('plan', planFile(world, { 'token-limit': '1,000', tasks }))).warning).toMatch(
    /does not count.*: lint\./,
  );
  const [far, lead] = [await beginSession(world, await world.player('far')), await world.player('lead')];
  await lead.saidso('start', 'helper', '--agent', 'claude', '--task', 't', '--background', '--env', 'PLAYER=helper');
  const helper = await beginSession(world, await world.player('helper'));
  far.request('one', 600, 1_000_000, 0);
  await expect.poll(async () => (await coordinator.call('status')).totals[0].usage?.inputTokens).toBe(600);
  expect(await states(coordinator)).toEqual({ far: 'running', lead: 'running', lint: 'waiting' });
  helper.request('one', 300, 0, 100);
  const { results } = await coordinator.exits(1, 'results', '--wait');
  expect(results.map(({ state, cause }) => `${state} ${cause}`)).toEqual(Array(3).fill('cancelled token_limit'));
  await Promise.all([far.player, lead, helper.player].map(({ pid }) => gone(pid)));
});

test('a token limit that could not be kept is refused, wherever it is given', async ({ world }) => {
  const [coordinator, api] = await world.team('api');
  const limit = ['--token-limit', '5k'];
  await api.saidso('done', '--outcome', 'failed');
  for (const words of [
    ['start', 'w', '--task', 't', '--background', ...limit, '--', 'true'],
    ['task', 'add', 'w', 't', '--background', ...limit, '--', 'true'],
    ['plan', planFile(world, { tasks: { w: script('true', { 'token-limit': 5000 }) } })],
    ['plan', planFile(world, { 'token-limit': 5000, tasks: { w: script('true') } }, 'other.yaml')],
    ['start', 'w', '--task', 't', '--agent', 'pi', ...limit],
    ['start', 'w', '--task', 't', '--agent', 'opencode', '--background', ...limit, '--', '--format', 'default'],
    ['dispatch', 'api', 't', ...limit],
    ['retry', 'api', ...limit],
  ])
    expect((await coordinator.refused('invalid_params', ...words)).message).toContain('cannot have a token limit');
  expect(await states(coordinator)).toEqual({});
});

test('stopping a lead cancels its runs, all the way down and behind a link, and says so', async ({ world }) => {
  const { coordinator, far } = await linkedOverSsh(world);
  const lead = await far.start('lead');
  const middle = await world.start(lead, 'middle');
  await add(middle, 'leaf', `echo $$ > ${world.path('pid')}; exec sleep 600`);
  await add(middle, 'later', `touch ${world.path('later')}`, '--after', 'leaf');
  const leaf = await pidFrom(world, 'pid');
  expect((await coordinator.saidso('stop', 'lead')).warning).toMatch(/It coordinated run-\d, whose tasks are cancelled/);
  await Promise.all([gone(middle.pid), gone(leaf)]);
  const listed = () => JSON.parse(world.saidso(['status', '--all', '--json', '--home', far.home]).stdout);
  await until('every run to rest', () => listed().totals.every(({ workingSince }) => workingSince === null));
  expect(listed().dispatches.map(({ worker, state, reason }) => [worker, state, reason])).toEqual([
    ['lead', 'stopped', null],
    ['middle', 'stopped', 'Worker lead, which coordinated its run, was stopped or closed.'],
    ['leaf', 'stopped', 'Worker middle, which coordinated its run, was stopped or closed.'],
  ]);
});

test('closing a lead that has reported ends its workers, but a lead that is retried keeps them', async ({ world }) => {
  const [coordinator] = await world.team();
  await coordinator.saidso('task', 'add', 'lead', 't', '--background', '--retries', '1', '--', ...world.standIn('lead'));
  const first = await world.player('lead');
  const helper = await world.start(first, 'helper');
  await kill(first.pid);
  const second = await nextLife(world, 'lead', first);
  expect((await second.saidso('status')).dispatches).toMatchObject([{ worker: 'helper', state: 'starting' }]);
  await second.saidso('done');
  expect((await coordinator.saidso('close', 'lead')).warning).toContain('whose workers are closed');
  await gone(helper.pid);
});

test('close --all --force cancels the tasks that have not begun', async ({ world }) => {
  const [coordinator] = await world.team();
  const hangs = script('exec sleep 600');
  await coordinator.saidso('plan', planFile(world, { jobs: 1, tasks: { a: hangs, b: hangs, c: { ...hangs, after: 'a' } } }));
  await becomes(coordinator, 'a', 'running');
  expect((await coordinator.saidso('close', '--all', '--force')).warning).toContain('cancelled: b, c');
  expect([await states(coordinator), (await taskNamed(coordinator, 'b')).dispatch]).toEqual([
    { a: 'cancelled', b: 'cancelled', c: 'cancelled' },
    null,
  ]);
});

test("what a planned task's worker left running is ended, and not what another worker left", async ({ world }) => {
  const [coordinator] = await world.team();
  const leaves = (name) =>
    `setsid sh -c 'echo $$ > ${world.path(name)}; exec sleep 600' > /dev/null 2>&1 & until [ -s ${world.path(name)} ]; do sleep 0.05; done; exit 3`;
  await startShell(coordinator, 'hand', leaves('hand'), '--background');
  await coordinator.event('worker_exited');
  await add(coordinator, 'planned', leaves('planned'));
  const [hand, planned] = [await pidFrom(world, 'hand'), await pidFrom(world, 'planned')];
  await gone(planned);
  expect(isRunning(hand)).toBe(true);
});

test('a worker that works on beside its open question uses its time, and one that waits does not', async ({ world }) => {
  const [coordinator] = await world.team();
  const beats = 'while saidso heartbeat; do sleep 0.2; done';
  await add(coordinator, 'blocked', `(${beats}) > /dev/null & saidso ask Which; saidso done`, '--time-limit', '5s');
  await add(coordinator, 'works', `saidso ask Which --timeout 0; ${beats}; sleep 600`, '--time-limit', '7s');
  await becomes(coordinator, 'works', 'failed');
  await coordinator.saidso('reply', 'blocked', 'This');
  await becomes(coordinator, 'blocked', 'succeeded');
});

test("a report that is being checked at a run's limit gets its verdict, and an exited lead's workers are ended", async ({
  world,
}) => {
  const [coordinator] = await world.team();
  const check = (name, status) => ['--check', `touch ${world.path(name)}; ${awaiting(world, 'go')}; exit ${status}`];
  await add(coordinator, 'true', 'saidso done', ...check('true', 0));
  await add(coordinator, 'false', 'saidso done; sleep 600', ...check('false', 1));
  await add(
    coordinator,
    'lead',
    `saidso task add leaf t --background -- sh -c 'echo $$ > ${world.path('pid')}; exec sleep 600'; exit 1`,
  );
  const [leaf] = await Promise.all([
    pidFrom(world, 'pid'),
    appears(world, 'true'),
    appears(world, 'false'),
    becomes(coordinator, 'lead', 'failed'),
  ]);
  await coordinator.saidso('run', 'set', '--time-limit', '1ms');
  await gone(leaf);
  touch(world, 'go');
  await coordinator.exits(1, 'results', '--wait');
  expect(await states(coordinator)).toEqual({ true: 'succeeded', false: 'cancelled', lead: 'failed' });
});

test('each plan of a run at rest has the whole of its token limit', async ({ world }) => {
  installAgent(world, 'claude');
  const [coordinator] = await world.team();
  for (const [at, name] of ['a', 'b'].entries()) {
    await coordinator.saidso('plan', planFile(world, { 'token-limit': 1000, tasks: { [name]: claudeTask(name) } }));
    const session = await beginSession(world, await world.player(name));
    session.request(name, 700);
    await expect.poll(async () => (await coordinator.call('status')).totals[0].usage?.inputTokens).toBe(700 * (at + 1));
    await session.player.saidso('done');
  }
  await coordinator.saidso('results');
});
