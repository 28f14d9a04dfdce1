import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { expect } from 'vitest';
import { quote } from '../../protocol/commands.ts';
import { Herdr } from '../support/herdr.ts';
import { planFile } from '../support/plans.ts';
import { gone, isRunning, kill, until } from '../support/processes.ts';
import { Repository } from '../support/repository.ts';
import { test } from '../support/world.ts';

/** The coordinator is in w1. Its variables, and the focus, both point to w2. */
async function inHerdr(world) {
  const herdr = await Herdr.start(world);
  const coordinator = await herdr.player('coordinator', 'w1', { HERDR_PANE_ID: 'w2:p2', HERDR_WORKSPACE_ID: 'w2' });
  await herdr.open('w2', ['sleep', '600']);
  const paneOf = async (label) => (await herdr.panes()).find((pane) => pane.label === label);
  return { herdr, coordinator, paneOf };
}

test("a tab opens in the workspace that the launcher's process is in now, and its worker is fenced", async ({ world }) => {
  const { herdr, coordinator, paneOf } = await inHerdr(world);
  const api = await world.start(coordinator, 'api');
  expect(await paneOf('api')).toMatchObject({ pane_id: api.pane, workspace_id: 'w1', focused: false });
  expect(api.env).toMatchObject({ HERDR_PANE_ID: api.pane, HERDR_WORKSPACE_ID: 'w1', TERM: 'xterm-256color' });
  expect(Object.keys(api.env)).not.toContain('SAIDSO_HOLDER_NOTE');
  expect(api.cwd).toBe(world.directory);

  await herdr.move(coordinator.pane, 'w3');
  const docs = await world.start(coordinator, 'docs');
  expect(await paneOf('docs')).toMatchObject({ workspace_id: 'w3' });
  await docs.refused('consumer_fenced', 'done', '--dispatch', api.dispatch);
  await api.saidso('done', 'Painted');
  expect(await coordinator.dispatchOf(api)).toMatchObject({ state: 'succeeded', settledBy: 'worker' });
});

test("nothing is created if the launcher's place is unreadable, contradictory or another server's", async ({ world }) => {
  const { herdr, coordinator } = await inHerdr(world);
  const refusal = async () => (await coordinator.refused('launch_failed', 'start', 'api', '--', 'true')).message;
  const [own] = await herdr.panes();
  for (const [faults, why] of [
    [{ 'pane.list': { panes: [{ ...own, workspace_id: undefined }] } }, /cannot be read/],
    [{ 'pane.list': { panes: [] } }, /no pane that you run in/],
    [{ 'pane.process_info': { process_info: { pane_id: own.pane_id, shell_pid: null } } }, /no pane that you run in/],
    [{ 'pane.list': { panes: [own, { ...own, workspace_id: 'w2' }] } }, /workspace w1 and .* workspace w2/],
  ]) {
    await herdr.call('test.fault', faults);
    expect(await refusal()).toMatch(why);
  }
  await herdr.call('test.fault', {});
  await coordinator.refused('invalid_params', 'start', 'api', '--split', '--', 'true');
  const usurper = await Herdr.start(world, herdr.socket);
  expect(await refusal()).toContain(`another server (pid ${usurper.pid})`);
  expect(herdr.requests('layout.apply')).toEqual([]);
  expect((await coordinator.call('run_list')).runs).toEqual([]);
});

test('output, --inject, attach and close follow a pane that has moved', async ({ world }) => {
  const { herdr, coordinator, paneOf } = await inHerdr(world);
  const script = 'saidso done; while printf "> "; read line; do echo "got $line"; done';
  const { worker } = await coordinator.saidso('start', 'api', '--task', 'Paint', '--', 'sh', '-c', script);
  await coordinator.event('worker_done');
  await herdr.move(worker.pane, 'w2');
  await world.killDaemon();
  await coordinator.saidso('dispatch', 'api', 'Oil the gate', '--inject');
  await herdr.move((await paneOf('api')).pane_id, 'w1');
  await expect.poll(async () => (await coordinator.saidso('output', 'api')).text).toContain('got You have a new task');
  expect(herdr.requests('pane.read').filter(({ params }) => params.source !== 'visible')).toEqual([]);

  await herdr.call('pane.send_input', { pane_id: (await paneOf('api')).pane_id, text: 'half a thought' });
  expect((await coordinator.saidso('tell', 'api', 'Hello', '--inject')).warning).toContain('draft');
  expect(await coordinator.saidso('attach', 'api')).toMatchObject({ focused: true, command: null });
  expect(await paneOf('api')).toMatchObject({ focused: true });
  await coordinator.saidso('close', 'api', '--force');
  await gone(worker.pid);
  expect(await herdr.panes()).toHaveLength(2);
  expect((await coordinator.saidso('output', 'api')).text).toContain('half a thought');
  expect(readdirSync(`${world.home}/panes`)).toEqual([]);
});

test('a crash leaves its status and its words, a restart opens a new tab, and a clean exit leaves no pane', async ({ world }) => {
  const { coordinator, paneOf } = await inHerdr(world);
  const script = '[ -e tried ] && exec saidso done; touch tried; seq 100; echo Boom >&2; exit 3';
  await coordinator.saidso('start', 'api', '--task', 'Paint', '--', 'sh', '-c', script);
  expect(await coordinator.event('worker_exited')).toMatchObject({
    exit: { code: 3 },
    tail: expect.stringMatching(/100\nBoom$/),
  });
  expect((await coordinator.saidso('output', 'api')).text).toMatch(/^1\n2\n/);
  expect(await paneOf('api')).toBeDefined();
  await coordinator.saidso('restart', 'api');
  await coordinator.event('worker_done');
  await expect.poll(() => paneOf('api')).toBeUndefined();
});

test('Ctrl-C is for the worker alone, and a stop ends its orphans too', async ({ world }) => {
  const { herdr, coordinator } = await inHerdr(world);
  const script =
    '(env -i /bin/sh -c \'trap "" HUP INT; echo $$ > orphan; exec /bin/sleep 600\' &); trap "saidso escalate Ouch" INT; saidso heartbeat; while :; do sleep 1; done';
  const { worker, dispatch } = await coordinator.saidso('start', 'api', '--task', 'Paint', '--', 'sh', '-c', script);
  await coordinator.sees({ dispatch: dispatch.id }, 'ready');
  const orphan = Number(readFileSync(world.path('orphan'), 'utf8'));
  world.defer(() => isRunning(orphan) && kill(orphan));
  await herdr.call('pane.send_keys', { pane_id: worker.pane, keys: ['ctrl+c'] });
  await coordinator.event('escalation');
  expect((await coordinator.saidso('stop', 'api')).dispatch.state).toBe('stopped');
  expect(isRunning(orphan)).toBe(false);
});

test('adopt --pane pins the foreground of a pane by its present id, from inside herdr or outside', async ({ world }) => {
  const { herdr, coordinator } = await inHerdr(world);
  const outsider = await world.script('outsider');
  for (const [name, adopter] of Object.entries({ api: coordinator, docs: outsider })) {
    const first = await herdr.open('w2', ['bash', '--norc', '-i']);
    await herdr.call('pane.send_input', { pane_id: first, text: world.standIn(name).map(quote).join(' '), keys: ['enter'] });
    const player = await world.player(name);
    const pane = await herdr.move(first, 'w1');
    await adopter.refused('not_found', 'adopt', name, '--pane', first);
    expect((await adopter.saidso('adopt', name, '--pane', pane)).worker).toMatchObject({ pid: player.pid, pane });
    await adopter.saidso('close', name);
    expect(isRunning(player.pid)).toBe(true);
  }
});

test("a task opens in its adder's workspace after the adder's pane has gone", async ({ world }) => {
  const { herdr, coordinator, paneOf } = await inHerdr(world);
  await herdr.open('w1', ['sleep', '600']);
  await herdr.open('w2', ['sleep', '600']);
  const plan = JSON.stringify({ tasks: { ship: { task: 'Ship', gate: 'Now?', command: world.standIn('ship') } } });
  const { run } = await coordinator.saidso('plan', planFile(world, plan));
  await kill(coordinator.pid);
  const heir = await world.script('heir');
  await heir.saidso('run', 'takeover', run);
  await heir.saidso('task', 'approve', 'ship');
  expect(await until('its tab', () => paneOf('ship'))).toMatchObject({ workspace_id: 'w1' });
  expect((await heir.saidso('attach', (await world.player('ship')).name)).command.at(-1)).toBe('herdr');
});

test('from herdr, a tmux session that is named is still used', async ({ world }) => {
  const { herdr, coordinator } = await inHerdr(world);
  world.need('tmux');
  const api = await world.start(coordinator, 'api', '--tmux-session', 'fleet', '--tmux-socket', world.tmuxSocket());
  expect(api.pane).toMatch(/^%/);
  expect(api.env.HERDR_PANE_ID).toBeUndefined();
  expect(herdr.requests('layout.apply')).toEqual([]);
});

test("a pane's directory is its worker's, and the pane of a crashed worker does not occupy the worktree", async ({ world }) => {
  const repo = Repository.create(world);
  const { coordinator, paneOf } = await inHerdr(world);
  const api = await repo.staff(coordinator, 'api');
  expect((await paneOf('api')).cwd).toBe(api.cwd);
  await kill(api.pid);
  await coordinator.event('worker_exited');
  expect((await paneOf('api')).cwd).toBe('/');
  expect((await coordinator.saidso('close', 'api', '--force')).warning).toBeUndefined();
  expect(existsSync(api.cwd)).toBe(false);
});

test('output says so when herdr has left out the start of a long history', async ({ world }) => {
  const { coordinator } = await inHerdr(world);
  await coordinator.saidso('start', 'api', '--task', 'Count', '--', 'sh', '-c', 'seq 1500; exit 3');
  await coordinator.event('worker_exited');
  const { text } = await coordinator.saidso('output', 'api', '--lines', 2000);
  expect(text).toMatch(/^\[saidso: earlier lines are missing.* 1000\]\n503\n.*\n1500$/s);
  expect((await coordinator.saidso('output', 'api', '--lines', 2)).text).toBe('1499\n1500');
});

test('outside herdr, adopt --pane goes by HERDR_SOCKET_PATH, then by HERDR_SESSION', async ({ world }) => {
  const usual = await Herdr.start(world);
  const named = await Herdr.start(world, world.path('.config/herdr/sessions/work/herdr.sock'));
  const outsider = await world.script('outsider');
  for (const [name, expected, variables] of [
    ['a', named, { HERDR_SESSION: 'work' }],
    ['b', usual, { HERDR_SESSION: 'default' }],
    ['c', usual, { HERDR_SESSION: 'work', HERDR_SOCKET_PATH: usual.socket }],
  ]) {
    // Both servers have a pane with this id.
    await (expected === named ? usual : named).open('w1', ['sleep', '600']);
    const { pane, pid } = await expected.player(name, 'w1');
    const { worker } = await outsider.saidso('adopt', name, '--pane', pane, { env: { ...world.env, ...variables } });
    expect(worker.pid).toBe(pid);
  }
  await outsider.refused('invalid_params', 'adopt', 'd', '--pane', 'w1:p1', { env: { ...world.env, HERDR_SESSION: 'none' } });
});

test('after a live handoff, output, --inject, attach and close reach the panes of the new server', async ({ world }) => {
  const { herdr, coordinator, paneOf } = await inHerdr(world);
  const script = 'saidso done; while printf "> "; read line; do echo "got $line"; done';
  await coordinator.saidso('start', 'api', '--task', 'Paint', '--', 'sh', '-c', script);
  await coordinator.event('worker_done');
  await herdr.handOff();
  await coordinator.saidso('dispatch', 'api', 'Oil the gate', '--inject');
  await expect.poll(async () => (await coordinator.saidso('output', 'api')).text).toContain('got You have a new task');
  expect(await coordinator.saidso('attach', 'api')).toMatchObject({ focused: true, command: null });
  expect((await coordinator.saidso('close', 'api', '--force')).warning).toBeUndefined();
  expect(await paneOf('api')).toBeUndefined();
  expect(isRunning(coordinator.pid)).toBe(true);
});

test('after a live handoff, an older pane can start a worker, launch a queued task and be adopted', async ({ world }) => {
  const { herdr, coordinator, paneOf } = await inHerdr(world);
  const idle = await herdr.player('idle', 'w2');
  const plan = JSON.stringify({ tasks: { ship: { task: 'Ship', gate: 'Now?', command: world.standIn('ship') } } });
  await coordinator.saidso('plan', planFile(world, plan));
  await herdr.handOff();
  await world.start(coordinator, 'api');
  await coordinator.saidso('task', 'approve', 'ship');
  await world.player('ship');
  for (const name of ['api', 'ship']) expect(await paneOf(name)).toMatchObject({ workspace_id: 'w1' });
  expect((await coordinator.saidso('adopt', 'idle', '--pane', idle.pane)).worker.pid).toBe(idle.pid);
  expect(await coordinator.saidso('attach', 'idle')).toMatchObject({ focused: true });
});

test("a terminal that only inherited herdr's variables is not taken for a pane of herdr", async ({ world }) => {
  const herdr = await Herdr.start(world);
  await herdr.open('w1', ['sleep', '600']);
  world.tmux('new-session', '-d', 'env', `HERDR_SOCKET_PATH=${herdr.socket}`, ...world.standIn('coordinator'));
  const coordinator = await world.player('coordinator');
  expect((await coordinator.saidso('start', 'api', '--', 'sleep', '600')).worker.pane).toMatch(/^%/);
  expect(herdr.requests('layout.apply')).toEqual([]);
});
