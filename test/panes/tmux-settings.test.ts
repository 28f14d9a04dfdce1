import { copyFileSync, rmSync, writeFileSync } from 'node:fs';
import { expect } from 'vitest';
import { parsePane } from '../../src/panes/tmux/commands.ts';
import { test } from '../support/world.ts';

test('starts at once into one new session all get a window there, also where unattached sessions are destroyed', async ({
  world,
}) => {
  writeFileSync(world.path('.tmux.conf'), 'set -g destroy-unattached on\n');
  const [coordinator] = await world.team();
  const names = ['a', 'b', 'c', 'd', 'e', 'f', 'g', 'h'];
  const place = { tmuxSession: 'fleet', tmuxSocket: world.tmuxSocket() };
  await Promise.all(names.map((name) => coordinator.call('start', { name, task: 't', command: ['sleep', '600'], ...place })));
  expect(world.tmux('list-windows', '-t', 'fleet', '-F', '#{window_name}').split('\n').sort()).toEqual(names);
});

test("a window's name has no dot, which tmux 3.7 refuses", async ({ world }) => {
  const [coordinator] = await world.tmuxTeam();
  const { worker } = await coordinator.saidso('start', 'api.review', '--', 'sleep', '600');
  expect(world.tmux('display', '-p', '-t', worker.pane, '#{window_name}')).toBe('api_review');
});

test('a server whose binary is named for its version is a shared host, and gets windows', async ({ world }) => {
  const binary = world.path('bin/tmux-3.3a');
  copyFileSync(world.need('tmux'), binary);
  const script = await world.script('script');
  await script.run([binary, '-f', '/dev/null', '-S', world.tmuxSocket(), 'new-session', '-d', ...world.standIn('coordinator')]);
  const coordinator = Object.assign(await world.player('coordinator'), { pane: '%0' });
  const api = await world.start(coordinator, 'api');
  expect([api.pane, (await api.saidso('whoami')).chain.at(-1).sharedHost.name]).toEqual(['%1', 'tmux']);
});

test('a server that has lost its socket is given its cure, and no other server is used in its place', async ({ world }) => {
  const [coordinator] = await world.tmuxTeam();
  rmSync(world.tmuxSocket());
  const start = ['start', 'w', '--', 'sleep', '600'];
  const errors = [
    await coordinator.refused('launch_failed', ...start),
    await coordinator.refused('launch_failed', '--tmux-session=fleet', ...start),
    await coordinator.refused('launch_failed', 'adopt', 'w', '--pane', '%0'),
  ];
  const [cure, other] = new Set(errors.map(({ next }) => next.replace(/^.*?: /, '')));
  expect([other, (await coordinator.run(['sh', '-c', cure])).status]).toEqual([undefined, 0]);
  await expect.poll(async () => (await coordinator.plain(...start)).status).toBe(0);
});

test("a colon in a session's name, which newer versions of tmux allow, shifts no field", () => {
  expect(parsePane('%1\t10\t11\t0\t$2\twork:api\twork:')).toMatchObject({ sessionName: 'work:api', sessionGroup: 'work:' });
});
