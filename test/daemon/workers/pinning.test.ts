import { expect } from 'vitest';
import { until } from '../../support/processes.ts';
import { test } from '../../support/world.ts';

test('nobody can pin itself, an ancestor, a shared host, a shell or a party', async ({ world }) => {
  const [coordinator, api] = await world.tmuxTeam('api');
  const outsider = await world.script('outsider');
  const server = world.tmux('display', '-p', '#{pid}');
  const idle = world.shell();
  const busy = await world.atPrompt('busy');
  api.run(world.standIn('child'));
  const child = await world.player('child');
  await until('a prompt', () => /[$#]$/.test(world.screen(idle)));

  for (const pid of [coordinator.pid, server, 1]) await coordinator.refused('consumer_fenced', 'adopt', 'x', '--pid', pid);
  await coordinator.refused('consumer_fenced', 'adopt', 'x', '--pane', coordinator.pane);
  for (const pid of [server, world.daemon().pid, api.pid, coordinator.pid, child.pid])
    await outsider.refused('conflict', 'adopt', 'x', '--pid', pid);
  expect((await coordinator.refused('conflict', 'adopt', 'x', '--pane', idle)).message).toContain('idle shell');
  const shell = world.tmux('display', '-p', '-t', busy.pane, '#{pane_pid}');
  expect((await coordinator.refused('conflict', 'adopt', 'x', '--pid', shell)).next).toContain(`--pid ${busy.pid}`);
  await coordinator.refused('conflict', 'start', 'x', '--', 'tmux', 'new-session');
  await coordinator.refused('not_found', 'adopt', 'x', '--pane', '%99');
  // A refused first verb leaves no run behind.
  expect((await outsider.saidso('run', 'list')).runs).toMatchObject([{ mine: false }]);

  expect((await api.saidso('adopt', 'child', '--pid', child.pid)).worker.pid).toBe(child.pid);
  expect(await child.saidso('whoami')).toMatchObject({ role: 'worker', worker: 'child' });
});

test("a coordinator is pinned to its pane's root, so it outlives the agent that began the run", async ({ world }) => {
  const agent = await world.atPrompt('agent');
  const { run } = await agent.saidso('run', 'create', 'mine');
  expect(run.owner.pid).toBe(Number(world.tmux('display', '-p', '-t', agent.pane, '#{pane_pid}')));
  await agent.evaluate(() => void setTimeout(process.exit));
  await until('the prompt', () => /[$#]$/.test(world.screen(agent.pane)));
  expect(await (await world.atPrompt('next', agent.pane)).saidso('whoami')).toMatchObject({ role: 'coordinator', run: 'mine' });
});

test('a command with nothing lasting in its session is told how to pin', async ({ world }) => {
  const agent = Object.assign(await world.script('agent'), { ownSession: true });
  expect((await agent.refused('invalid_params', 'run', 'create', 'r')).next).toContain(`run create --pin ${agent.pid}`);
  await agent.refused('conflict', 'run', 'create', 'r', '--pin', world.daemon().pid);
  await agent.saidso('run', 'create', 'r', '--pin', agent.pid);
  expect((await agent.saidso('whoami')).role).toBe('coordinator');
});

test('a stranger is never taken for the operator', async ({ world }) => {
  const [coordinator, api] = await world.team('api');
  const stranger = await world.script('stranger');
  const { run } = await coordinator.saidso('status');
  const verbs = [
    ['wait'],
    ['stop', api.dispatch],
    ['abandon', 'api'],
    ['retry', 'api'],
    ['tell', 'api', 'x'],
    ['dispatch', 'api', 'x'],
    ['release', 'api'],
    ['rebind', 'api', '--pid', stranger.pid],
  ];
  for (const caller of [stranger, api]) {
    await Promise.all(
      verbs.flatMap((verb) => [
        caller.refused('consumer_fenced', ...verb),
        caller.refused('consumer_fenced', ...verb, '--run', run.id),
      ]),
    );
    await caller.refused('consumer_fenced', 'start', 'x', '--background', '--run', run.id, '--', 'true');
  }
  expect((await stranger.saidso('show', api.dispatch)).dispatch.state).toBe('starting');
  expect((await stranger.saidso('status', '--run', run.name)).workers).toMatchObject([{ name: 'api' }]);
  expect(await stranger.saidso('status')).toMatchObject({ run: null, workers: [] });
});

test('a name is free again once its process has exited and its dispatch has ended', async ({ world }) => {
  const [coordinator, api] = await world.team('api');
  const startAgain = ['start', 'api', '--background', '--task', 'new', '--', ...world.standIn('second')];
  await coordinator.refused('conflict', ...startAgain);
  await api.evaluate(() => void setTimeout(process.exit));
  await coordinator.sees(api, 'exited');
  await coordinator.refused('conflict', ...startAgain);
  await coordinator.saidso('abandon', 'api');
  const { dispatch } = await coordinator.saidso(...startAgain);

  // An old completion, replayed under the reused name, leaves the newer attempt alone.
  await (await world.player('second')).refused('consumer_fenced', 'done', 'old', '--from', 'api', '--dispatch', api.dispatch);
  expect((await coordinator.saidso('show', 'api')).dispatch).toMatchObject({ id: dispatch.id, state: 'starting' });
});

test('release frees a live worker for another run', async ({ world }) => {
  const [coordinator, api] = await world.team('api');
  const other = await world.script('other');
  await coordinator.refused('conflict', 'release', 'api');
  await api.saidso('done');
  await coordinator.saidso('release', 'api');
  await other.saidso('adopt', 'again', '--pid', api.pid);
  expect(await api.saidso('whoami')).toMatchObject({ worker: 'again' });
});
