import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { userInfo } from 'node:os';
import { until } from './processes.ts';

export async function unusedPort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}

/** Starts an sshd with scratch keys, and returns `ssh -F CONFIG`. The host is `box`; its other aliases are set up to fail. */
export async function startSshd(world) {
  const [sshd, ssh, keygen] = ['sshd', 'ssh', 'ssh-keygen'].map((program) => world.need(program));
  const file = (name) => world.path(`ssh-${name}`);
  const port = await unusedPort();
  for (const key of ['host', 'user']) execFileSync(keygen, ['-q', '-t', 'ed25519', '-N', '', '-f', file(key)]);
  writeFileSync(file('known'), `[127.0.0.1]:${port} ${readFileSync(file('host.pub'), 'utf8')}`);
  writeFileSync(
    file('server'),
    `ListenAddress 127.0.0.1:${port}
HostKey ${file('host')}
AuthorizedKeysFile ${file('user.pub')}
PidFile ${file('pid')}
SetEnv HOME=${world.directory}
StrictModes no
MaxStartups 200
`,
  );
  writeFileSync(
    file('client'),
    `Host unknown-box
  UserKnownHostsFile /dev/null
Host password-box
  PubkeyAuthentication no
Host *
  HostName 127.0.0.1
  Port ${port}
  User ${userInfo().username}
  IdentityFile ${file('user')}
  IdentitiesOnly yes
  IdentityAgent none
  KexAlgorithms curve25519-sha256
  UserKnownHostsFile ${file('known')}
  GlobalKnownHostsFile /dev/null
`,
  );
  if (process.getuid() === 0) mkdirSync('/run/sshd', { recursive: true });
  const server = spawn(sshd, ['-D', '-f', file('server')], { stdio: 'ignore' });
  world.defer(() => server.kill());
  await until('sshd to listen', () => existsSync(file('pid')));
  return [ssh, '-F', file('client')];
}
