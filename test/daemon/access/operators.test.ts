import { expect } from 'vitest';
import { openMcp } from '../../support/agents.ts';
import { kill } from '../../support/processes.ts';
import { startShell } from '../../support/workers.ts';
import { test } from '../../support/world.ts';

async function joined(world, ...names) {
  const [coordinator, ...workers] = await world.tmuxTeam(...names);
  const { run } = await coordinator.call('status');
  const person = await world.inPane('person');
  await person.saidso('run', 'join', run.name);
  return { coordinator, workers, person, run };
}

test('an operator does what the coordinator may, is named in the audit trail, and never reports', async ({ world }) => {
  const {
    coordinator,
    workers: [api],
    person,
    run,
  } = await joined(world, 'api');
  expect(await person.saidso('whoami')).toMatchObject({ role: 'operator', coordinates: [], operates: [run.name] });
  for (const claim of [[], ['--from', 'api'], ['--dispatch', api.dispatch]])
    await person.refused('consumer_fenced', 'done', ...claim);
  await world.start(person, 'docs');
  await person.saidso('abandon', 'api');
  const { entries } = await coordinator.saidso('log');
  expect(entries.at(-1)).toMatchObject({ action: 'abandoned', by: 'operator', actor: { under: person.pid } });
  expect(await coordinator.call('status')).toMatchObject({
    run: { owner: { pid: coordinator.pid }, operators: [{ pid: person.pid }] },
    workers: [{}, { name: 'docs' }],
  });
});

test('it has a cursor of its own, which outlasts the daemon and a second join', async ({ world }) => {
  const {
    coordinator,
    workers: [api],
    person,
    run,
  } = await joined(world, 'api');
  const texts = async (reader) =>
    JSON.parse((await reader.plain('--json', 'wait', '--timeout', 0)).stdout).events.map(({ text }) => text);
  await api.saidso('escalate', 'one');
  expect(await texts(person)).toEqual(['one']);
  await api.saidso('escalate', 'two');
  expect(await texts(coordinator)).toEqual(['one', 'two']);
  await world.killDaemon();
  await person.saidso('run', 'join', run.id);
  expect([await texts(person), await texts(person), await texts(coordinator)]).toEqual([['two'], [], []]);
});

test('no worker, helper of a worker or intruder can join, and no operator can be adopted', async ({ world }) => {
  const {
    coordinator,
    workers: [api],
    person,
    run,
  } = await joined(world, 'api');
  const other = await world.script('other');
  const foreign = await world.start(other, 'foreign');
  const adopted = await world.adopt(coordinator, 'adopted');
  await adopted.saidso('done');
  await kill(adopted.pid);
  const intruder = await world.atPrompt('intruder', adopted.pane);
  for (const caller of [api, foreign, intruder]) await caller.refused('consumer_fenced', 'run', 'join', run.id);
  // A run of its own makes a coordinator of the pane.
  await intruder.saidso('run', 'create');
  await intruder.refused('consumer_fenced', 'run', 'join', run.id);
  const helper = await api.run(['sh', '-c', `saidso run create --pin $$ && saidso run join ${run.id} --pin $$; echo $?`]);
  expect(helper.stdout.trim().split('\n').at(-1)).toBe('3');
  await api.run([
    'sh',
    '-c',
    `(setsid sh -c 'while [ -d /proc/$0 ]; do sleep 0.05; done; saidso run join ${run.id} --pin $$; echo $? > orphan' $$ >/dev/null 2>&1 &)`,
  ]);
  await expect.poll(async () => (await person.run(['cat', 'orphan'])).stdout).toBe('3\n');
  await coordinator.refused('conflict', 'adopt', 'person', '--pid', person.pid);
});

test('leaving ends its wait and its rights, and a takeover needs force while the coordinator lives', async ({ world }) => {
  const { coordinator, person, run } = await joined(world, 'api');
  await person.refused('conflict', 'run', 'takeover', run.id);
  await coordinator.refused('not_found', 'run', 'leave');
  const waiting = person.refused('consumer_fenced', 'wait');
  await world.parked(1);
  await person.saidso('run', 'leave');
  await waiting;
  expect((await person.refused('consumer_fenced', 'stop', 'api')).next).toContain(`saidso run join ${run.id}`);
  await person.saidso('run', 'join', run.id);
  await kill(coordinator.pid);
  expect((await person.saidso('run', 'takeover', run.id)).run).toMatchObject({ owner: { pid: person.pid }, operators: [] });
  expect((await person.saidso('whoami')).role).toBe('coordinator');
});

test('the next step of a CI job joins a run whose coordinator has gone, and nobody else prunes it meanwhile', async ({
  world,
}) => {
  const [first, api] = await world.team('api');
  await kill(first.pid);
  const second = await world.script('second');
  await second.saidso('run', 'join', 'run-1');
  await api.saidso('done');
  await second.saidso('close', 'api');
  const pruned = async (caller) => (await caller.saidso('prune', '--older-than', 0)).runs.length;
  expect([await pruned(await world.script('cleaner')), await pruned(second)]).toEqual([0, 0]);
  expect(await second.saidso('wait')).toMatchObject({ events: [{ type: 'worker_done' }], remaining: 0 });
  expect(await pruned(second)).toBe(1);
});

test("a worker's name stands for its only open question", async ({ world }) => {
  const [coordinator, api] = await world.team('api');
  await coordinator.refused('not_found', 'reply', 'api', 'nothing was asked');
  const { question } = await api.call('decision_gate', { question: 'Which port?' });
  await api.call('decision_gate', { question: 'Which host?' });
  expect((await coordinator.refused('conflict', 'reply', 'api', 'either')).next).toContain(question.id);
  await coordinator.saidso('reply', question.id, '8080');
  await api.refused('consumer_fenced', 'reply', 'api', 'my own');
  expect((await coordinator.saidso('reply', 'api', 'localhost')).question).toMatchObject({
    text: 'Which host?',
    answer: 'localhost',
  });
});

test('over MCP an operator reads, restarts and closes a worker, then leaves', async ({ world }) => {
  const [coordinator] = await world.team();
  await startShell(coordinator, 'w', '[ -e ran ] && exec sleep 60; touch ran; echo oops', '--background');
  const mcp = await openMcp(await world.script('agent'), '--coordinator');
  expect((await mcp.call('close', { all: true })).error.code).toBe('consumer_fenced');
  await mcp.call('run_join', { run: 'run-1' });
  expect((await mcp.call('wait', {})).events).toMatchObject([{ exit: { code: 0 }, tail: 'oops' }]);
  expect(await mcp.call('output', { name: 'w' })).toMatchObject({ text: 'oops', ended: true });
  expect((await mcp.call('restart', { name: 'w' })).workers).toMatchObject([{ liveness: 'alive' }]);
  expect((await mcp.call('close', { names: ['w'], force: true })).workers).toMatchObject([{ presence: 'closed' }]);
  expect((await mcp.call('run_leave', {})).run.operators).toEqual([]);
  expect(await coordinator.saidso('wait')).toMatchObject({ events: [{ type: 'worker_exited' }, { type: 'rebound' }] });
});
