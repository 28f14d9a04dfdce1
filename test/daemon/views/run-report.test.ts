import { expect } from 'vitest';
import { METHODS } from '../../../protocol/methods.ts';
import { openPage } from '../../cli/page/support.ts';
import { readJunit, readMarkdown } from '../../report/support.ts';
import { installAgent, openMcp } from '../../support/agents.ts';
import { CHECK, does, landingScene, writes } from '../../support/landing.ts';
import { planFile, script } from '../../support/plans.ts';
import { assistantLine, beginSession, claudeTask } from '../../support/transcripts.ts';
import { test } from '../../support/world.ts';

async function reportOf(player, ...flags) {
  const facts = await player.saidso('report', ...flags);
  expect(METHODS.run_report.result.parse(facts)).toEqual(facts);
  const printed = async (...more) => {
    const { status, stdout } = await player.plain('report', ...flags, ...more);
    expect(status).toBe(0);
    return stdout;
  };
  const markdown = await printed();
  return {
    facts,
    tasks: Object.fromEntries(facts.tasks.map((task) => [task.name, task])),
    needs: facts.needs.map(({ name, type }) => `${name} ${type}`).sort(),
    markdown,
    ...readMarkdown(markdown),
    ...readJunit(await printed('--format', 'junit')),
  };
}

test('a run with land says first what landed, what did not and why, and what needs a person', async ({ world }) => {
  const s = await landingScene(world);
  const tasks = {
    good: writes('good'),
    bad: does('echo false > test/bad.sh', { 'check-attempts': 1, retries: 1 }),
    next: writes('next', { after: 'bad' }),
    edits: script('git mv test/first.sh test/other.sh; saidso done Moved --because "A better name"'),
  };
  await s.plan(tasks, { land: 'night', defaults: { check: CHECK } }, 1);
  const { tasks: facts, needs, markdown, table, mermaid, verdicts, cases } = await reportOf(s.coordinator);
  expect(facts).toMatchObject({
    good: { outcome: 'landed', landing: { commit: s.head('night') }, check: { command: CHECK, state: 'passed', output: null } },
    bad: { outcome: 'failed', check: { state: 'failed' }, attempts: [{ state: 'failed' }, { state: 'failed' }] },
    next: { outcome: 'blocked', check: { state: 'not_run' }, attempts: [] },
    edits: { outcome: 'held', because: 'A better name', changes: { tests: ['test/first.sh'] } },
  });
  expect(needs).toEqual(['bad task_failed', 'edits held']);
  expect(markdown.split('\n').slice(0, 9)).toEqual([
    '## Run `run-1`: 4 tasks, 1 landed, 1 blocked, 1 held, 1 failed',
    '',
    '- Landed on `night`: `good`.',
    '- Not landed:',
    expect.stringMatching(/^ {2}- `bad` failed: .*check/),
    '  - `edits` held: `A better name`',
    '  - `next` blocked: `It is after bad, which failed.`',
    '- Needs a person: `bad`, `edits`.',
    '- Edited existing tests: `edits`.',
  ]);
  expect(table.at(-1)).toMatchObject({ Task: 'good', Commit: s.head('night').slice(0, 12), Check: 'passed', Attempts: '1' });
  expect(mermaid.match(/[✓✗] \w+/g).sort()).toEqual(['✓ edits', '✓ good', '✗ bad', '✗ bad']);
  expect(Object.fromEntries(verdicts)).toEqual({ good: 'passed', bad: 'failure', next: 'skipped', edits: 'failure' });
  expect(cases[1].children[0].text).toContain('FAIL test/bad.sh');

  const [, approve] = /`saidso (task approve \w+ --run \w+)`/.exec(markdown);
  await s.ok(...approve.split(' '));
  await s.results(1);
  expect((await reportOf(s.coordinator)).facts.counts).toEqual({ landed: 2, failed: 1, blocked: 1 });
});

test('without land, work waits for a merge, and then has its commit', async ({ world }) => {
  const s = await landingScene(world);
  await s.plan({ a: writes('a') });
  const before = await reportOf(s.coordinator);
  expect([before.tasks.a.outcome, before.table[0].Commit]).toEqual(['succeeded', expect.stringMatching(/^candidate \w{12}$/)]);
  expect(before.markdown).toContain('Needs a person: a merge.');
  await s.ok(.../`saidso (merge .*)`/.exec(before.markdown)[1].split(' '));
  const { tasks, markdown } = await reportOf(s.coordinator);
  expect(tasks.a).toMatchObject({ outcome: 'landed', landing: { branch: 'main', commit: s.head() } });
  expect(markdown).toContain('- Landed on `main`: `a`.\n- Needs a person: nothing.');
});

test('work that cannot land is a failure with its cure, and no local path is told', async ({ world }) => {
  const s = await landingScene(world);
  s.repo.write({ a: 'mine\n' });
  const tells = script('touch b; saidso done "In $PWD/b, $SAIDSO_HOME/logs, $HOME/notes and $HOME-other."', { check: 'true' });
  const fails = does('touch c', { check: 'echo "at file://$PWD/c:1"; false', 'check-attempts': 1 });
  await s.plan({ tells, fails }, { land: 'main' }, 1);
  await s.plan({ a: does('echo work > a') }, { land: 'main' }, 1);
  const { facts, tasks, markdown, verdicts } = await reportOf(s.coordinator);
  expect([tasks.a.outcome, verdicts[2]]).toEqual(['not_landed', ['a', 'failure']]);
  expect(markdown).toMatch(/`a` cannot land: `Your uncommitted edits in \. are.*\n {2}- Next: .*git stash/);
  expect(tasks.tells.summary).toBe(`In ./b, $SAIDSO_HOME/logs, ~/notes and ${world.directory}-other.`);
  expect(tasks.fails.check.output).toContain('at file://./c:1');
  expect(JSON.stringify(facts)).not.toContain(`${world.directory}/`);
});

test('work that was given by hand is reported while it runs, also to a stranger', async ({ world }) => {
  const [coordinator, api, docs, gone] = await world.team('api', 'docs', 'gone');
  await api.saidso('done', 'x'.repeat(5000));
  await coordinator.call('dispatch', { name: 'api', task: 'More' });
  await api.call('ask', { question: 'Which port?', timeoutMs: 0 });
  await docs.saidso('done', 'No ink', '--outcome', 'failed');
  process.kill(gone.pid, 'SIGKILL');
  await coordinator.sees(gone, 'exited');
  const stranger = await world.script('stranger');
  await stranger.refused('not_found', 'report');
  const { facts, needs, markdown, mermaid, verdicts } = await reportOf(stranger, '--run', 'run-1');
  expect(facts.tasks).toMatchObject([
    { name: 'api', isTask: false, outcome: 'succeeded', summary: `${'x'.repeat(1999)}…`, changes: null, check: null },
    { name: 'docs', outcome: 'failed', reason: expect.stringContaining('No ink') },
    { name: 'gone', outcome: 'failed', cause: 'exited', attempts: [{ endedAt: expect.any(String) }] },
    { name: 'api', outcome: 'unfinished', endedAt: null, attempts: [{ endedAt: null }] },
  ]);
  expect(needs).toEqual(['api question', 'docs failure', 'gone exited']);
  expect([markdown, mermaid]).toEqual([
    expect.stringMatching(/^## Run `run-1`, still at work/),
    expect.stringContaining('▶ api'),
  ]);
  expect(verdicts.map(([, verdict]) => verdict)).toEqual(['passed', 'failure', 'failure', 'skipped']);
});

test('an empty run has a report, and a wrong format is refused', async ({ world }) => {
  const [coordinator] = await world.team();
  await coordinator.saidso('run', 'create', 'empty');
  const { markdown, cases } = await reportOf(coordinator);
  expect([markdown, cases]).toEqual(['## Run `empty`: no tasks\n\n- Needs a person: nothing.\n', []]);
  expect((await coordinator.plain('report', '--format', 'html')).status).toBe(2);
  await coordinator.refused('usage', 'report', '--format', 'junit');
  await coordinator.refused('not_found', 'report', '--run', 'other');
});

test("an agent's usage is given for each attempt, for its task and for the run", async ({ world }) => {
  installAgent(world, 'claude');
  const [coordinator] = await world.team();
  await coordinator.saidso('plan', planFile(world, { tasks: { a: claudeTask('a') } }));
  const session = await beginSession(world, await world.player('a'));
  session.write(assistantLine('one', 1000, 50_000, 200));
  await session.player.saidso('done');
  const { facts, table } = await reportOf(coordinator);
  const usage = { inputTokens: 1000, cachedTokens: 50_000, outputTokens: 200 };
  expect([facts, table[0].Tokens]).toMatchObject([{ totals: { usage }, tasks: [{ usage, attempts: [{ usage }] }] }, '1.2k']);
});

test('1,000 gated tasks are all in the facts, and the Markdown is bounded for a pull request and for a model', async ({
  world,
}) => {
  const [coordinator] = await world.team();
  const tasks = Array.from({ length: 1000 }, (_, n) => [`t${n}`, script('true', { gate: 'Now?' })]);
  await coordinator.saidso('plan', planFile(world, { tasks: Object.fromEntries(tasks) }));
  const { needs, cases, markdown } = await reportOf(coordinator);
  expect([needs.length, cases.length, markdown.length <= 60_000]).toEqual([1000, 1000, true]);
  const full = (await coordinator.plain('report', '--full')).stdout;
  expect([readMarkdown(full).table.length, full.includes('Left out')]).toEqual([1000, false]);
  const answer = await (await openMcp(coordinator, '--coordinator', '--compact')).text('run_report');
  expect([answer.length <= 16_000, answer]).toEqual([true, expect.stringMatching(/^## Run.*Left out.*--full/s)]);
});

test('the typed client, MCP and the page give the same report', async ({ world }) => {
  const [coordinator, api] = await world.team('api');
  await api.saidso('done', 'Built \x1b[2J it');
  const { markdown, facts } = await reportOf(coordinator);
  const rendered = await coordinator.evaluate(
    (given, saidso) => [saidso.reportAsMarkdown(given), saidso.reportAsJunit(given)],
    await coordinator.call('run_report'),
  );
  expect([rendered[0], readJunit(rendered[1]).verdicts]).toEqual([markdown, [['api', 'passed']]]);
  expect((await (await openMcp(coordinator, '--coordinator')).call('run_report')).tasks).toEqual(facts.tasks);
  const page = await openPage(world, { isReader: true });
  await page.shows(/p report/);
  page.keys('p');
  await page.shows(/Run run-1: 1 task, 1 succeeded[\s\S]*Report: Built \\x1b\[2J it/);
});
