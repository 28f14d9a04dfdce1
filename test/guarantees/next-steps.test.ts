// Each scene leads to a message that suggests commands. Each command is then run, as it stands, in a scene of its own.
import { expect } from 'vitest';
import { kill } from '../support/processes.ts';
import { test } from '../support/world.ts';

const COMMAND = /(?:^next: (?:.*: )?|^ {4}|^warning: .*: )(saidso (?!.*--help).*)$/gm;

/** `speaker` gets the message. `actor` is whoever it tells to act. */
const told = (speaker, args, actor = speaker) => ({ speaker, args, actor });

async function refuseReport(worker) {
  await worker.refused('dispatch_mismatch', 'done', 'real work', '--task-digest', '00');
}

async function exit(boss, worker) {
  await kill(worker.pid);
  await boss.sees(worker, 'exited');
}

async function loseCoordinator(boss) {
  await kill(boss.pid);
}

/** With the number of commands that it suggests. */
const SCENES = {
  'wait, after a question': [
    1,
    async ({ boss, api }) => (await api.call('decision_gate', { question: 'Which?' })) && told(boss, ['wait']),
  ],
  'wait, after a question that has closed': [
    0,
    async ({ boss, api }) => {
      await api.call('decision_gate', { question: 'Which?' });
      await api.saidso('done');
      return told(boss, ['wait']);
    },
  ],
  'wait, after an exit': [1, ({ boss, api }) => exit(boss, api).then(() => told(boss, ['wait']))],
  'wait, after an exit that has been dealt with': [
    0,
    async ({ boss, api, spare }) => {
      await exit(boss, api);
      await boss.call('rebind', { name: 'api', pid: spare.pid });
      return told(boss, ['wait']);
    },
  ],
  'wait, after a refused report and an exit': [
    1,
    async ({ boss, api }) => {
      await refuseReport(api);
      await exit(boss, api);
      return told(boss, ['wait']);
    },
  ],
  'wait, after a report that came too late': [
    0,
    async ({ boss, api }) => {
      await boss.call('abandon', { dispatch: 'api' });
      await api.refused('dispatch_inactive', 'done', 'late');
      return told(boss, ['wait']);
    },
  ],
  'wait, in a run that is not the newest': [
    1,
    async ({ boss, api }) => {
      await exit(boss, api);
      await boss.call('run_create', { name: 'newer' });
      return told(boss, ['wait', '--run', 'run-1']);
    },
  ],
  'status, after an exit': [4, ({ boss, api }) => exit(boss, api).then(() => told(boss, ['status']))],
  'status, after a refused report': [1, ({ boss, api }) => refuseReport(api).then(() => told(boss, ['status']))],
  'status, after the coordinator has gone': [
    1,
    ({ boss, spare }) => loseCoordinator(boss).then(() => told(spare, ['status', '--all'])),
  ],
  'a stranger, when a run has no owner': [1, ({ boss, spare }) => loseCoordinator(boss).then(() => told(spare, ['wait']))],
  'a worker, when its run has no owner': [
    1,
    ({ boss, api }) => loseCoordinator(boss).then(() => told(api, ['abandon', api.dispatch])),
  ],
  'a takeover from a live coordinator': [1, ({ spare }) => told(spare, ['run', 'takeover', 'run-1'])],
  'a coordinator that reports': [1, ({ boss }) => told(boss, ['done', '--from', 'api'])],
  'a worker with no task that speaks for another': [1, ({ idle }) => told(idle, ['done', '--from', 'api'])],
  'a stranger that reports': [1, ({ boss, api, spare }) => told(spare, ['done', '--dispatch', api.dispatch], boss)],
  'a report on another task': [1, ({ api }) => told(api, ['done', '--task-digest', '00'])],
  'a task for a busy worker, in an older run': [
    1,
    async ({ boss }) => (await boss.call('run_create')) && told(boss, ['dispatch', 'api', 'more', '--run', 'run-1']),
  ],
  'a task for a worker that has exited': [
    1,
    async ({ boss, api }) => {
      await api.saidso('done');
      await kill(api.pid);
      await expect.poll(async () => (await boss.call('status')).workers[0].liveness).toBe('exited');
      return told(boss, ['dispatch', 'api', 'more']);
    },
  ],
  'the name of a busy worker': [0, ({ boss }) => told(boss, ['start', 'api', '--background', '--', 'true'])],
  'the name of an idle worker': [1, ({ boss }) => told(boss, ['start', 'idle', '--background', '--', 'true'])],
  'a stop after the report': [1, async ({ boss, api }) => (await api.saidso('done')) && told(boss, ['stop', 'api'])],
  'a stop of an earlier dispatch': [
    1,
    async ({ boss, api }) => {
      await api.saidso('done');
      await boss.call('dispatch', { name: 'api', task: 'more' });
      return told(boss, ['stop', api.dispatch]);
    },
  ],
  'a retry of a success, on another worker': [
    1,
    async ({ boss, api }) => {
      await api.saidso('done');
      await boss.call('release', { name: 'api' });
      return told(boss, ['retry', api.dispatch, '--worker', 'idle']);
    },
  ],
  'a retry on an adopted worker that has gone': [
    1,
    async ({ boss, api, spare }) => {
      await boss.call('rebind', { name: 'api', pid: spare.pid });
      await exit(boss, { ...api, pid: spare.pid });
      return told(boss, ['retry', 'api']);
    },
  ],
  'a retry of a task that runs': [1, async ({ boss }) => told(boss, ['retry', 'api'])],
  'a second answer, after its worker has gone': [
    1,
    async ({ boss, api }) => {
      const { question } = await api.call('decision_gate', { question: 'Which?' });
      await boss.call('reply', { question: question.id, answer: 'this' });
      await exit(boss, api);
      return told(boss, ['reply', question.id, 'that']);
    },
  ],
  'mail to a worker that waits for an answer': [
    1,
    async ({ boss, api }) => (await api.call('decision_gate', { question: 'Which?' })) && told(boss, ['tell', 'api', 'this']),
  ],
};

const CASES = Object.entries(SCENES).flatMap(([scene, [count]]) => Array.from({ length: count || 1 }, (_, at) => [scene, at]));

test.for(CASES)('next-steps-work: %s (%i)', async ([scene, at], { world }) => {
  const [[boss, api], idle, spare] = await Promise.all([world.team('api'), world.script('idle'), world.script('spare')]);
  await boss.call('adopt', { name: 'idle', pid: idle.pid });
  const [count, prepare] = SCENES[scene];
  const { speaker, args, actor } = await prepare({ boss, api, idle, spare });
  // With the home named only by its flag, a command that forgot it would reach another.
  const { SAIDSO_HOME: _home, ...env } = world.env;
  world.homes.push(world.path('.saidso'));
  const { stdout, stderr } = await speaker.plain('--home', world.home, ...args, { env });
  const commands = [...(stdout + stderr).matchAll(COMMAND)].map(([, command]) => command);
  expect(commands, stdout + stderr).toHaveLength(count);
  if (count === 0) return;
  const filled = commands[at].replace(' PID', ` ${spare.pid}`).replace(' NAME', ' idle');
  expect(await actor.run(['sh', '-c', filled], { env }), filled).toMatchObject({ status: 0 });
});

test('next-steps-work: a worker is never sent to take over a run, and a person at its shell gets no rebind', async ({
  world,
}) => {
  const stray = await world.script('stray');
  await stray.saidso('run', 'create', 'unrelated');
  await kill(stray.pid);
  const [boss] = await world.team();
  const api = await world.adopt(boss, 'api');
  expect((await api.refused('consumer_fenced', 'wait')).next).toBe('For your own task, see: saidso brief');
  await kill(api.pid);
  world.type(api.pane, 'saidso done');
  await expect.poll(() => world.screen(api.pane)).toContain('next: saidso whoami');
});
