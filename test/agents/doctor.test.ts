import { chmodSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { expect } from 'vitest';
import { disguised, installAgent } from '../support/agents.ts';
import { FarHost } from '../support/hosts.ts';
import { test } from '../support/world.ts';

async function doctor(player, status, options = {}) {
  const { ok, checks } = await player.exits(status, 'doctor', options);
  expect(ok).toBe(status === 0);
  for (const check of checks) expect(check.cure === null).toBe(check.status === 'ok');
  return Object.fromEntries(checks.map((check) => [check.name, check]));
}

test('a healthy system passes, and the fix for a loose socket works', async ({ world }) => {
  const player = await world.script('user');
  expect(Object.keys(await doctor(player, 0))).toEqual(
    expect.arrayContaining(['daemon', 'kernel', 'caller', 'home', 'socket', 'sandbox', 'tmux']),
  );
  chmodSync(world.socket, 0o666);
  const { socket } = await doctor(player, 1);
  expect((await player.plain('doctor')).stdout).toContain(`fix: ${socket.cure}`);
  await player.run(['sh', '-c', socket.cure]);
  await doctor(player, 0);
});

test('with a home that cannot be used, the other checks still run', async ({ world }) => {
  mkdirSync(world.home);
  chmodSync(world.home, 0o777);
  world.homes = [];
  const checks = await doctor(await world.script('user'), 1);
  expect(checks).toMatchObject({ daemon: { status: 'failed' }, home: { cure: expect.stringContaining('chmod 700') }, tmux: {} });
});

test('a denied socket is put down to the sandbox, and the fix leaves that on', async ({ world }) => {
  const [, api] = await world.team('api');
  const deny =
    "require('net').Socket.prototype.connect = function () { return this.destroy(Object.assign(new Error('denied'), { code: 'EPERM' })); };";
  writeFileSync(world.path('sandbox.cjs'), deny);
  const { sandbox } = await doctor(api, 1, { env: { ...world.env, NODE_OPTIONS: `--require ${world.path('sandbox.cjs')}` } });
  expect(sandbox).toMatchObject({ status: 'failed', cure: expect.stringContaining('MCP') });
});

test('a shared agent daemon above the caller, and a link that is down, are failures', async ({ world }) => {
  const [coordinator, api] = await world.team('api');
  await (await new FarHost(world, coordinator, 'far').link()).cut();
  const checks = await doctor(await disguised(world, api, 'server', 'codex', 'app-server'), 1);
  expect(checks).toMatchObject({
    caller: { status: 'failed', cure: expect.stringContaining('--no-daemon') },
    'link far': { status: 'failed' },
  });
});

test("an agent's set-up is missing, whole or broken", async ({ world }) => {
  installAgent(world, 'gemini');
  const player = await world.script('user');
  expect((await doctor(player, 0)).gemini).toMatchObject({ status: 'warning', cure: 'saidso setup gemini' });
  await player.saidso('setup', 'gemini', '--coordinator');
  expect((await doctor(player, 0)).gemini.status).toBe('ok');
  world.homes.push(world.path('other'));
  expect((await doctor(player, 0, { env: { ...world.env, SAIDSO_HOME: world.path('other') } })).gemini.status).toBe('warning');
  writeFileSync(world.path('.gemini/settings.json'), '{}');
  expect((await doctor(player, 1)).gemini.cure).toBe('saidso setup gemini --coordinator');
});

test("a set-up that differs from this release's names its files, and setup renews it", async ({ world }) => {
  const player = await world.script('user');
  await player.saidso('setup', 'claude');
  for (const name of ['.claude/saidso-setup.json', '.claude.json']) {
    const text = JSON.stringify({ ...JSON.parse(readFileSync(world.path(name), 'utf8')), edition: 1 });
    writeFileSync(world.path(name), text.replace('"--compact",', ''));
  }
  expect((await doctor(player, 1)).claude).toMatchObject({
    detail: expect.stringContaining('.claude.json'),
    cure: 'saidso setup claude',
  });
  writeFileSync(world.path('.claude/settings.json'), '{}');
  expect((await doctor(player, 1)).claude.detail).toContain('settings.json');
  await player.saidso('setup', 'claude');
  expect(readFileSync(world.path('.claude.json'), 'utf8')).toContain('--compact');
  expect((await doctor(player, 0)).claude.status).toBe('ok');
});
