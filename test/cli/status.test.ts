import { expect } from 'vitest';
import { kill } from '../support/processes.ts';
import { test } from '../support/world.ts';

test('dead, silent and asking look different, come first, and carry their commands', async ({ world }) => {
  const [coordinator, fine, asker] = await world.tmuxTeam('fine', 'asker');
  const quiet = await world.start(coordinator, 'quiet', '--silent-after', '1ms');
  const dead = await world.adopt(coordinator, 'dead');
  await fine.call('heartbeat', { phase: 'testing' });
  await coordinator.call('tell', { name: 'fine', text: 'hello' });
  const { question } = await asker.call('decision_gate', { question: 'Which port?', options: ['80'] });
  await quiet.call('heartbeat');
  await kill(dead.pid);
  await Promise.all([coordinator.event('silent'), coordinator.event('worker_exited')]);

  expect(
    (await coordinator.plain('status')).stdout.replace(/\d+s\b/g, 'Ns').replace(/ {2,}/g, '  '),
  ).toBe(`run-1: 4 workers, 4 active
! asker asks (Ns): Which port? [80]
  saidso reply ${question.id} TEXT
! quiet has been silent for Ns
  saidso output quiet
  saidso stop quiet
! dead exited Ns ago without a report
  saidso output dead
  saidso rebind dead --pid PID
  saidso retry dead --worker NAME
  saidso abandon dead

WORKER  STATE  PHASE  SEEN  TIME  PANE  NOTES  TASK
asker  running  Ns  Ns  ${asker.pane}  asks  task of asker
quiet  running  Ns  Ns  ${quiet.pane}  silent  task of quiet
dead  exited  -  Ns  ${dead.pane}  task of dead
fine  running  testing  Ns  Ns  ${fine.pane}  1 unread  task of fine
spent: Ns
`);
});

test('status lists all that is active, and only the latest of what is finished', async ({ world }) => {
  const [coordinator] = await world.team('api');
  for (const task of ['b', 'c', 'd']) {
    await coordinator.call('abandon', { dispatch: 'api' });
    await coordinator.call('dispatch', { name: 'api', task });
  }
  expect(await coordinator.saidso('status', '--finished', 1)).toMatchObject({
    dispatches: [{ task: 'c' }, { task: 'd' }],
    moreFinished: true,
  });
  expect(await coordinator.saidso('status')).toMatchObject({ dispatches: { length: 4 }, moreFinished: false });
});
