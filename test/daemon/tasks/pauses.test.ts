import { expect } from 'vitest';
import { installAgent } from '../../support/agents.ts';
import { linkedOverSsh } from '../../support/hosts.ts';
import { add, becomes, planFile, script, states, taskNamed } from '../../support/plans.ts';
import { gone, isRunning } from '../../support/processes.ts';
import { beginSession, claudeTask, nextLife } from '../../support/transcripts.ts';
import { test } from '../../support/world.ts';

const inSeconds = (seconds) => Math.ceil(Date.now() / 1000) + seconds;
const waits = (coordinator, name) =>
  expect.poll(() => taskNamed(coordinator, name)).toMatchObject({ state: 'queued', cause: 'usage_limit' });
const waitEnd = async (coordinator) => Date.parse((await coordinator.call('status')).plans[0].waits[0].until);

async function scene(world, plan, coordinator = undefined) {
  installAgent(world, 'claude');
  const boss = coordinator ?? (await world.script('coordinator'));
  await boss.saidso('plan', planFile(world, plan));
  return { coordinator: boss, session: await beginSession(world, await world.player('a')) };
}

test("at a usage limit a task gives up its place, holds back only its agent's tasks, and a retry ends the wait", async ({
  world,
}) => {
  const tasks = { a: claudeTask('a'), b: claudeTask('b'), c: claudeTask('c'), other: script('saidso done') };
  const { coordinator, session } = await scene(world, { jobs: 1, tasks });
  const resetsAt = inSeconds(7200);
  session.meetLimit(resetsAt);
  await gone(session.player.pid);
  await becomes(coordinator, 'other', 'succeeded');
  await world.killDaemon();
  const reason = `It waits until ${new Date(resetsAt * 1000).toISOString().replace('.000', '')}, for the usage limit of claude.`;
  for (const name of 'abc')
    expect(await taskNamed(coordinator, name)).toMatchObject({ state: 'queued', cause: 'usage_limit', reason });
  expect((await coordinator.plain('status')).stdout).toMatch(
    /claude is at its usage limit, and its tasks wait until \d\d:\d\d \(in [12]h/,
  );
  expect(world.hasPlayer('b')).toBe(false);
  await coordinator.saidso('task', 'retry', 'a');
  await world.player('b');
});

test.for(['here', 'far'])(
  'a task %s resumes its session at the reset, with no retry used and the tokens that were left',
  async (where, { world }) => {
    const { coordinator: linked } = where === 'far' ? await linkedOverSsh(world) : {};
    const a = claudeTask('a', { 'token-limit': 1000, ...(linked && { host: 'far', cwd: world.directory }) });
    const { coordinator, session } = await scene(world, { tasks: { a } }, linked);
    const resetsAt = inSeconds(3);
    session.request('one', 700);
    session.meetLimit(resetsAt);
    await session.exit();
    const second = await beginSession(world, await nextLife(world, 'a', session.player));
    const { dispatch, text } = await second.player.saidso('brief');
    expect(Date.parse(dispatch.createdAt)).toBeGreaterThanOrEqual(resetsAt * 1000);
    expect([second.player.argv.includes('--resume'), second.id, text]).toEqual([
      true,
      session.id,
      expect.stringContaining('met its usage limit'),
    ]);
    second.request('two', 300);
    await becomes(coordinator, 'a', 'failed');
    expect((await taskNamed(coordinator, 'a')).cause).toBe('token_limit');
  },
);

test.for([
  ['only its hook tells of it', () => {}],
  ['its time has passed', (session) => session.meetLimit(inSeconds(-60))],
  ['its time is absurd', (session) => session.meetLimit(inSeconds(1e9))],
])('the wait for a usage limit is a minute when %s', async ([, write], { world }) => {
  const { coordinator, session } = await scene(world, { tasks: { a: claudeTask('a') } });
  const before = Date.now();
  write(session);
  await session.fire('StopFailure', { error: 'rate_limit' });
  await waits(coordinator, 'a');
  const end = await waitEnd(coordinator);
  expect([end >= before + 60_000, end <= Date.now() + 60_000]).toEqual([true, true]);
});

test('a refusal that the agent has got past is no usage limit, and a worker that was started by hand stays', async ({
  world,
}) => {
  const { coordinator, session } = await scene(world, { tasks: { a: claudeTask('a') } });
  session.write({ type: 'assistant', error: 'rate_limit', timestamp: new Date().toISOString() });
  session.request('after', 5);
  await session.exit();
  await becomes(coordinator, 'a', 'failed');

  await coordinator.saidso('start', 'hand', '--agent', 'claude', '--task', 't', '--background', '--env', 'PLAYER=hand');
  const hand = await beginSession(world, await world.player('hand'));
  hand.meetLimit(inSeconds(600));
  await expect.poll(async () => (await coordinator.saidso('log')).entries.at(-1).action).toBe('limit_met');
  expect(isRunning(hand.player.pid)).toBe(true);
  await hand.exit();
  await expect
    .poll(async () => (await coordinator.call('results')).results[1].reason)
    .toMatch(/claude met its usage limit, which resets at/);
});

test('launches slow down while workers die at once, until one calls in', async ({ world }) => {
  const [coordinator] = await world.team();
  const waiter = { ...script(''), command: world.standIn('late') };
  const tasks = { late: waiter, dies: script('echo no quota left; exit 1', { retries: 100 }) };
  await coordinator.saidso('plan', planFile(world, { tasks }));
  const starts = async () =>
    (await coordinator.call('status')).dispatches
      .filter(({ worker }) => worker === 'dies')
      .map(({ createdAt }) => Date.parse(createdAt));
  await expect.poll(async () => (await starts()).length).toBeGreaterThanOrEqual(4);
  const times = await starts();
  expect([1, 2, 3].map((at) => times[at] - times[at - 1] >= 500 * 2 ** at)).toEqual([true, true, true]);
  await expect
    .poll(async () => (await taskNamed(coordinator, 'dies')).reason)
    .toMatch(/died soon after.*Its last words: no quota left/);
  await coordinator.saidso('task', 'cancel', 'dies');
  await add(coordinator, 'next', 'saidso done');
  await (await world.player('late')).saidso('heartbeat');
  expect((await coordinator.call('status')).plans[0].waits).toBeUndefined();
  await becomes(coordinator, 'next', 'succeeded');
});

test('an agent whose hook has called, and whose model never answered, has died at once', async ({ world }) => {
  const { coordinator, session } = await scene(world, { tasks: { a: claudeTask('a', { retries: 1 }) } });
  await session.fire('StopFailure', { error: 'authentication_failed' });
  const before = Date.now();
  await session.exit();
  const second = await beginSession(world, await nextLife(world, 'a', session.player));
  expect(Date.parse((await second.player.saidso('brief')).dispatch.createdAt)).toBeGreaterThanOrEqual(before + 1000);
  await second.fire('PermissionRequest', { tool_name: 'Bash', tool_input: { command: 'make deploy' } });
  await second.exit();
  await becomes(coordinator, 'a', 'failed');
  expect((await taskNamed(coordinator, 'a')).reason).toBe(
    'It exited with SIGKILL, without a report. It was denied Bash: make deploy.',
  );
});

test('a worker that gives up after a failed check has that check in its reason', async ({ world }) => {
  const [coordinator] = await world.team();
  await add(coordinator, 'a', 'saidso done 2> /dev/null; echo I give up', '--check', 'echo 3 tests fail; false');
  await coordinator.exits(1, 'results', '--wait');
  expect([await states(coordinator), (await taskNamed(coordinator, 'a')).reason]).toEqual([
    { a: 'failed' },
    'It exited with status 0, without a report. Its check failed: 3 tests fail. Its last words: I give up',
  ]);
});
