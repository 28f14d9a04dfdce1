import { spawn, spawnSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { expect } from 'vitest';
import { kill } from '../support/processes.ts';
import { test } from '../support/world.ts';

test("a window opens in the launcher's real session, whatever its variables say", async ({ world }) => {
  const coordinator = await world.inPane('left');
  const other = await world.inPane('right');
  world.tmux('rename-session', '-t', 'left', 'renamed');
  for (const [name, env] of [
    ['lied', other.env],
    ['scrubbed', world.env],
  ]) {
    const { worker } = await coordinator.saidso('start', name, '--', ...world.standIn(name), { env });
    expect(world.tmux('display', '-p', '-t', worker.pane, '#{session_name} #{window_active}')).toBe('renamed 0');
  }
});

test('a start refuses, and creates nothing, when the session cannot be established', async ({ world }) => {
  const coordinator = await world.inPane('left');
  const script = await world.script('script');
  await script.refused('launch_failed', 'start', 'w', '--', 'true', { env: coordinator.env });
  await world.inPane('right');
  world.tmux('link-window', '-d', '-s', 'left:0', '-t', 'right:5');
  const before = world.tmux('list-panes', '-a');
  expect((await coordinator.refused('launch_failed', 'start', 'w', '--', 'true')).message).toContain('several tmux sessions');
  expect(world.tmux('list-panes', '-a')).toBe(before);
});

test('moved panes, renumbered windows, a restart and a new time zone change nothing for a live worker', async ({ world }) => {
  const [coordinator, api] = await world.tmuxTeam('api');
  const elsewhere = world.shell();
  world.tmux('join-pane', '-s', api.pane, '-t', elsewhere);
  world.tmux('move-window', '-r');
  await world.killDaemon();
  await api.saidso('done', { env: { ...api.env, TZ: 'Pacific/Kiritimati' } });
  expect(await coordinator.events()).toMatchObject([{ type: 'worker_done' }]);
});

const MULTIPLEXERS = {
  screen(world, script) {
    const env = { ...world.env, SCREENDIR: world.path('screens') };
    mkdirSync(env.SCREENDIR, { mode: 0o700 });
    writeFileSync(world.path('screenrc'), ['api', 'neighbour'].map((name) => `screen ${script(name)}\n`).join(''));
    world.defer(() => spawnSync('screen', ['-S', 'test', '-X', 'quit'], { env }));
    return [[world.need('screen'), '-c', world.path('screenrc'), '-dmS', 'test'], env];
  },
  zellij(world, script) {
    const zellij = world.need('zellij');
    const env = { ...world.env, ZELLIJ_SOCKET_DIR: world.path('z'), TMPDIR: world.directory };
    writeFileSync(
      world.path('layout.kdl'),
      `layout {\n${['api', 'neighbour'].map((name) => `pane command="${script(name)}"\n`).join('')}}\n`,
    );
    writeFileSync(
      world.path('config.kdl'),
      `default_layout "${world.path('layout.kdl')}"\nsession_serialization false\nshow_startup_tips false\nshow_release_notes false\n`,
    );
    world.defer(() => spawnSync(zellij, ['kill-session', 'test'], { env }));
    return [[zellij, '--config', world.path('config.kdl'), 'attach', '--create-background', 'test'], env];
  },
};

test.for(Object.keys(MULTIPLEXERS))(
  'adopt --pid works under %s, whose server is a shared host',
  async (multiplexer, { world }) => {
    const script = (name) => {
      const second = `"${world.standIn(`${name}-again`).join('" "')}"`;
      writeFileSync(world.path(name), `#!/bin/sh\n"${world.standIn(name).join('" "')}"\n[ -e "$0.again" ] && ${second}\n`, {
        mode: 0o755,
      });
      return world.path(name);
    };
    const [[program, ...args], env] = MULTIPLEXERS[multiplexer](world, script);
    spawn(program, args, { env, stdio: 'ignore', detached: true });
    const [coordinator] = await world.team();
    const [api, neighbour] = [await world.player('api'), await world.player('neighbour')];

    const server = (await api.saidso('whoami')).chain.at(-1);
    expect(server.sharedHost.name.toLowerCase()).toBe(multiplexer);
    await coordinator.refused('conflict', 'adopt', 'x', '--pid', server.pid);
    expect((await coordinator.saidso('adopt', 'api', '--pid', api.pid)).worker.pane).toMatch(/^pts\/\d+$/);
    const { dispatch } = await coordinator.saidso('dispatch', 'api', 't');
    await neighbour.refused('caller_unverified', 'done', '--dispatch', dispatch.id);
    await api.saidso('heartbeat');

    writeFileSync(world.path('api.again'), '');
    await kill(api.pid);
    const again = await world.player('api-again');
    const { next } = await again.refused('worker_identity_changed', 'done');
    await coordinator.saidso('rebind', 'api', '--pid', again.pid);
    await again.saidso('done');
    expect(next).toContain(`rebind api --pid ${again.pid}`);
  },
);
