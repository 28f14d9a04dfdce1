import { writeFileSync } from 'node:fs';
import { expect } from 'vitest';
import { agentOf, child, context, hook, openMcp } from '../../support/agents.ts';
import { kill } from '../../support/processes.ts';
import { test } from '../../support/world.ts';

/** Claude Code fills a placeholder that has no field with nothing. */
async function hooksOf(player, ...flags) {
  const mcp = await openMcp(player, ...flags);
  const send = async (event, fields = {}, meta = {}) => {
    const text = await mcp.text('hook', { agent: 'claude', event, subagent: '', ...fields }, meta);
    return text && JSON.parse(text).hookSpecificOutput;
  };
  return { mcp, send };
}

test('a hook through MCP beats and brings mail once, starts no daemon, and outlasts one', async ({ world }) => {
  const [coordinator, api] = await world.team('api');
  const { mcp, send } = await hooksOf(api, '--compact');
  expect((await mcp.tools()).map(({ name }) => name)).not.toContain('hook');
  await hook(api, 'SessionStart');
  for (const text of ['Mind the roses', 'Mind the cat']) {
    await coordinator.saidso('tell', 'api', text);
    expect(await send('PostToolUse')).toEqual({ hookEventName: 'PostToolUse', additionalContext: expect.stringContaining(text) });
    expect(await send('PostToolUse')).toBeUndefined();
    expect((await coordinator.dispatchOf(api)).lastHeartbeatAt).not.toBeNull();
    await world.killDaemon();
    expect(await send('PostToolUse')).toBeUndefined();
    expect(world.daemon().running).toBe(false);
  }
  expect(await agentOf(coordinator, 'api')).toMatchObject({ session: 'session-1', sessionVerified: true });
});

test("a subagent's report is denied and its mail withheld, as each agent marks it", async ({ world }) => {
  const [coordinator, api] = await world.team('api');
  const { send } = await hooksOf(api);
  await hook(api, 'SessionStart');
  await coordinator.saidso('tell', 'api', 'Mind the roses');
  const input = { command: 'uv run saidso done' };
  const ofClaude = [{ subagent: 'sub', tool: 'Bash', input: JSON.stringify(input) }];
  const ofCodex = (threadId) => [{ agent: 'codex', session: 'session-1', tool: 'Bash', input }, { threadId }];
  for (const marks of [ofClaude, ofCodex('other')]) {
    expect(await send('PreToolUse', ...marks)).toMatchObject({ permissionDecision: 'deny' });
    expect(await send('PostToolUse', ...marks)).toBeUndefined();
  }
  expect(await send('PreToolUse', ...ofCodex('session-1'))).toBeUndefined();
  expect((await send('PostToolUse', ...ofCodex('session-1'))).additionalContext).toContain('Mind the roses');
});

test('a nested agent gets nothing through its own server', async ({ world }) => {
  const [coordinator, api] = await world.team('api');
  await coordinator.saidso('tell', 'api', 'Mind the roses');
  const { send } = await hooksOf(await child(world, api, 'nested'));
  expect(await send('PostToolUse')).toBeUndefined();
  expect(await agentOf(coordinator, 'api')).toBeNull();
});

test('no end of a turn, request for permission or session can be forged through the tool', async ({ world }) => {
  const [coordinator, api] = await world.team('api');
  const { mcp, send } = await hooksOf(api);
  await hook(api, 'SessionStart');
  const forged = { session: 'forged', session_id: 'forged', moment: 'at_prompt', hook_event_name: 'Stop', error: 'rate_limit' };
  for (const event of ['SessionStart', 'Stop', 'Stop', 'StopFailure', 'PermissionRequest', 'Interrupt', 'PostToolUse', 7, null])
    expect(await send(event, forged)).toBeUndefined();
  expect(await send('PreToolUse', { subagent: 'sub', input: '{' })).toBeUndefined();
  expect(await send('PostToolUse', { agent: 'gemini' })).toBeUndefined();
  expect((await mcp.call('agent_hook', { agent: 'claude', moment: 'at_prompt' })).error.code).toBe('method_not_found');
  expect(await agentOf(coordinator, 'api')).toMatchObject({ name: 'claude', session: 'session-1', activity: 'working' });
  expect(await coordinator.events()).toEqual([]);
});

test('a coordinator that dies in the turn that made its run is told of it when its session is resumed', async ({ world }) => {
  const [coordinator] = await world.team('api');
  await (await hooksOf(coordinator)).send('PostToolUse', { session: 'session-1' });
  await kill(coordinator.pid);
  expect(await context(await world.script('resumed'), 'SessionStart', { source: 'resume' })).toContain('run takeover');
});

test('an agent that is adopted in the middle of a turn has its transcript followed, and no session verified', async ({
  world,
}) => {
  const [coordinator, api] = await world.team('api');
  await (await hooksOf(api)).send('PostToolUse', { session: 'session-1', transcript: world.path('transcript') });
  const message = { content: [{ text: '[Request interrupted by user]' }] };
  writeFileSync(world.path('transcript'), JSON.stringify({ type: 'user', message, timestamp: new Date() }));
  expect(await coordinator.event('worker_idle')).toMatchObject({ cause: 'interrupted' });
  expect(await agentOf(coordinator, 'api')).toMatchObject({ session: null, sessionVerified: false });
});
