import { expect } from 'vitest';
import { METHODS } from '../../../protocol/methods.ts';
import { disguised, openMcp } from '../../support/agents.ts';
import { test } from '../../support/world.ts';

test("only the worker's tools are offered unless more are asked for, and listing them starts no daemon", async ({ world }) => {
  const player = await world.script('agent');
  const mcp = await openMcp(player);
  const tools = await mcp.tools();
  expect(tools.map(({ name }) => name)).toEqual([
    'brief',
    'whoami',
    'worker_done',
    'heartbeat',
    'escalation',
    'ask',
    'decision_gate',
    'inbox',
  ]);
  const { inputSchema } = tools.find(({ name }) => name === 'worker_done');
  expect(inputSchema.required).toEqual(['outcome']);
  expect(Object.keys(inputSchema.properties)).toEqual(Object.keys(METHODS.worker_done.params.omit({ hint: true }).shape));
  const { error } = await mcp.call('start', { name: 'escape', command: ['true'], background: true });
  expect(error).toMatchObject({ code: 'method_not_found', next: expect.stringContaining('--coordinator') });

  const names = (await (await openMcp(player, '--coordinator')).tools()).map(({ name }) => name);
  expect(names).toEqual(expect.arrayContaining(['start', 'wait', 'reply', 'status', 'link_list', 'worker_done']));
  expect(names.filter((name) => /relay|_ack|daemon|agent_|\./.test(name))).toEqual([]);
  expect(world.daemon().running).toBe(false);
});

test('tools are fenced, and bad arguments get a typed error', async ({ world }) => {
  const [coordinator, api, docs] = await world.team('api', 'docs');
  const mcp = await openMcp(api);
  expect((await mcp.call('worker_done', { outcome: 'succeeded', dispatch: docs.dispatch })).error.code).toBe('consumer_fenced');
  expect((await mcp.call('worker_done', { outcome: 'fine' })).error.code).toBe('invalid_params');
  expect((await mcp.call('ask', { question: 'Now?', timeoutMs: 'soon' })).error.code).toBe('invalid_params');
  await world.killDaemon();
  await mcp.call('worker_done', { outcome: 'failed', summary: 'No `paint`\n' });
  expect((await coordinator.dispatchOf(api)).report).toMatchObject({ outcome: 'failed', summary: 'No `paint`\n' });
});

test('a blocking tool says "still waiting" before the limit, and how to resume', async ({ world }) => {
  const [coordinator, api] = await world.team('api');
  const mcp = await openMcp(api, '--max-wait', '50ms');
  const first = await mcp.call('ask', { question: 'Gloss?', timeoutMs: 3_600_000 });
  expect(first).toMatchObject({ stillWaiting: true, next: expect.stringContaining(`{"resume":"${first.question.id}"}`) });
  await coordinator.saidso('reply', first.question.id, 'Matt');
  expect((await mcp.call('ask', { resume: first.question.id })).question.answer).toBe('Matt');
  await mcp.call('worker_done', { outcome: 'succeeded' });
  expect(await mcp.call('brief', { wait: true })).toMatchObject({ stillWaiting: true, dispatch: null });
});

test('each event is returned once, and a cancelled wait loses none', async ({ world }) => {
  const [coordinator, api] = await world.team('api');
  const mcp = await openMcp(coordinator, '--coordinator');
  const cancelled = mcp.call('wait').catch(() => 'cancelled');
  await world.parked(1);
  await mcp.cancel();
  expect(await cancelled).toBe('cancelled');
  await world.parked(0);
  await api.saidso('escalate', 'Rain');
  expect((await mcp.call('wait', { after: 0 })).events).toMatchObject([{ text: 'Rain' }]);
  expect((await mcp.call('wait')).events).toMatchObject([{ text: 'Rain' }]);
  expect(await mcp.call('wait', { timeoutMs: 0 })).toMatchObject({ events: [], stillWaiting: true });
});

test('mail is read once, and stays unread if the reply cannot be written', async ({ world }) => {
  const [coordinator, api] = await world.team('api');
  await coordinator.saidso('tell', 'api', 'Mind the roses');
  const request = JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name: 'inbox' } });
  await api.run(['sh', '-c', 'saidso mcp > /dev/full'], { input: `${request}\n` });
  const mcp = await openMcp(api);
  expect((await mcp.call('inbox')).messages).toMatchObject([{ text: 'Mind the roses' }]);
  expect((await mcp.call('inbox')).messages).toEqual([]);
});

test("the start tool gives a worker the server's directory and environment", async ({ world }) => {
  const coordinator = await world.script('coordinator');
  const mcp = await openMcp(coordinator, '--coordinator');
  await mcp.call('start', { name: 'api', task: 'Paint', background: true, command: world.standIn('api') });
  expect(await world.player('api')).toMatchObject({ cwd: world.directory, env: { PATH: `${world.home}/bin:${world.env.PATH}` } });
  expect((await mcp.call('stop', { dispatch: 'api' })).dispatch.state).toBe('stopped');
});

test('a worker gets the variables that an agent keeps from its MCP server', async ({ world }) => {
  world.env.SHED_API_KEY = 'secret';
  const agent = await disguised(world, await world.script('shell'), 'agent', 'codex', 'exec');
  const mcp = await openMcp(agent, '--coordinator');
  await mcp.call('start', { name: 'api', background: true, command: world.standIn('api') });
  expect((await world.player('api')).env.SHED_API_KEY).toBe('secret');
});

test('a program that is no agent has trimmed its server on purpose', async ({ world }) => {
  world.env.SHED_API_KEY = 'secret';
  const mcp = await openMcp(await world.script('host'), '--coordinator');
  await mcp.call('start', { name: 'api', background: true, command: world.standIn('api') });
  expect((await world.player('api')).env.SHED_API_KEY).toBeUndefined();
});
