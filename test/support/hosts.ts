// Far hosts: each is a saidso home of its own, reached through a real sshd on loopback or through a plain pipe.
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { expect } from 'vitest';
import { quote } from '../../protocol/commands.ts';
import { isRunning, kill } from './processes.ts';
import { startSshd } from './sshd.ts';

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

  fix() {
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
