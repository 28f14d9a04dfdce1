import { expect } from 'vitest';
import { openMcp } from '../../support/agents.ts';
import { becomes, script } from '../../support/plans.ts';
import { awaiting } from '../../support/scenes.ts';
import { test } from '../../support/world.ts';

const MODES = [[['--coordinator']], [['--coordinator', '--compact']]];

test.for(MODES)("with %s, every tool that is about one task takes the task's name as name", async ([flags], { world }) => {
  const [coordinator, api] = await world.team('api');
  const mcp = await openMcp(coordinator, ...flags);
  const state = async () => (await coordinator.call('dispatch_show', { dispatch: 'api' })).dispatch.state;
  const tools = await mcp.tools();
  for (const name of ['dispatch_show', 'reply', 'abandon', 'retry', 'stop']) {
    const { properties, required = [] } = tools.find((tool) => tool.name === name).inputSchema;
    expect([name, 'name' in properties, required.filter((key) => key !== 'answer')]).toEqual([name, true, []]);
  }
  expect(await mcp.text('dispatch_show', { name: 'api' })).toContain('task of api');
  const asking = api.call('ask', { question: 'Port?' });
  await coordinator.event('question');
  await mcp.text('reply', { name: 'api', answer: '80' });
  expect((await asking).question.answer).toBe('80');
  await mcp.text('abandon', { name: 'api' });
  expect(await state()).toBe('abandoned');
  await mcp.text('retry', { name: 'api', wait_for_previous: true });
  expect(await state()).toBe('starting');
  await mcp.text('stop', { name: 'api' });
  expect(await state()).toBe('stopped');
  await mcp.text('close', { name: 'api' });
  expect((await coordinator.call('status')).workers).toMatchObject([{ presence: 'closed' }]);
});

test('a wrong param gets a plain answer, and nothing is done', async ({ world }) => {
  const [coordinator] = await world.team();
  const mcp = await openMcp(coordinator, '--coordinator', '--compact');
  const start = { name: 'api', background: true, command: ['true'] };
  for (const [tool, args, answer] of [
    [
      'start',
      { ...start, checks: 'npm test' },
      /start has no param checks. Did you mean check\?\nnext: Nothing was done. start takes name, task/,
    ],
    ['start', { ...start, command: 'true' }, /command must be a list, and not text/],
    ['start', { ...start, agent: 'clod' }, /agent must be one of claude, codex/],
    ['start', { ...start, review: { agnt: 'codex' } }, /review has no key agnt. Its keys are agent, /],
    ['output', { name: 'api', lines: 0 }, /lines must be at least 1/],
    ['diff', {}, /name is missing\.\nnext: Nothing was done. diff takes name, stat, run\./],
    ['stop', {}, /stop needs the name of a task or a worker, as name/],
    ['stop', { name: 'a', dispatch: 'b' }, /Give name or dispatch, and not both/],
    ['task_approve', { task: 'api' }, /task_approve has no param task\.\nnext: .*takes name, text, run/],
  ])
    expect(await mcp.text(tool, args)).toMatch(new RegExp(`^invalid_params: .*${answer.source}`));
  expect((await coordinator.call('run_list')).runs).toEqual([]);
});

test('a report with a wrong param is still kept', async ({ world }) => {
  const [coordinator, api] = await world.team('api');
  const mcp = await openMcp(api, '--compact');
  expect(await mcp.text('worker_done', { outcome: 'succeeded', summary: 'Painted', files: 'a.ts' })).toContain(
    'files must be a list, and not text',
  );
  expect((await coordinator.dispatchOf(api)).refusals).toMatchObject([{ text: 'Painted' }]);
});

test('wait sleeps through routine events until the coordinator is needed, and skips none', async ({ world }) => {
  const [coordinator] = await world.team();
  const mcp = await openMcp(coordinator, '--coordinator');
  const flaky = `[ -e ${world.path('tried')} ] && exec saidso done; touch ${world.path('tried')}`;
  const tasks = {
    flaky: script(flaky, { retries: 1 }),
    asks: script(`${awaiting(world, 'go')}; saidso ask Port?; saidso done`, { after: 'flaky' }),
  };
  await mcp.call('plan', { text: JSON.stringify({ tasks }) });
  await becomes(coordinator, 'asks', 'running');
  expect(await mcp.call('wait', { untilNeeded: true, timeoutMs: 0 })).toMatchObject({ events: [], stillWaiting: true });
  const types = async () => (await mcp.call('wait', { untilNeeded: true })).events.map(({ type }) => type);
  const sleeping = types();
  await world.parked(1);
  await coordinator.run(['touch', world.path('go')]);
  expect(await sleeping).toEqual(['worker_exited', 'rebound', 'worker_done', 'question']);
  await mcp.call('reply', { name: 'asks', answer: '80' });
  expect(await types()).toEqual(['worker_done', 'run_settled']);
  expect(await mcp.call('wait', { untilNeeded: true })).toEqual(expect.not.objectContaining({ stillWaiting: true }));
  expect((await coordinator.plain('wait', '--until-needed')).stdout).toBe('Nothing new needs you.\nNothing is at work.\n');
});
