import { once } from 'node:events';
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { describe, expect } from 'vitest';
import { agentOf, child, context, eventText, goIdle, hook } from '../../support/agents.ts';
import { until } from '../../support/processes.ts';
import { test } from '../../support/world.ts';

describe.for([
  ['claude', 'PostToolUse', 'Stop'],
  ['codex', 'PostToolUse', 'Stop'],
  ['gemini', 'AfterTool', 'AfterAgent'],
])('%s', ([agent, afterTool, turnEnd]) => {
  test('is briefed, beats, gets mail once, is reminded once and then shows as idle', async ({ world }) => {
    const [coordinator, api] = await world.team('api');
    expect(await hook(api, 'SessionStart', { source: 'startup' }, agent)).toEqual({
      hookSpecificOutput: { hookEventName: 'SessionStart', additionalContext: expect.stringContaining('task of api') },
    });
    await coordinator.saidso('tell', 'api', 'Mind the roses');
    expect(await context(api, afterTool, {}, agent)).toContain('Mind the roses');
    expect(await hook(api, afterTool, {}, agent)).toBeUndefined();
    expect(await coordinator.dispatchOf(api)).toMatchObject({ state: 'ready', lastHeartbeatAt: expect.any(String) });

    expect(await hook(api, turnEnd, {}, agent)).toEqual({ decision: 'block', reason: expect.stringContaining(api.dispatch) });
    expect(await coordinator.events()).toEqual([]);
    expect(await hook(api, turnEnd, { stop_hook_active: true }, agent)).toBeUndefined();
    await world.killDaemon();
    expect((await coordinator.plain('status')).stdout).toMatch(/api has been idle for \d+s/);
    expect(await hook(api, turnEnd, {}, agent)).toBeUndefined();
    expect(await coordinator.events()).toMatchObject([{ type: 'worker_idle', dispatch: api.dispatch }]);

    await hook(api, afterTool, {}, agent);
    expect((await coordinator.plain('status')).stdout).not.toContain('idle');
    await api.saidso('done');
    expect(await hook(api, turnEnd, {}, agent)).toBeUndefined();
    expect(await coordinator.events('worker_idle')).toHaveLength(1);
  });
});

test('a permission prompt is shown, raised once, and keeps --inject from typing', async ({ world }) => {
  const [coordinator, api] = await world.tmuxTeam('api');
  await hook(api, 'SessionStart');
  expect(await hook(api, 'PermissionRequest', { tool_name: 'Bash' })).toBeUndefined();
  await hook(api, 'Notification', { notification_type: 'permission_prompt' });
  expect(await coordinator.events()).toMatchObject([{ type: 'permission_needed', worker: 'api' }]);
  expect((await coordinator.plain('status')).stdout).toContain('waiting for permission');
  await coordinator.saidso('abandon', 'api');
  expect((await coordinator.refused('conflict', 'dispatch', 'api', 'More', '--inject')).message).toContain('permission');
  expect(await api.typed()).toBe('');
  await hook(api, 'PostToolUse');
  expect(await agentOf(coordinator, 'api')).toMatchObject({ activity: 'working' });
});

test('Gemini is briefed again after a compaction, and not after every announcement of one', async ({ world }) => {
  const [, api] = await world.team('api');
  const gemini = (name, fields) => context(api, name, fields, 'gemini');
  await gemini('SessionStart');
  await gemini('PreCompress', { trigger: 'manual' });
  expect(await gemini('AfterTool')).toContain('task of api');
  const withTokens = (input) => {
    writeFileSync(world.path('transcript'), `${JSON.stringify({ type: 'gemini', tokens: { input } })}\n`);
    return { transcript_path: world.path('transcript'), trigger: 'auto' };
  };
  await gemini('PreCompress', withTokens(9000));
  expect(await gemini('AfterTool', withTokens(9500))).toBeUndefined();
  expect(await gemini('AfterTool', withTokens(2000))).toContain('task of api');
});

test('what does not fit a hook is pointed to, and stays unread', async ({ world }) => {
  const [coordinator, api] = await world.team('api');
  await api.saidso('done');
  const { dispatch } = await coordinator.call('dispatch', { name: 'api', task: '😀'.repeat(50_000) });
  await coordinator.call('tell', { name: 'api', text: 'x'.repeat(20_000) });
  const text = await context(api, 'SessionStart');
  expect(text.length).toBeLessThan(10_000);
  expect(text.isWellFormed()).toBe(true);
  for (const part of [`brief --dispatch ${dispatch.id}`, 'saidso done', '1 unread message']) expect(text).toContain(part);
  await goIdle(api);
  expect((await api.saidso('inbox')).messages[0].text).toHaveLength(20_000);
});

test('Codex counts bytes, so its brief is cut sooner, and mail that it would cut stays unread', async ({ world }) => {
  const [coordinator, api] = await world.team('api');
  await api.saidso('done');
  await coordinator.call('dispatch', { name: 'api', task: '棚'.repeat(5000) });
  await coordinator.call('tell', { name: 'api', text: '漆'.repeat(4000) });
  const text = await context(api, 'SessionStart', {}, 'codex');
  expect(Buffer.byteLength(text)).toBeLessThanOrEqual(9000);
  for (const part of ['棚棚\n[Cut short here.', 'saidso done', '1 unread message']) expect(text).toContain(part);
  expect(await context(api, 'PostToolUse', {}, 'codex')).not.toContain('漆');
  expect((await api.saidso('inbox')).messages[0].text).toHaveLength(4000);
});

test.for([
  [20, 3000, true],
  [20, 30_000, false],
  [30_000, 30_000, false],
])(
  'a brief with a task of %i characters and an answer of %i still says how to report',
  async ([task, size, isWhole], { world }) => {
    const [coordinator, api] = await world.team('api');
    await api.saidso('done');
    await coordinator.call('dispatch', { name: 'api', task: 't'.repeat(task) });
    const asking = api.saidso('ask', 'Which?');
    const answer = 'a'.repeat(size);
    await coordinator.call('reply', { question: (await coordinator.event('question')).question.id, answer });
    await asking;
    const text = await context(api, 'SessionStart');
    for (const part of ['The answer: aaa', 'saidso done', 'saidso escalate', 'mail are automatic']) expect(text).toContain(part);
    expect([text.includes(answer), text.includes('read all of it with the brief tool')]).toEqual([isWhole, !isWhole]);
  },
);

test('a brief with no room for every answer keeps the open question and the newest answer', async ({ world }) => {
  const [coordinator, api] = await world.team('api');
  await api.saidso('done');
  await coordinator.call('dispatch', { name: 'api', task: 't'.repeat(9000) });
  for (const answer of ['a'.repeat(900), 'No, use B']) {
    const asking = api.saidso('ask', `Which, in ${answer.length} characters?`);
    await until('the question', async () => (await coordinator.plain('reply', 'api', answer)).status === 0);
    await asking;
  }
  await api.exits(4, 'ask', 'And then?', '--timeout', '0');
  expect(await context(api, 'SessionStart')).toMatch(/newest first:\n.*still open[\s\S]*No, use B[\s\S]*aaa\n\[Cut short/);
});

test.for([
  [6000, 900, [true, true]],
  [9000, 600, [false, true]],
  [9000, 900, [false, false]],
  [20, 30_000, [true, false]],
])('a brief with a task of %i characters and a question of %i keeps the answer', async ([size, asked, areWhole], { world }) => {
  const [coordinator, api] = await world.team('api');
  await api.saidso('done');
  const [task, question] = ['t'.repeat(size), 'q'.repeat(asked)];
  await coordinator.call('dispatch', { name: 'api', task });
  const asking = api.saidso('ask', question);
  await coordinator.call('reply', { question: (await coordinator.event('question')).question.id, answer: 'Keep the table' });
  await asking;
  const text = await context(api, 'SessionStart');
  for (const part of ['The answer: Keep the table', 'mail are automatic']) expect(text).toContain(part);
  expect([text.includes(task), text.includes(question)]).toEqual(areWhole);
});

test('a long brief with many open questions still says how to report', async ({ world }) => {
  const [coordinator, api] = await world.team('api');
  await api.saidso('done');
  await coordinator.call('dispatch', { name: 'api', task: 't'.repeat(9000) });
  for (let at = 0; at < 20; at++) await api.exits(4, 'ask', `Question ${at}?`, '--timeout', '0');
  const text = await context(api, 'SessionStart');
  for (const part of ['still open', 'saidso done', 'mail are automatic']) expect(text).toContain(part);
});

test('an answer that does not fit beside the others comes with the next hook', async ({ world }) => {
  const [coordinator, api] = await world.team('api');
  await hook(api, 'SessionStart', {}, 'codex');
  for (const answer of ['甲', '乙', '丙', '丁']) {
    const { question } = await api.call('decision_gate', { question: answer });
    await coordinator.call('reply', { question: question.id, answer: answer.repeat(600) });
  }
  const told = [await hook(api, 'Stop', {}, 'codex'), await hook(api, 'Stop', {}, 'codex')].map(({ reason }) => reason);
  expect(told.join().match(/[甲乙丙丁]{600}/g)).toHaveLength(4);
});

test('a subagent beats for its worker, but gets no mail and may not report', async ({ world }) => {
  const [coordinator, api] = await world.team('api');
  const report = { tool_name: 'mcp__saidso__worker_done', tool_input: {} };
  await coordinator.saidso('tell', 'api', 'Mind the roses');
  expect(await hook(api, 'PostToolUse', { agent_id: 'sub' })).toBeUndefined();
  expect((await coordinator.dispatchOf(api)).lastHeartbeatAt).not.toBeNull();
  expect((await hook(api, 'PreToolUse', { ...report, agent_id: 'sub' })).hookSpecificOutput.permissionDecision).toBe('deny');
  expect(await hook(api, 'PreToolUse', report)).toBeUndefined();
  expect(await hook(coordinator, 'PreToolUse', { ...report, agent_id: 'sub' })).toBeUndefined();
  expect((await api.saidso('inbox')).messages).toHaveLength(1);
});

test('an agent nested under a worker is told nothing, and one behind a shim is the worker', async ({ world }) => {
  const [coordinator, api] = await world.team('api');
  await coordinator.saidso('tell', 'api', 'Mind the roses');
  const nested = await child(world, api, 'nested');
  for (const name of ['SessionStart', 'PostToolUse', 'Stop', 'Stop']) expect(await hook(nested, name)).toBeUndefined();
  expect(await agentOf(coordinator, 'api')).toBeNull();

  const program = await child(world, api, 'program', { ownSession: false });
  expect(await context(program, 'SessionStart')).toMatch(/task of api.*Mind the roses/s);
  const second = await child(world, api, 'second', { ownSession: false });
  expect(await hook(second, 'SessionStart', { session_id: 'session-2' })).toBeUndefined();
  expect(await agentOf(coordinator, 'api')).toMatchObject({ session: 'session-1' });
});

test('a hook exits 0 and says nothing to those who are no worker, whatever it is given', async ({ world }) => {
  const bystander = await world.script('bystander');
  const inputs = [
    '',
    'not json',
    'null',
    '[]',
    '{"hook_event_name":7}',
    eventText('Stop'),
    eventText('Stop', { session_id: {} }),
  ];
  const triesAll = async (player) => {
    for (const input of inputs)
      expect(await player.plain('hook', 'claude', { input })).toEqual({ status: 0, stdout: '', stderr: '' });
  };
  await triesAll(bystander);
  for (const words of [[], ['clod'], ['claude', '--nope'], ['claude', '--home', '/dev/null/x']])
    expect(await bystander.plain('hook', ...words, { input: eventText('Stop') })).toMatchObject({ status: 0, stdout: '' });
  expect(existsSync(world.home)).toBe(false);

  const [coordinator, api] = await world.team('api');
  await api.saidso('escalate', 'Rain');
  await Promise.all([triesAll(bystander), triesAll(coordinator)]);
  expect((await coordinator.saidso('log', '--all')).entries.map(({ action }) => action)).not.toContain('refused');
});

test('a hook ends by itself when the daemon does not answer, or its input stays open', async ({ world }) => {
  const player = await world.script('agent');
  mkdirSync(world.path('mute'), { mode: 0o700 });
  const mute = createServer((socket) => socket.resume()).listen(world.path('mute/saidso.sock'));
  await once(mute, 'listening');
  world.defer(() => mute.close());
  const endless = () =>
    new Promise((resolve) =>
      process.getBuiltinModule('node:child_process').spawn('saidso', ['hook', 'claude']).on('exit', resolve),
    );
  const [unanswered, status] = await Promise.all([
    player.plain('hook', 'claude', '--home', world.path('mute'), { input: eventText('Stop') }),
    player.evaluate(endless),
  ]);
  expect([unanswered.status, unanswered.stdout, status]).toEqual([0, '', 0]);
});
