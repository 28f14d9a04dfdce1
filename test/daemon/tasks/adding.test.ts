import { mkdirSync } from 'node:fs';
import { expect } from 'vitest';
import { openMcp } from '../../support/agents.ts';
import { becomes, planFile, read, script, states } from '../../support/plans.ts';
import { until } from '../../support/processes.ts';
import { Repository } from '../../support/repository.ts';
import { awaiting, touch } from '../../support/scenes.ts';
import { test } from '../../support/world.ts';

const HEAD = "defaults: { background: true, command: [sh, -c, 'echo ran >> trace; saidso done'] }\ntasks:\n  first: Go.\n";

test.for([
  ['  b: { task: t, after: [frist] }', 'invalid_params', /line 4: b is after frist.* Did you mean first\?/],
  ['  b:\n    task: t\n    after:\n      - first\n      - first\n      - nope', 'invalid_params', /line 9: b is after nope/],
  ['  b: { task: t, after: b }', 'invalid_params', /line 4: .*cycle.*: b is after b\./],
  ['  b: { task: t, after: c }\n  c: { task: t, after: b }', 'invalid_params', /line 5: .*: c is after b is after c\./],
  ['  b:\n    task: t\n    cwd: nowhere', 'invalid_params', /line 6: The working directory/],
  ['  b:\n    task: t\n    worktree: true', 'invalid_params', /line 6: .* not in a git checkout/],
  ['  b:\n    task: t\n    host: nowhere', 'not_found', /line 6: There is no link nowhere/],
  ['  b:\n    task: t\n    schema: { type: nonsense }', 'invalid_params', /line 6: The schema cannot be used/],
  ['  b: { task: t, check-attempts: 2 }', 'invalid_params', /line 4: .*goes with/],
])('a plan with %j adds nothing, and gives the line', async ([line, code, message], { world }) => {
  const [coordinator] = await world.team();
  expect((await coordinator.refused(code, 'plan', planFile(world, `${HEAD}${line}\n`))).message).toMatch(message);
  expect((await coordinator.call('run_list')).runs).toEqual([]);
});

test('a plan given again adds what is new, may change what has not begun, and undoes no pause', async ({ world }) => {
  const [coordinator] = await world.team();
  const give = (rest) => coordinator.saidso('plan', planFile(world, `jobs: 2\n${HEAD}${rest}`));
  expect((await give('  b: { task: old, gate: Now?, after: first }')).added).toEqual(['first', 'b']);
  await becomes(coordinator, 'b', 'gated');
  await coordinator.saidso('run', 'jobs', '0');
  expect(await give('  b: { after: [first], gate: Now?, task: old } # the same')).toMatchObject({ added: [], jobs: 0 });
  expect((await give('  b: { task: new, after: c }\n  c: More.')).added).toEqual(['b', 'c']);
  expect(await states(coordinator)).toEqual({ first: 'succeeded', b: 'waiting', c: 'queued' });
  const changed = planFile(world, `${HEAD.replace('Go.', 'Stop.')}  d: More.\n`);
  expect((await coordinator.refused('conflict', 'plan', changed)).message).toMatch(/line 3: Task first has begun/);
  const cycle = planFile(world, `${HEAD}  c: { task: t, after: b }\n`);
  expect((await coordinator.refused('invalid_params', 'plan', cycle)).message).toMatch(/line 4: .*cycle/);
  await coordinator.saidso('run', 'jobs', '2');
  expect((await coordinator.saidso('results', '--wait')).results).toHaveLength(3);
  expect([read(world, 'trace'), (await coordinator.saidso('show', 'b')).dispatch.task]).toEqual(['ran\n'.repeat(3), 'new']);
});

test('a task that could not be launched runs once the plan has fixed it', async ({ world }) => {
  const [coordinator] = await world.team();
  const plan = (program) => planFile(world, { tasks: { a: { task: 't', background: true, command: [program, 'done'] } } });
  await coordinator.exits(1, 'plan', plan('siadso'), '--wait');
  await coordinator.saidso('plan', plan('saidso'), '--wait');
});

test("relative paths start at the plan's folder, or at the caller's for one that is piped in", async ({ world }) => {
  const [coordinator] = await world.team();
  mkdirSync(world.path('plans'));
  const plan = (name) => ({ tasks: { [name]: script(`touch ${name}; saidso done`) } });
  planFile(world, plan('filed'), 'plans/plan.yaml');
  await coordinator.saidso('plan', 'plans/plan.yaml', '--wait');
  await coordinator.saidso('plan', '-', '--wait', { input: JSON.stringify(plan('piped')) });
  const { status } = await coordinator.run([
    'bash',
    '-c',
    'saidso plan <(echo "$0") --wait',
    JSON.stringify(plan('substituted')),
  ]);
  expect([status, ...['plans/filed', 'piped', 'substituted'].map((name) => read(world, name))]).toEqual([0, '', '', '']);
});

test('a chain of 10,000 is added, blocked, drawn and cancelled, and one more task is refused', async ({ world }) => {
  const [coordinator] = await world.team();
  const tasks = Array.from({ length: 10_000 }, (_, n) => `  t${n}: { task: t${n > 0 ? `, after: t${n - 1}` : ''} }\n`).reverse();
  const file = planFile(world, `defaults: { background: true, command: [false] }\ntasks:\n${tasks.join('')}`);
  const { status, stdout } = await coordinator.plain('plan', file, '--wait');
  expect([status, stdout.match(/It is after t0, which failed/g).length]).toEqual([1, 9999]);
  expect((await coordinator.plain('task', 'list')).stdout.length).toBeLessThan(1_000_000);
  await coordinator.refused('limit_exceeded', 'task', 'add', 'more', 't', '--background', '--', 'true');
  expect((await coordinator.saidso('task', 'cancel', '--all')).tasks).toHaveLength(9999);
  expect((await coordinator.call('task_list', {})).counts).toEqual({ failed: 1, cancelled: 9999 });
});

test('a dry run draws the order, only warns of what this machine lacks, and makes nothing', async ({ world }) => {
  const [coordinator] = await world.team();
  const file = planFile(
    world,
    `defaults: { agent: claude, worktree: true }
tasks:
  ship: { after: [api, ui], gate: Ship it?, task: t }
  schema: t
  api: { after: schema, task: t }
  ui: { after: schema, task: t }
  docs: t`,
  );
  const { status, stdout, stderr } = await coordinator.plain('plan', file, '--dry-run');
  expect(stdout).toBe(`TASK      STATE    WHY
schema    queued
├ api     waiting  It waits for schema.
└ ui      waiting  It waits for schema.
  └ ship  waiting  It waits for api, ui. Then it asks: Ship it?
docs      queued
would add 5 tasks; 4 at once
`);
  expect([status, stderr]).toEqual([0, expect.stringMatching(/not in a git checkout.*not in a tmux pane/s)]);
  expect((await coordinator.call('run_list')).runs).toEqual([]);
});

test('with no terminal, progress is plain lines on standard error, and the results name the merge', async ({ world }) => {
  const repo = Repository.create(world);
  const [coordinator] = await world.team();
  const tasks = {
    a: script("echo a > a.txt; saidso done 'wrote \x1b[2Ja'", { check: 'true' }),
    b: script('exit 7'),
    c: script('true', { after: ['b'] }),
  };
  const file = planFile(world, { defaults: { worktree: true, cwd: repo.path }, tasks });
  const { status, stdout, stderr } = await coordinator.plain('plan', file, '--wait');
  expect(stderr.split('\n')).toEqual(
    expect.arrayContaining([
      'a succeeded',
      'b failed: It exited with status 7, without a report.',
      'c blocked: It is after b, which failed.',
    ]),
  );
  expect([status, stdout.replace(/\b\d+s\b */g, 'Ns    ').replace(/ +$/gm, '')]).toEqual([
    1,
    `NAME  STATE      CHECK   CHANGED       TIME  SUMMARY
a     succeeded  passed  1 file +1 -0  Ns    wrote \\x1b[2Ja
b     failed                           Ns    It exited with status 7, without a report.
c     blocked                                It is after b, which failed.
spent: Ns
1 succeeded, 1 failed, 1 blocked
next: saidso task retry b
next: saidso merge a
`,
  ]);
});

test('on a terminal, progress is live, Ctrl-C leaves the plan running, and status has what needs you on top', async ({
  world,
}) => {
  const pane = world.shell();
  const shows = (pattern) => until(String(pattern), () => pattern.test(world.screen(pane)));
  const tasks = {
    slow: script(`saidso heartbeat --phase painting; ${awaiting(world, 'go')}; saidso done`),
    broken: script('exit 1'),
    ship: script('saidso done', { gate: 'Ship it?' }),
  };
  world.type(pane, `saidso plan ${planFile(world, { tasks })} --wait; echo status $?`);
  await shows(/slow running: Its phase: painting\n(.*\n)?3 tasks: 1 gated, 1 running, 1 failed; 4 at once/);
  expect(world.screen(pane).match(/3 tasks:/g)).toHaveLength(1);
  world.tmux('send-keys', '-t', pane, 'C-c');
  await shows(/goes on running.*\n.*saidso results --wait.*saidso task cancel --all.*\nstatus 130/);
  world.type(pane, 'clear; saidso status');
  await shows(/3 tasks: .*\n! ship waits at its gate: Ship it\?\n +saidso task approve ship\n.*\n! broken failed: It exited/);
  expect(world.screen(pane)).not.toContain('saidso restart');
  touch(world, 'go');
  world.type(pane, 'clear; saidso task approve ship; saidso results --wait');
  await shows(/2 succeeded, 1 failed\nnext: saidso task retry broken/);
});

test('by MCP alone: give a plan, outwait it, open its gate and read the results', async ({ world }) => {
  const boss = await openMcp(await world.script('coordinator'), '--coordinator', '--max-wait', '200ms');
  const text = JSON.stringify({
    tasks: { a: script('saidso done made'), b: script('saidso done', { after: 'a', gate: 'Go?' }) },
  });
  expect((await boss.call('plan', { text })).added).toEqual(['a', 'b']);
  await boss.call('task_add', { name: 'c', ...script('saidso done'), after: ['b'] });
  expect(await boss.call('results', { wait: true })).toMatchObject({ stillWaiting: true });
  await boss.call('task_approve', { name: 'b' });
  await expect.poll(() => boss.call('results', { wait: true })).toMatchObject({ remaining: 0 });
  expect((await boss.call('task_list', {})).counts).toEqual({ succeeded: 3 });
});

test('a plan that blocks the last task and adds another does not end the run in between', async ({ world }) => {
  const [coordinator] = await world.team();
  const gated = (more) => script('saidso done', { gate: 'Now?', ...more });
  await coordinator.saidso('plan', planFile(world, { tasks: { dropped: gated(), last: gated() } }));
  await coordinator.saidso('task', 'cancel', 'dropped');
  await coordinator.saidso('plan', planFile(world, { tasks: { last: gated({ after: 'dropped' }), added: gated() } }));
  expect(await states(coordinator)).toEqual({ dropped: 'cancelled', last: 'blocked', added: 'gated' });
  expect(await coordinator.events('run_settled')).toEqual([]);
  await coordinator.saidso('plan', planFile(world, { tasks: { added: gated({ after: 'dropped' }) } }));
  expect(await coordinator.events('run_settled')).toHaveLength(1);
});
