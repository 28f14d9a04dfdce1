import { readFileSync } from 'node:fs';
import { expect } from 'vitest';
import { gone } from '../../support/processes.ts';
import { awaiting, touch } from '../../support/scenes.ts';
import { hasExited, pidFrom } from '../../support/workers.ts';
import { test } from '../../support/world.ts';

const start = (world, ...flags) => ['start', 'api', '--background', '--task', 't', ...flags, '--', ...world.standIn('api')];

test("a set-up has the launcher's environment, and can install the command itself", async ({ world }) => {
  const [coordinator] = await world.team();
  const setup = `printf '#!/bin/sh\\nsaidso done %s' "$WORD" > tool; chmod +x tool`;
  await coordinator.saidso('start', 'api', '--background', '--task', 't', '--setup', setup, '--', './tool', {
    env: { ...world.env, WORD: 'installed' },
  });
  expect((await coordinator.event('worker_done')).report.summary).toBe('installed');
});

test.for([
  [['--setup', 'echo no such package; exit 5'], /status 5.*no such package/s],
  [['--setup', 'echo so far; sleep 300', '--setup-timeout', '2s'], /timed out.*so far/s],
])('one that fails soon fails the start, which can be typed again: %j', async ([flags, message], { world }) => {
  const [coordinator] = await world.team();
  expect((await coordinator.refused('launch_failed', ...start(world, ...flags))).message).toMatch(message);
  expect(world.hasPlayer('api')).toBe(false);
  expect((await coordinator.saidso('show', 'api')).dispatch).toMatchObject({
    state: 'abandoned',
    reason: expect.stringMatching(message),
  });
  await coordinator.saidso(...start(world, '--setup', 'true'));
  await world.player('api');
});

test('a slow one outlasts the start and a crash, and its failure is an event with its output', async ({ world }) => {
  const [coordinator] = await world.team();
  const { worker } = await coordinator.saidso(
    ...start(world, '--setup', `echo $$ > setup.pid; ${awaiting(world, 'go')}; echo too late; false`),
  );
  expect(worker.settingUp).toBe(true);
  const first = await pidFrom(world, 'setup.pid');
  await world.killDaemon();
  await coordinator.saidso('status');
  await gone(first);
  touch(world, 'go');
  expect(await coordinator.event('worker_exited')).toMatchObject({
    reason: expect.stringContaining('set-up failed'),
    tail: expect.stringContaining('too late'),
  });
  expect(world.hasPlayer('api')).toBe(false);
});

test('a stop ends it, and a restart runs it again only until it has passed', async ({ world }) => {
  const [coordinator] = await world.tmuxTeam();
  const starting = coordinator.saidso(
    'start',
    'api',
    '--task',
    't',
    '--setup',
    `echo run >> runs; echo $$ > setup.pid; ${awaiting(world, 'go')}`,
    '--',
    'sh',
    '-c',
    'echo ran >> runs',
  );
  const pid = await pidFrom(world, 'setup.pid');
  await coordinator.saidso('stop', 'api');
  await Promise.all([gone(pid), starting]);
  touch(world, 'go');
  for (const expected of ['run\nrun\nran\n', 'run\nrun\nran\nran\n']) {
    await coordinator.saidso('restart', 'api');
    await hasExited(coordinator, 'api');
    expect(readFileSync(world.path('runs'), 'utf8')).toBe(expected);
  }
});
