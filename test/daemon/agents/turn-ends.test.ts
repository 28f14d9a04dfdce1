import { appendFileSync } from 'node:fs';
import { expect } from 'vitest';
import { turnEndingIn } from '../../../src/profiles/transcripts.ts';
import { agentOf, context, disguised, eventText, hook } from '../../support/agents.ts';
import { FarHost } from '../../support/hosts.ts';
import { test } from '../../support/world.ts';

const MIGRATE = { tool_name: 'Bash', tool_input: { command: 'npm run migrate' } };
const printed = async (player, ...args) => (await player.plain(...args)).stdout;

test('an error ends the turn at once, with its cause and words, and mail then wakes the agent', async ({ world }) => {
  const [coordinator, api] = await world.tmuxTeam('api');
  await hook(api, 'SessionStart');
  const failure = { error: 'rate_limit', last_assistant_message: 'Resets at 5pm\u001b[2J' };
  expect(await hook(api, 'StopFailure', failure)).toBeUndefined();
  const sleeping = api.plain('wake', 'claude', { input: eventText('StopFailure', failure) });
  await hook(api, 'Notification', { notification_type: 'idle_prompt' });
  expect(await coordinator.events()).toMatchObject([{ cause: 'rate_limit', lastMessage: failure.last_assistant_message }]);
  for (const verb of ['wait', 'status']) {
    const text = await printed(coordinator, verb);
    expect(text).toMatch(/rate_limit.*Resets at 5pm.*tell api TEXT\n/s);
    expect(text).not.toContain('\u001b');
  }
  await coordinator.saidso('tell', 'api', 'Try again');
  expect(await sleeping).toMatchObject({ status: 2, stderr: expect.stringContaining('Try again') });
  expect((await agentOf(coordinator, 'api')).detail).toBeUndefined();
});

test('of a long last message the end is kept, and of a long command the start', async ({ world }) => {
  const [coordinator, api] = await world.team('api');
  await hook(api, 'SessionStart');
  await hook(api, 'PermissionRequest', { tool_name: 'Bash', tool_input: { command: `rm ${'😀'.repeat(100_000)}` } });
  await hook(api, 'Stop', { stop_hook_active: true, last_assistant_message: `${'😀'.repeat(100_000)} Cents or floats?` });
  expect((await agentOf(coordinator, 'api')).detail).toMatch(/floats\?$/);
  const [{ command }, { lastMessage }] = await coordinator.events();
  expect([command, lastMessage]).toEqual([
    expect.stringMatching(/^rm .{1,2000}…$/),
    expect.stringMatching(/^….{1,2000}floats\?$/),
  ]);
});

test('each request for permission is told with its tool and command', async ({ world }) => {
  const [coordinator, api, docs] = await world.tmuxTeam('api', 'docs');
  await hook(api, 'PermissionRequest', MIGRATE);
  await hook(api, 'Notification', { notification_type: 'permission_prompt' });
  await hook(api, 'PermissionRequest', { tool_name: 'Write', tool_input: { file_path: '/etc/motd', content: 'Hello' } });
  const details = { type: 'exec', command: 'make' };
  await hook(docs, 'Notification', { session_id: 'session-2', notification_type: 'ToolPermission', details }, 'gemini');
  expect((await coordinator.events()).map(({ tool, command }) => [tool, command])).toEqual([
    ['Bash', 'npm run migrate'],
    ['Write', '/etc/motd'],
    ['exec', 'make'],
  ]);
  expect(await printed(coordinator, 'wait')).toMatch(/permission for Bash.*npm run migrate.*saidso attach api/s);
});

test('two requests that differ only at their ends are both told', async ({ world }) => {
  const [coordinator, api] = await world.tmuxTeam('api');
  for (const end of ['a', 'b'])
    await hook(api, 'PermissionRequest', { ...MIGRATE, tool_input: { command: `${'x'.repeat(600)}${end}` } });
  expect(await coordinator.events()).toHaveLength(2);
});

test('a headless agent is said to have been denied, once for each call, and goes on working', async ({ world }) => {
  const [coordinator, api] = await world.team('api');
  const headless = await disguised(world, Object.assign(api, { ownSession: false }), 'headless', 'claude', 'go', '-p');
  for (let times = 0; times < 2; times++) await hook(headless, 'PermissionRequest', MIGRATE);
  expect(await coordinator.events()).toMatchObject([{ type: 'permission_needed', denied: true, command: 'npm run migrate' }]);
  expect(await agentOf(coordinator, 'api')).toMatchObject({ activity: 'working' });
  const text = await printed(coordinator, 'wait');
  expect(text).toContain('was denied permission');
  expect(text).not.toMatch(/attach|pane/);
});

const ESCAPED = { type: 'user', message: { content: [{ type: 'text', text: '[Request interrupted by user for tool use]' }] } };
const OUT_OF_USAGE = {
  type: 'event_msg',
  payload: { type: 'task_complete', error: { message: 'You’ve hit your limit.', codex_error_info: 'usage_limit_exceeded' } },
};
const REFUSED = { type: 'error', content: '[API Error: No quota]' };

/** Adds records to a transcript, and returns the field of a hook that names it. */
function transcribe(world, records, timestamp = new Date()) {
  appendFileSync(world.path('transcript'), records.map((record) => `${JSON.stringify({ ...record, timestamp })}\n`).join(''));
  return { transcript_path: world.path('transcript') };
}

test.for([
  ['claude', ESCAPED, { cause: 'interrupted' }],
  ['codex', OUT_OF_USAGE, { cause: 'usage_limit_exceeded', lastMessage: 'You’ve hit your limit.' }],
  ['gemini', { type: 'info', content: 'Request cancelled.' }, { cause: 'interrupted' }],
])(
  'an ending that %s tells only its transcript is seen, also across a restart, and an earlier one is not',
  async ([agent, record, told], { world }) => {
    const [coordinator, api, docs] = await world.tmuxTeam('api', 'docs');
    await hook(api, 'SessionStart', transcribe(world, [record], new Date(0)), agent);
    // The daemon reads both in one look, so once it has seen the ending of docs it has passed over that of api.
    await hook(docs, 'SessionStart', { session_id: 'session-2', transcript_path: world.path('other') });
    appendFileSync(world.path('other'), JSON.stringify({ ...ESCAPED, timestamp: new Date() }));
    expect(await coordinator.event('worker_idle')).toMatchObject({ worker: 'docs' });
    expect(await agentOf(coordinator, 'api')).toMatchObject({ activity: 'working' });
    await world.killDaemon();
    transcribe(world, [record, { type: 'bookkeeping' }]);
    expect(await coordinator.event('worker_idle', 2)).toMatchObject({ worker: 'api', needsInject: true, ...told });
    expect(await printed(coordinator, 'status')).toContain('tell api TEXT --inject');
  },
);

test('after Esc at a permission prompt, mail that waited wakes Claude Code', async ({ world }) => {
  const [coordinator, api] = await world.tmuxTeam('api');
  await hook(api, 'SessionStart', transcribe(world, []));
  await hook(api, 'PermissionRequest', MIGRATE);
  const sleeping = api.plain('wake', 'claude', { input: eventText('PermissionRequest', MIGRATE) });
  await world.parked(1);
  await coordinator.saidso('tell', 'api', 'Leave the database');
  expect(await agentOf(coordinator, 'api')).toMatchObject({ activity: 'awaiting_permission' });
  transcribe(world, [ESCAPED]);
  expect(await sleeping).toMatchObject({ status: 2, stderr: expect.stringContaining('Leave the database') });
});

test('Gemini is not reminded after an error, and keeps its reminder for a turn that really ends', async ({ world }) => {
  const [coordinator, api] = await world.team('api');
  await hook(api, 'SessionStart', {}, 'gemini');
  expect(await hook(api, 'AfterAgent', transcribe(world, [REFUSED]), 'gemini')).toBeUndefined();
  expect(await coordinator.events()).toMatchObject([{ cause: 'error', lastMessage: REFUSED.content }]);
  const later = transcribe(world, [{ type: 'user' }, { type: 'gemini' }]);
  expect((await hook(api, 'AfterAgent', later, 'gemini')).reason).toContain('have not reported');
});

test.for([
  ['a half-written line', `${JSON.stringify(ESCAPED)}\n{"type":"us`],
  ['a later prompt', `${JSON.stringify(ESCAPED)}\n{"type":"user","message":{"content":"Go on"}}\n`],
  ["the model's own words", JSON.stringify({ ...ESCAPED, type: 'assistant' })],
  ['records of another shape', 'null\n{"type":"user","message":{"content":7}}'],
])('%s is no ending', ([, text], { world }) => {
  appendFileSync(world.path('transcript'), text);
  expect(turnEndingIn('claude', world.path('transcript'))).toBeUndefined();
});

test('a command left running does not keep a turn from being over', async ({ world }) => {
  const [coordinator, api] = await world.team('api');
  const serving = { background_tasks: [{ type: 'shell', command: 'npm run dev' }] };
  await hook(api, 'SessionStart');
  expect((await hook(api, 'Stop', serving)).reason).toContain('have not reported');
  await hook(api, 'Stop', { ...serving, stop_hook_active: true });
  expect(await coordinator.events()).toMatchObject([{ type: 'worker_idle', cause: 'background' }]);
  await api.saidso('done');
  await coordinator.saidso('dispatch', 'api', 'Second task');
  expect((await hook(api, 'Stop', serving)).reason).toContain('Second task');
});

test('a turn that ends while a subagent works is only a pause, in which mail still arrives', async ({ world }) => {
  const [coordinator, api] = await world.tmuxTeam('api');
  await hook(api, 'SessionStart');
  expect(await hook(api, 'Stop', { background_tasks: [{ type: 'subagent' }] })).toBeUndefined();
  await hook(api, 'Notification', { notification_type: 'idle_prompt' });
  expect(await coordinator.events()).toEqual([]);
  await coordinator.saidso('tell', 'api', 'Mind the roses');
  expect((await api.plain('wake', 'claude', { input: eventText('Stop') })).stderr).toContain('Mind the roses');
  expect((await hook(api, 'Stop', { background_tasks: [] })).decision).toBe('block');
});

test('the advice for an agent that no hook can wake is to type, and that points it to its mail', async ({ world }) => {
  const [coordinator, api] = await world.tmuxTeam('api');
  await hook(api, 'SessionStart', {}, 'codex');
  await hook(api, 'Interrupt', {}, 'codex');
  for (const verb of ['wait', 'status']) expect(await printed(coordinator, verb)).toContain('saidso tell api TEXT --inject');
  await coordinator.saidso('tell', 'api', 'A secret', '--inject');
  await expect.poll(() => api.typed()).toMatch(/^You have a message\. Read it with: saidso inbox[^\n]*\n$/);
  expect(await context(api, 'UserPromptSubmit', {}, 'codex')).toContain('A secret');

  await hook(api, 'PermissionRequest', MIGRATE, 'codex');
  expect(await coordinator.saidso('tell', 'api', 'Wait', '--inject')).toMatchObject({
    injected: false,
    warning: expect.stringMatching(/permission.*in its inbox/),
  });
  await coordinator.refused('invalid_params', 'tell', '--all', 'Wait', '--inject');
  expect((await api.saidso('inbox')).messages).toHaveLength(1);
});

test("a remote agent's cause, words and commands reach the home", async ({ world }) => {
  const coordinator = await world.script('coordinator');
  const api = await (await new FarHost(world, coordinator, 'far').link()).start('api');
  await expect.poll(() => context(api, 'SessionStart')).toContain('task of api');
  await hook(api, 'PermissionRequest', MIGRATE);
  await hook(api, 'StopFailure', { error: 'billing_error', error_details: 'No credit' });
  expect(await coordinator.event('worker_idle')).toMatchObject({ cause: 'billing_error', lastMessage: 'No credit' });
  expect(await coordinator.event('permission_needed')).toMatchObject({ tool: 'Bash', command: 'npm run migrate' });
});
