import { expect } from 'vitest';
import { agentOf, child, context, eventText, goIdle, hook } from '../../support/agents.ts';
import { FarHost } from '../../support/hosts.ts';
import { test } from '../../support/world.ts';

const wake = (player) => player.plain('wake', 'claude', { input: eventText('Stop') });
const woken = (text) => ({ status: 2, stdout: '', stderr: expect.stringContaining(text) });
const UNWOKEN = { status: 0, stdout: '', stderr: '' };

test('the next dispatch reaches an agent at the end of its turn, or with its next prompt', async ({ world }) => {
  const [coordinator, api] = await world.team('api');
  await api.saidso('done');
  const { dispatch } = await coordinator.saidso('dispatch', 'api', 'Second task');
  expect(await hook(api, 'Stop', { stop_hook_active: true }, 'codex')).toEqual({
    decision: 'block',
    reason: expect.stringContaining('Second task'),
  });
  await api.saidso('done', '--dispatch', dispatch.id);
  await coordinator.saidso('dispatch', 'api', 'Third task');
  expect(await context(api, 'UserPromptSubmit', {}, 'codex')).toContain('Third task');
  expect(await hook(api, 'UserPromptSubmit', {}, 'codex')).toBeUndefined();
});

test('an idle Claude Code is woken for mail, an answer and its next task, also after a restart of the daemon', async ({
  world,
}) => {
  const [coordinator, api] = await world.tmuxTeam('api');
  await hook(api, 'SessionStart');
  const { question } = await api.call('decision_gate', { question: 'Gloss?' });
  const sleepsUntil = async (text, cause) => {
    await goIdle(api);
    const sleeping = wake(api);
    await world.parked(1);
    await cause();
    expect(await sleeping).toEqual(woken(text));
    expect(await agentOf(coordinator, 'api')).toMatchObject({ activity: 'working' });
  };
  await sleepsUntil('Mind the roses', () => coordinator.saidso('tell', 'api', 'Mind the roses'));
  await sleepsUntil('Matt', () => coordinator.saidso('reply', question.id, 'Matt'));
  expect((await api.saidso('done')).dispatch.unreadAtReport).toBe(0);
  await sleepsUntil('Second task', async () => {
    await world.killDaemon();
    await coordinator.saidso('dispatch', 'api', 'Second task');
  });
  expect(await api.typed()).toBe('');
});

test('only the newest wait of an agent stays, and none once it is at work', async ({ world }) => {
  const [, api] = await world.tmuxTeam('api');
  const first = wake(api);
  await world.parked(1);
  const second = wake(api);
  expect(await first).toEqual(UNWOKEN);
  await hook(api, 'UserPromptSubmit');
  expect(await second).toEqual(UNWOKEN);
});

test('nobody waits who could not be woken: no party, a nested agent, or one with no terminal', async ({ world }) => {
  const stranger = await world.inPane('stranger');
  expect(await wake(stranger)).toEqual(UNWOKEN);
  expect(world.daemon().running).toBe(false);
  const [coordinator, api] = await world.tmuxTeam('api');
  const headless = await world.start(coordinator, 'headless', '--background');
  for (const player of [stranger, headless, await child(world, api, 'nested')]) expect(await wake(player)).toEqual(UNWOKEN);
});

test('an idle coordinator is told of each event once, and wait still returns it', async ({ world }) => {
  const [coordinator, api] = await world.tmuxTeam('api');
  const sleeping = wake(coordinator);
  await world.parked(1);
  await api.saidso('escalate', 'Rain');
  expect(await sleeping).toEqual(woken('escalation from api'));
  expect(await hook(coordinator, 'Stop', {}, 'codex', 'wake')).toBeUndefined();
  await api.saidso('done');
  expect(await hook(coordinator, 'Stop', {}, 'codex', 'wake')).toEqual({
    decision: 'block',
    reason: expect.stringContaining('worker_done from api'),
  });
  expect((await coordinator.saidso('wait')).events).toHaveLength(2);
});

test('a coordinator with news in many runs is told of every one in the end', async ({ world }) => {
  const [coordinator] = await world.team();
  const names = ['a', 'b', 'c', 'd', 'e', 'f'];
  for (const name of names) {
    await coordinator.saidso('run', 'create', name);
    await (await world.start(coordinator, name)).saidso('done');
  }
  const runsTold = async () => {
    const { reason } = await hook(coordinator, 'Stop', {}, 'codex', 'wake');
    return [...reason.matchAll(/Your saidso run (\w+)/g)].map(([, name]) => name);
  };
  expect([...(await runsTold()), ...(await runsTold())].sort()).toEqual(names);
});

test("a remote agent's session and idleness reach the home", async ({ world }) => {
  const coordinator = await world.script('coordinator');
  const api = await (await new FarHost(world, coordinator, 'far').link()).start('api');
  await expect.poll(() => context(api, 'SessionStart')).toContain('task of api');
  await goIdle(api);
  expect(await coordinator.event('worker_idle')).toMatchObject({ dispatch: api.dispatch });
  expect(await agentOf(coordinator, 'api')).toMatchObject({ session: 'session-1', sessionVerified: true, activity: 'idle' });
});
