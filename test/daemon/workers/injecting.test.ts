import { mkdirSync, symlinkSync } from 'node:fs';
import { expect } from 'vitest';
import { keyboardOf } from '../../../src/panes/tmux/typing.ts';
import { kill, until } from '../../support/processes.ts';
import { test } from '../../support/world.ts';

const print = (text) => void process.stdout.write(text);

const HAZARDS = {
  'copy mode': (world, api) => world.tmux('copy-mode', '-t', api.pane),
  'turned off': (world, api) => world.tmux('select-pane', '-d', '-t', api.pane),
  'synchronize-panes': (world, api) => world.tmux('set', '-w', '-t', api.pane, 'synchronize-panes', 'on'),
  'a draft': (world, api) => world.tmux('send-keys', '-t', api.pane, 'half a thought'),
  'a question for a person': (_, api) => api.evaluate(print, 'Allow this command? (y/n)\n'),
  'keeps changing': (_, api) => api.evaluate(() => void setInterval(() => console.log(Math.random()), 20)),
  'shows the workspace': (world, api) => api.evaluate(print, `│ directory: ${world.path('theirs')} │\n> `),
  async 'not in the foreground'(world, api) {
    world.tmux('send-keys', '-t', api.pane, 'C-z');
    await until('the shell', () => world.screen(api.pane).includes('Stopped'));
    return () => kill(api.pid);
  },
};

async function idleAgent(world) {
  for (const folder of ['mine', 'theirs']) mkdirSync(world.path(folder));
  const [coordinator] = await world.tmuxTeam();
  const api = await world.atPrompt('api', world.shell('-c', world.path('mine')));
  await coordinator.saidso('adopt', 'api', '--pane', api.pane);
  return [coordinator, api];
}

test.for(Object.keys(HAZARDS))('nothing is typed, and it says why: %s', async (hazard, { world }) => {
  const [coordinator, api] = await idleAgent(world);
  const tidy = await HAZARDS[hazard](world, api);
  expect((await coordinator.refused('conflict', 'dispatch', 'api', 't', '--inject')).message).toContain(hazard);
  expect(world.screen(api.pane)).not.toContain('saidso brief');
  expect((await coordinator.saidso('status')).dispatches).toEqual([]);
  if (typeof tidy === 'function') await tidy();
});

test('workspaces are compared by their real paths, and two injections at once type one line', async ({ world }) => {
  const [coordinator, api] = await idleAgent(world);
  symlinkSync(world.path('mine'), world.path('alias'));
  await api.evaluate(print, `cwd: ${world.path('alias')}\n> `);
  const results = await Promise.all([1, 2].map(() => coordinator.plain('dispatch', 'api', 'a\x1b[201~\nrm -rf', '--inject')));
  expect(results.map(({ status }) => status).sort()).toEqual([0, 3]);
  await expect.poll(() => api.typed()).toMatch(/^You have a new task\. Read it with: saidso brief --dispatch \w+ --home \S+\n$/);
});

test('the guards run inside the server, so a pane that has just died or been respawned is left alone', async ({ world }) => {
  const api = await world.inPane('api');
  const target = { server: { program: 'tmux', socket: world.tmuxSocket(), env: world.env }, pane: api.pane, rootPid: api.pid };
  world.tmux('set', '-w', '-t', api.pane, 'remain-on-exit', 'on');
  await kill(api.pid);
  await until('the pane to be dead', () => world.tmux('display', '-p', '-t', api.pane, '#{pane_dead}') === '1');
  await expect(keyboardOf(target).paste('hello')).rejects.toThrow('the pane is dead');
  world.tmux('respawn-pane', '-t', api.pane, ...world.standIn('other'));
  await expect(keyboardOf(target).paste('hello')).rejects.toThrow('the pane was respawned');
  expect([world.screen(api.pane), world.tmux('list-buffers')]).toEqual(['', '']);
});
