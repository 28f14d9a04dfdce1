import { execFileSync } from 'node:child_process';
import { appendFileSync, mkdirSync, renameSync, writeFileSync } from 'node:fs';
import { expect } from 'vitest';
import { installAgent } from '../../support/agents.ts';
import { linkedOverSsh } from '../../support/hosts.ts';
import { becomes, planFile, taskNamed } from '../../support/plans.ts';
import { gone } from '../../support/processes.ts';
import { assistantLine, beginSession, claudeTask, nextLife } from '../../support/transcripts.ts';
import { test } from '../../support/world.ts';

async function scene(world, more = {}, coordinator = undefined) {
  installAgent(world, 'claude');
  const boss = coordinator ?? (await world.script('coordinator'));
  await boss.saidso('plan', planFile(world, { tasks: { a: claudeTask('a', more) } }));
  const session = await beginSession(world, await world.player('a'));
  const uses = (inputTokens, cachedTokens, outputTokens, costUsd = null) =>
    expect.poll(async () => (await taskNamed(boss, 'a')).usage).toEqual({ inputTokens, cachedTokens, outputTokens, costUsd });
  return { coordinator: boss, session, uses };
}

test("a report's result has each request once, with its subagents', and people see the totals", async ({ world }) => {
  const { coordinator, session, uses } = await scene(world);
  const folder = session.path.replace('.jsonl', '/subagents');
  mkdirSync(folder, { recursive: true });
  session.write(assistantLine('one', 1000, 50_000, 1), assistantLine('one', 1000, 50_000, 200));
  writeFileSync(
    `${folder}/agent-1.jsonl`,
    [assistantLine('sub', 300, 0, 40), assistantLine('one', 1000, 50_000, 200)]
      .map((line) => `${JSON.stringify(line)}\n`)
      .join(''),
  );
  await session.player.saidso('done');
  const { results, totals } = await coordinator.saidso('results');
  const usage = { inputTokens: 1300, cachedTokens: 50_000, outputTokens: 240, costUsd: null };
  expect([results[0].usage, totals.usage, totals.workingSince]).toEqual([usage, usage, null]);
  expect(Date.parse(results[0].endedAt)).toBeGreaterThan(Date.parse(results[0].startedAt));

  session.write({ type: 'cost-state', sessionId: session.id, totalCostUSD: 0.25 });
  await session.exit();
  await uses(1300, 50_000, 240, 0.25);
  for (const verb of ['results', 'status'])
    expect((await coordinator.plain(verb)).stdout).toMatch(
      /(?=.*TIME +TOKENS)(?=.*\ds +1\.54k \$0\.25)(?=.*1\.54k tokens, 50k cached, \$0\.25)/s,
    );
});

test('a resumed session adds only what is new, also in dollars and across a crash', async ({ world }) => {
  const { coordinator, session, uses } = await scene(world, { retries: 1 });
  session.request('one', 100, 0, 10);
  await uses(100, 0, 10);
  await world.killDaemon();
  session.request('two', 20, 5, 2);
  session.write({ type: 'cost-state', sessionId: session.id, totalCostUSD: 0.1 });
  await session.exit();
  await uses(120, 5, 12, 0.1);
  const second = await beginSession(world, await nextLife(world, 'a', session.player));
  second.request('three', 3, 0, 3);
  second.write({ type: 'cost-state', sessionId: session.id, totalCostUSD: 0.3 });
  await uses(123, 5, 15, 0.3);
  expect((await coordinator.saidso('show', 'a')).dispatch).toMatchObject({
    usage: { inputTokens: 3, costUsd: 0.2 },
    total: { usage: { inputTokens: 123 } },
  });
});

test('lines that are damaged, huge or half written are passed over, and a file that is replaced is not counted twice', async ({
  world,
}) => {
  const { session, uses } = await scene(world);
  const odd = ['"assistant"', '{"type":"assistant","message":null}', '{"type":"assistant"', '\0\ufffd'];
  appendFileSync(session.path, `${odd.join('\n')}\n`);
  session.write(assistantLine('odd', -5, '7', 1e300), assistantLine('huge', 1_000_000, 0, 0, { text: 'x'.repeat(9 * 2 ** 20) }));
  session.write(assistantLine('long', 10, 0, 0, { text: 'é'.repeat(2 ** 20) }));
  const line = `${JSON.stringify(assistantLine('split', 0, 0, 4))}\r\n`;
  appendFileSync(session.path, line.slice(0, 50));
  await uses(10, 0, 0);
  appendFileSync(session.path, line.slice(50));
  await uses(10, 0, 4);
  writeFileSync(world.path('new'), `${line}${JSON.stringify(assistantLine('after', 1))}\n`);
  renameSync(world.path('new'), session.path);
  await uses(11, 0, 4);
});

test('a transcript that is a named pipe holds nobody up', async ({ world }) => {
  const { coordinator, session } = await scene(world);
  execFileSync('sh', ['-c', 'rm "$0"; mkfifo "$0"', session.path]);
  await session.player.saidso('done');
  expect((await coordinator.saidso('results')).results).toMatchObject([{ state: 'succeeded', usage: null }]);
});

test("what an adopted session used before its task is not the task's", async ({ world }) => {
  const [coordinator] = await world.team();
  const api = await world.adopt(coordinator, 'api');
  const session = await beginSession(world, api, 'earlier');
  session.write(
    { ...assistantLine('old', 5000), timestamp: '2020-01-01T00:00:00Z' },
    { type: 'cost-state', totalCostUSD: 9 },
    assistantLine('new', 7),
  );
  await api.saidso('done');
  expect((await coordinator.saidso('results')).results[0].usage).toMatchObject({ inputTokens: 7, costUsd: null });
});

test('a far host counts, and stops its agent at the token limit while the link is down', async ({ world }) => {
  const { coordinator, far } = await linkedOverSsh(world);
  const { session, uses } = await scene(world, { host: 'far', cwd: world.directory, 'token-limit': '1k' }, coordinator);
  session.request('one', 500, 9000, 0);
  await uses(500, 9000, 0);
  await far.cut();
  session.request('two', 400, 0, 100);
  await gone(session.player.pid);
  await far.fix();
  await becomes(coordinator, 'a', 'failed');
  expect(await taskNamed(coordinator, 'a')).toMatchObject({ cause: 'token_limit', reason: 'It reached its token limit of 1k.' });
  await uses(900, 9000, 100);
  expect((await coordinator.call('status')).totals[0].usage.inputTokens).toBe(900);
});
