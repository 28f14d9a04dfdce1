import { expect } from 'vitest';
import { child, context, hook } from '../../support/agents.ts';
import { becomes, planFile } from '../../support/plans.ts';
import { kill } from '../../support/processes.ts';
import { test } from '../../support/world.ts';

test('after a compaction a coordinator is given all that needs it, though it had read it, and no cursor moves', async ({
  world,
}) => {
  const [coordinator, api, docs, lint] = await world.team('api', 'docs', 'lint');
  const plan = `defaults: { background: true }
tasks:
  ship: { task: Ship., gate: Ship it?, command: [saidso, done] }
  build: { task: Build., command: [saidso, done, No compiler, --outcome, failed] }`;
  await coordinator.saidso('plan', planFile(world, plan));
  await becomes(coordinator, 'build', 'failed');
  const { question } = await api.call('decision_gate', { question: 'Which port?' });
  await docs.saidso('escalate', 'The wiki is down');
  await lint.saidso('done', 'Too many errors', '--outcome', 'failed');
  await coordinator.saidso('wait');
  await docs.saidso('escalate', 'Still down');

  const text = await context(coordinator, 'SessionStart', { source: 'compact' });
  for (const part of [
    `reply ${question.id}`,
    'Which port?',
    'Ship it?',
    'No compiler',
    'Still down',
    'Too many errors',
    'api (',
    'unread',
  ])
    expect(text).toContain(part);
  expect(await hook(coordinator, 'PostToolUse')).toBeUndefined();
  expect(await hook(coordinator, 'SessionStart', { agent_id: 'sub' })).toBeUndefined();
  expect(
    await hook(await child(world, coordinator, 'nested', { ownSession: true }), 'SessionStart', { session_id: 'session-2' }),
  ).toBeUndefined();
  expect((await coordinator.saidso('wait')).events).toMatchObject([{ text: 'Still down' }]);
});

test('Gemini, which has no hook after a compaction, is given its run once, with its next', async ({ world }) => {
  const [coordinator] = await world.team('api');
  expect(await hook(coordinator, 'PreCompress', { trigger: 'manual' }, 'gemini')).toBeUndefined();
  expect(await context(coordinator, 'AfterTool', {}, 'gemini')).toContain('You coordinate');
  expect(await hook(coordinator, 'AfterTool', {}, 'gemini')).toBeUndefined();
});

test('a recap of a busy run fits a hook, and ends with the way on', async ({ world }) => {
  const [coordinator, api] = await world.team('api');
  for (let n = 0; n < 12; n++) await api.call('decision_gate', { question: `${n} ${'問'.repeat(3000)}` });
  const text = await context(coordinator, 'SessionStart', {}, 'codex');
  expect(Buffer.byteLength(text)).toBeLessThanOrEqual(9000);
  expect(text).toMatch(/and more.*saidso wait/s);
});

test('a resumed session is told of its run and how to take it over, and the id grants nothing', async ({ world }) => {
  const [coordinator, api] = await world.team('api');
  await hook(coordinator, 'PostToolUse');
  await api.call('decision_gate', { question: 'Which port?' });
  const resumed = await world.script('resumed');
  expect(await hook(resumed, 'SessionStart', { source: 'resume' })).toBeUndefined();
  await kill(coordinator.pid);
  await world.killDaemon();
  await resumed.saidso('run', 'list');
  expect(await hook(resumed, 'SessionStart', { session_id: 'session-2' })).toBeUndefined();
  const text = await context(resumed, 'SessionStart', { source: 'resume' });
  expect(text).toContain('Which port?');
  const [, run] = /saidso run takeover (\w+)/.exec(text);
  expect((await resumed.plain('reply', 'api', '80', '--run', run)).status).toBe(3);
  await resumed.saidso('run', 'takeover', run);
  await resumed.saidso('reply', 'api', '80');
});
