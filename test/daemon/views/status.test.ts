import { expect } from 'vitest';
import { kill } from '../../support/processes.ts';
import { hasExited, startShell } from '../../support/workers.ts';
import { test } from '../../support/world.ts';

const page = async (reader, ...flags) => (await reader.plain('status', ...flags)).stdout;
const commandsOn = (text) => text.match(/(?<=^ {4})saidso .*/gm) ?? [];

test('bad news stays on top after a later success, until the coordinator has read it', async ({ world }) => {
  const [coordinator, api] = await world.team('api');
  await api.saidso('escalate', 'I dropped a table\nand more');
  await api.saidso('done', 'the build is red\nand more', '--outcome', 'failed');
  const { dispatch } = await coordinator.saidso('dispatch', 'api', 'Something else');
  await api.saidso('done', '--dispatch', dispatch.id);
  const person = await world.script('person');
  await person.saidso('run', 'join', 'run-1');
  await person.saidso('wait');
  for (const reader of [coordinator, person]) {
    expect((await page(reader)).match(/^! .*/gm)).toEqual([
      expect.stringMatching(/^! api escalated \(\d+s\): I dropped a table$/),
      expect.stringMatching(/^! api failed \(\d+s\): the build is red$/),
    ]);
  }
  await coordinator.saidso('wait');
  expect(await page(coordinator)).not.toContain('!');
  expect((await coordinator.plain('show', api.dispatch)).stdout).toContain('  I dropped a table');
});

test('a retry deals with a failure, and mail or an abandon with an escalation; mail to all does not', async ({ world }) => {
  const [coordinator, failing, told, dropped] = await world.team('failing', 'told', 'dropped');
  await failing.saidso('done', '--outcome', 'failed');
  for (const worker of [told, dropped]) await worker.saidso('escalate', 'stuck');
  const alarmed = async () => (await coordinator.call('status')).alarms.map(({ worker }) => worker);
  await coordinator.saidso('tell', '--all', 'lunch');
  expect(await alarmed()).toEqual(['failing', 'told', 'dropped']);
  for (const words of [
    ['retry', 'failing'],
    ['tell', 'told', 'go on'],
    ['abandon', 'dropped'],
  ])
    await coordinator.saidso(...words);
  expect(await alarmed()).toEqual([]);
  await told.saidso('escalate', 'still stuck');
  expect(await alarmed()).toEqual(['told']);
});

test('a flood of escalations hides no failure, and a dispatch lists its latest, across a restart', async ({ world }) => {
  const [coordinator, failing, loud] = await world.team('failing', 'loud');
  await failing.saidso('done', 'the build is red', '--outcome', 'failed');
  await loud.evaluate(async (_, { connect }) => {
    const client = await connect();
    await Promise.all(Array.from({ length: 1050 }, (_, at) => client.call('escalation', { text: `news ${at}` })));
  });
  for (const _ of [1, 2]) {
    const texts = (await coordinator.dispatchOf(loud)).escalations.map(({ text }) => text);
    expect(texts).toEqual(Array.from({ length: 100 }, (_, at) => `news ${950 + at}`));
    expect((await page(coordinator)).match(/(?<=^! .*: ).*/gm)).toEqual([
      'the build is red',
      'news 1047',
      'news 1048',
      'news 1049',
    ]);
    await world.killDaemon();
  }
});

test('each row shows the start of its task, and --finished N lists that many dispatches', async ({ world }) => {
  const [coordinator, api] = await world.team('api');
  await api.saidso('done');
  for (const task of ['Second task', 'Third task', 'Fourth\ntask']) {
    await api.saidso('done', '--dispatch', (await coordinator.saidso('dispatch', 'api', task)).dispatch.id);
  }
  const tasks = async (...flags) => (await page(coordinator, ...flags)).match(/\w+ task$/gm);
  expect([await tasks(), await tasks('--finished', 3)]).toEqual([['Fourth task'], ['Fourth task', 'Third task', 'Second task']]);
});

test('wait counts what can still end', async ({ world }) => {
  const [coordinator, api, docs] = await world.team('api', 'docs');
  await kill(api.pid);
  expect((await coordinator.saidso('wait')).remaining).toBe(1);
  await docs.saidso('done');
  expect((await coordinator.plain('wait')).stdout).toContain('Nothing is at work.');
});

test('every command on the page works in the pane that shows it, in order; a worker is shown none', async ({ world }) => {
  const [coordinator, asking, failing] = await world.tmuxTeam('asking', 'failing');
  await asking.call('decision_gate', { question: 'Which port?' });
  await asking.saidso('escalate', 'stuck');
  await failing.saidso('done', '--outcome', 'failed');
  await startShell(coordinator, 'crashed', 'exit 1');
  await hasExited(coordinator, 'crashed');
  expect(commandsOn(await page(asking))).toEqual([]);
  const person = await world.inPane('person');
  const commands = commandsOn(await page(person, '--all')).filter((command) => !command.includes(' NAME'));
  expect(commands.map((command) => command.split(' ')[1])).toEqual([
    'run',
    'show',
    'tell',
    'show',
    'retry',
    'reply',
    'output',
    'restart',
    'abandon',
  ]);
  for (const command of commands) expect(await person.run(['sh', '-c', command]), command).toMatchObject({ status: 0 });
});

test("a parked status returns at the coordinator's death", async ({ world }) => {
  const [coordinator] = await world.team('api');
  const watcher = await world.script('watcher');
  const { revision } = await watcher.call('status', { all: true });
  const changed = watcher.call('status', { all: true, changedSince: revision, timeoutMs: 3_600_000 });
  await world.parked(1);
  await kill(coordinator.pid);
  expect((await changed).runs[0].owner.alive).toBe(false);
});

test.for([
  ['ls', 'status'],
  ['kill', 'stop'],
  ['logs', 'output'],
])('%s points to %s', ([typed, meant], { world }) => {
  expect(world.saidso([typed, 'api'])).toMatchObject({ status: 2, stderr: expect.stringContaining(`Did you mean ${meant}?`) });
});
