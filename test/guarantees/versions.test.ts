import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { FEATURES, VERSION } from '../../protocol/version.ts';
import { FarHost } from '../support/hosts.ts';
import { until } from '../support/processes.ts';
import { sandbox } from '../support/scenes.ts';
import { BIN, ROOT, test } from '../support/world.ts';

/** The command line of a copy of this build that gives another version. */
function release(world, version) {
  const folder = world.path(version);
  for (const part of ['dist', 'package.json', '.build']) cpSync(join(ROOT, part), join(folder, part), { recursive: true });
  symlinkSync(join(ROOT, 'node_modules'), join(folder, 'node_modules'));
  for (const bundle of ['main', 'verbs', 'daemon']) {
    const path = join(folder, `dist/${bundle}.cjs`);
    writeFileSync(path, readFileSync(path, 'utf8').replaceAll(`VERSION="${VERSION}"`, `VERSION="${version}"`));
  }
  return [process.execPath, join(folder, 'dist/saidso.cjs')];
}

/** Puts a daemon of another release in the place of the one that runs. */
function putInPlace(world, version, home = world.home) {
  const [node, program] = release(world, version);
  spawnSync(node, [program, 'daemon', 'restart', '--home', home], { env: world.env });
  expect(world.daemon(home).version).toBe(version);
}

test('nothing-is-ignored-in-silence: a change with an unknown param is made, and its result names the param', async ({
  world,
}) => {
  const [coordinator, api] = await world.team('api');
  expect((await coordinator.call('tell', { name: 'api', text: 'hi', urgency: 3 })).warning).toContain('urgency');
  expect((await coordinator.call('tell', { name: 'api', text: 'hi' })).warning).toBeUndefined();
  expect((await api.saidso('heartbeat')).unread).toBe(2);
});

test.for([
  ['a command', (coordinator) => coordinator.saidso('tell', 'api', 'hi')],
  ['a typed client', (coordinator) => coordinator.call('tell', { name: 'api', text: 'hi' })],
])('older-daemons-make-way: for %s, and the workers carry on', async ([, tell], { world }) => {
  const [coordinator, api] = await world.team('api');
  putInPlace(world, '0.0.9');
  await tell(coordinator);
  expect(world.daemon()).toMatchObject({ version: VERSION, features: FEATURES });
  expect((await api.saidso('inbox')).messages).toMatchObject([{ text: 'hi' }]);
  expect((await api.saidso('done')).dispatch.state).toBe('succeeded');
});

test('older-daemons-make-way: not for a worker, whose own verbs still work', async ({ world }) => {
  const [, api] = await world.team('api');
  putInPlace(world, '0.0.9');
  // The older daemon has pointed the worker's `saidso` at its own installation.
  api.plain = (...words) => api.run([process.execPath, BIN, ...words]);
  for (const verb of [['brief'], ['heartbeat'], ['escalate', 'stuck'], ['inbox'], ['whoami']]) await api.saidso(...verb);
  expect((await api.refused('version_mismatch', 'run', 'create')).next).toContain('daemon restart');
  expect((await api.saidso('done')).dispatch.state).toBe('succeeded');
  expect(world.daemon().version).toBe('0.0.9');
});

test('older-daemons-make-way: not for a command in a sandbox', async ({ world }) => {
  const [coordinator, api] = await world.team('api');
  putInPlace(world, '0.0.9');
  const { stderr } = await coordinator.run(sandbox(world, '--unshare-net', 'saidso', 'tell', 'api', 'hi'));
  expect(stderr).toMatch(/^version_mismatch: .*sandbox/);
  expect([world.daemon().version, (await api.saidso('inbox')).messages]).toEqual(['0.0.9', []]);
});

test('older-daemons-make-way: not one under `serve`, until it is told to', async ({ world }) => {
  const [coordinator, api] = await world.team('api');
  world.saidso(['daemon', 'stop']);
  const [node, program] = release(world, '0.0.9');
  const served = spawn(node, [program, 'serve'], { env: world.env, stdio: ['ignore', 'pipe', 'inherit'] });
  world.defer(() => served.kill('SIGKILL'));
  await once(served.stdout, 'data');
  const { actions } = await coordinator.refused('version_mismatch', 'tell', 'api', 'hi');
  expect((await coordinator.saidso('status')).workers).toMatchObject([{ name: 'api' }]);
  expect((await api.saidso('heartbeat')).unread).toBe(0);
  expect(world.daemon().pid).toBe(served.pid);
  await coordinator.run(actions[0].argv);
  await coordinator.saidso('tell', 'api', 'hi');
});

test('older-daemons-make-way: a newer one stays', async ({ world }) => {
  const [coordinator] = await world.team('api');
  putInPlace(world, '0.10.0');
  await coordinator.saidso('tell', 'api', 'hi');
  expect(world.daemon().version).toBe('0.10.0');
});

test("older-daemons-make-way: for a relay, on a link's far host", async ({ world }) => {
  const [coordinator] = await world.team();
  const far = new FarHost(world, coordinator, 'far');
  putInPlace(world, '0.0.9', far.home);
  await far.link();
  expect(world.daemon(far.home).version).toBe(VERSION);
});

test('nothing-is-ignored-in-silence: a link whose far end speaks another protocol stays down, and keeps both queues', async ({
  world,
}) => {
  const [coordinator] = await world.team();
  const far = new FarHost(world, coordinator, 'far');
  const older = world.path('older');
  await far.link(undefined, `[ ! -e ${older} ] || { printf '\\nsaidso-relay 1\\n'; exec cat >/dev/null; }; ${far.relay}`);
  const api = await far.start('api');
  await far.cut();
  writeFileSync(older, '');
  far.allow();
  await coordinator.saidso('tell', 'api', 'hi');
  await api.saidso('escalate', 'stuck');
  await until('the mismatch', async () => (await far.state()).lastError?.code === 'version_mismatch');
  expect(await far.state()).toMatchObject({ state: 'down', lastError: { next: expect.stringContaining('same release') } });
  rmSync(older);
  await far.becomes('up');
  expect((await coordinator.event('escalation')).text).toBe('stuck');
  await expect.poll(async () => (await api.saidso('heartbeat')).unread).toBe(1);
});
