// Far hosts: each is a saidso home of its own, reached through a real sshd on loopback or through a plain pipe.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { userInfo } from 'node:os';
import { expect } from 'vitest';
import { quote } from '../../src/text/quote.ts';
import { isRunning, kill, until } from './processes.ts';

async function unusedPort() {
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

export class FarHost {
  #world;
  #coordinator;

  constructor(world, coordinator, name) {
    this.#world = world;
    this.#coordinator = coordinator;
    this.name = name;
    this.home = world.path(`${name}-home`);
    if (!world.homes.includes(this.home)) world.homes.push(this.home);
  }

  /** The shell line that runs the relay there. */
  get relay() {
    const { PATH, TMUX_TMPDIR, LANG } = this.#world.env;
    return `exec env -i ${Object.entries({ PATH, TMUX_TMPDIR, LANG, SAIDSO_HOME: this.home })
      .map(([name, value]) => `${name}=${quote(value)}`)
      .join(' ')} saidso relay`;
  }

  #file(suffix) {
    return this.#world.path(`${this.name}-${this.#coordinator.name}.${suffix}`);
  }

  /** `shell` runs one shell line on the host. The link goes through a script, so that a test can cut it. */
  async link(shell = ['sh', '-c'], line = this.relay) {
    const gate = '[ -e "$0.cut" ] && exit 255; echo $$ > "$0.pid"; exec "$@"';
    await this.#coordinator.saidso('link', 'add', this.name, '--', 'sh', '-c', gate, this.#file('link'), ...shell, line);
    return this;
  }

  get linkPid() {
    return Number(readFileSync(this.#file('link.pid'), 'utf8'));
  }

  async state() {
    return (await this.#coordinator.call('link_list')).links.find(({ name }) => name === this.name);
  }

  becomes(state) {
    return expect.poll(async () => (await this.state()).state, { timeout: 60_000 }).toBe(state);
  }

  async cut() {
    writeFileSync(this.#file('link.cut'), '');
    if (isRunning(this.linkPid)) await kill(this.linkPid);
    await this.becomes('down');
  }

  allow() {
    rmSync(this.#file('link.cut'), { force: true });
  }

  mend() {
    this.allow();
    return this.becomes('up');
  }

  start(name, ...flags) {
    return this.#world.start(this.#coordinator, name, '--host', this.name, ...flags);
  }
}

/** A coordinator with no terminal, and the host `far` linked to it through ssh. */
export async function linkedOverSsh(world) {
  const coordinator = await world.script('coordinator');
  const ssh = await startSshd(world);
  return { coordinator, ssh, far: await new FarHost(world, coordinator, 'far').link([...ssh, '-T', 'box']) };
}
