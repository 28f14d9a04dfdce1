import { execFileSync, spawn } from 'node:child_process';
import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { expect } from 'vitest';
import { withSshOverrides } from '../../../src/daemon/links/home/ssh.ts';
import { FarHost } from '../../support/hosts.ts';
import { kill } from '../../support/processes.ts';
import { appears } from '../../support/scenes.ts';
import { startSshd, unusedPort } from '../../support/sshd.ts';
import { test } from '../../support/world.ts';

/** `link` adds the host through an ssh whose config starts with these lines. */
async function configured(world, ...lines) {
  const coordinator = await world.script('coordinator');
  const ssh = await startSshd(world);
  writeFileSync(ssh[2], `${lines.join('\n')}\n${readFileSync(ssh[2], 'utf8')}`);
  const far = new FarHost(world, coordinator, 'far');
  return {
    coordinator,
    far,
    link: (options = {}) => coordinator.saidso('link', 'add', 'far', '--', ...ssh, 'box', far.relay, options),
  };
}

test("a link overrides what is meant for a person's sessions, and is never their master", async ({ world }) => {
  const { far, link } = await configured(
    world,
    'RemoteCommand tmux attach',
    'RequestTTY force',
    `LocalForward 127.0.0.1:${await unusedPort()} 127.0.0.1:1`,
    `RemoteForward ${world.path('missing/forwarded')} 127.0.0.1:1`,
    'ExitOnForwardFailure yes',
    'PermitLocalCommand yes',
    `LocalCommand touch ${world.path('local-command')}`,
    'ControlMaster auto',
    `ControlPath ${world.path('master')}`,
  );
  await link();
  await (await far.start('api')).saidso('done');
  expect(['master', 'local-command'].filter((file) => existsSync(world.path(file)))).toEqual([]);
});

test("a link is not the master of a person's sessions with its jump host either", async ({ world }) => {
  const coordinator = await world.script('coordinator');
  const ssh = await startSshd(world);
  const box = readFileSync(ssh[2], 'utf8');
  const own = `ControlMaster auto\nControlPath ${world.path('master-%n')}\nHost inner\nProxyJump box\n`;
  writeFileSync(ssh[2], own + box);
  const far = new FarHost(world, coordinator, 'far');
  await coordinator.saidso('link', 'add', 'far', '--', ...ssh, 'inner', far.relay);
  expect(readdirSync(world.directory).filter((file) => file.startsWith('master'))).toEqual([]);
});

test("what the link's own command asks for stands", () => {
  expect(withSshOverrides(['ssh', '-R', '80:localhost:80', 'box']).join(' ')).not.toMatch(/ClearAllForwardings|RemoteCommand/);
  expect(withSshOverrides(['docker', 'exec', '-i', 'box', 'saidso', 'relay'])).toHaveLength(6);
});

test("a ProxyCommand has its adder's variables, whoever starts the daemon later", async ({ world }) => {
  const socat = world.need('socat');
  const { coordinator, far, link } = await configured(
    world,
    `ProxyCommand sh -c '[ "$PASS" = sesame ] && exec ${socat} - TCP:%h:%p'`,
  );
  await coordinator.saidso('status');
  await link({ env: { ...world.env, PASS: 'sesame' } });
  await coordinator.saidso('daemon', 'restart');
  await far.becomes('up');
});

test('a link whose ssh-agent has ended takes that of the next login, with no restart', async ({ world }) => {
  const { coordinator, far, link } = await configured(world, 'IdentityAgent SSH_AUTH_SOCK', 'IdentitiesOnly no');
  const config = world.path('ssh-client');
  writeFileSync(config, readFileSync(config, 'utf8').replace(/IdentityFile .*/, 'IdentityFile none'));
  const login = async (name) => {
    const env = { ...world.env, SSH_AUTH_SOCK: world.path(name) };
    const agent = spawn('ssh-agent', ['-D', '-a', env.SSH_AUTH_SOCK], { stdio: 'ignore' });
    world.defer(() => agent.kill());
    await appears(world, name);
    execFileSync('ssh-add', ['-q', world.path('ssh-user')], { env });
    return { env, pid: agent.pid };
  };
  const first = await login('first');
  await link({ env: first.env });
  await kill(first.pid);
  await world.killDaemon(far.home);
  await expect.poll(async () => (await far.state()).lastError?.message).toContain('login failed');
  const { pid } = world.daemon();
  await coordinator.saidso('status', { env: (await login('second')).env });
  await far.becomes('up');
  expect(world.daemon().pid).toBe(pid);
});
