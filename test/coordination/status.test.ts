import { spawn } from 'node:child_process';
import stringWidth from 'string-width';
import { expect } from 'vitest';
import { kill, until } from '../support/processes.ts';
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

WORKER  STATE  PHASE  SEEN  PANE  NOTES  TASK
asker  ready  Ns  ${asker.pane}  asks  task of asker
quiet  ready  Ns  ${quiet.pane}  silent  task of quiet
dead  exited  -  ${dead.pane}  task of dead
fine  ready  testing  Ns  ${fine.pane}  1 unread  task of fine
`);
});

test('--watch copes with 100 workers, wide characters, changes and resizing', async ({ world }) => {
  const [coordinator] = await world.team();
  for (let n = 0; n < 99; n++) {
    const sleeper = spawn('sleep', ['600'], { stdio: 'ignore' });
    world.defer(() => sleeper.kill());
    await coordinator.call('adopt', { name: `w${n}`, pid: sleeper.pid });
    await coordinator.call('dispatch', { name: `w${n}`, task: 't' });
  }
  const wide = await world.start(coordinator, '作業者🚀');
  await wide.call('heartbeat', { phase: '試験中'.repeat(30) });
  const pane = world.shell('-x', 80, '-y', 24);
  const shows = (pattern) => until(String(pattern), () => pattern.test(world.screen(pane)) && world.screen(pane).split('\n'));
  world.type(pane, 'saidso status --watch --run run-1');
  expect(await shows(/lines 1-23 of 102/)).toHaveLength(24);

  await wide.call('decision_gate', { question: 'どのポート?'.repeat(20) });
  const lines = await shows(/^! 作業者🚀 asks[\s\S]*of 106/m);
  const [heading, row] = [/^WORKER/, /^作業者/].map((start) => lines.find((line) => start.test(line)));
  expect(stringWidth(row.slice(0, row.indexOf('asks')))).toBe(heading.indexOf('NOTES'));
  expect(Math.max(...lines.map((line) => stringWidth(line)))).toBeLessThanOrEqual(80);

  world.tmux('resize-window', '-t', pane, '-x', 50, '-y', 12);
  expect((await shows(/lines 1-11 of 106/)).find((line) => line.startsWith('作業者'))).toMatch(/…\s+\d+s .* asks/);
  world.tmux('send-keys', '-t', pane, 'j', 'j');
  await shows(/lines 3-13 of 106/);
  world.tmux('send-keys', '-t', pane, 'q');
  await shows(/--watch/);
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
