import { spawn } from 'node:child_process';
import { appendFileSync, mkdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { text } from 'node:stream/consumers';
import { dial } from '../../src/transport/socket.ts';
import { gone, until } from './processes.ts';

/** A stand-in for herdr's server, private to one world. */
export class Herdr {
  static async start(world, socket = world.path('.config/herdr/herdr.sock')) {
    mkdirSync(dirname(socket), { recursive: true });
    const options = { env: world.env, detached: true, stdio: ['ignore', 'ignore', 'inherit', 'pipe'] };
    const child = spawn(world.need('python3'), [join(import.meta.dirname, 'herdr'), socket], options);
    const herdr = Object.assign(new Herdr(), { world, socket, pid: child.pid });
    world.defer(() => {
      child.stdio[3].end();
      // SAIDSO_HERDR_LOG collects the messages, for checking them against herdr's published schema.
      if (process.env.SAIDSO_HERDR_LOG) appendFileSync(process.env.SAIDSO_HERDR_LOG, readFileSync(`${socket}.log`));
      return gone(herdr.pid);
    });
    await until('herdr', () =>
      herdr.panes().then(
        ({ length }) => length === 0,
        () => false,
      ),
    );
    return herdr;
  }

  async call(method, params = {}) {
    const socket = await dial(this.socket);
    socket.write(`${JSON.stringify({ id: 'test', method, params })}\n`);
    const { result, error } = JSON.parse(await text(socket));
    if (error) throw new Error(error.message);
    return result;
  }

  /** Replaces the server's process, and keeps its panes. */
  async handOff() {
    await this.call('server.live_handoff');
    await gone(this.pid);
    this.pid = (await until('the new herdr', () => this.call('test.pid').catch(() => undefined))).pid;
  }

  async panes() {
    return (await this.call('pane.list')).panes;
  }

  /** The requests that saidso has made. */
  requests(method) {
    const all = readFileSync(`${this.socket}.log`, 'utf8').trim().split('\n');
    return all.map((line) => JSON.parse(line)[0]).filter((request) => request.id !== 'test' && request.method === method);
  }

  /** The id of a new pane, which takes the focus. */
  async open(workspace, command, env = {}) {
    return (await this.call('test.spawn', { workspace_id: workspace, command, env })).pane_id;
  }

  /** A player that is the root of a new pane. */
  async player(name, workspace, env = {}) {
    const pane = await this.open(workspace, this.world.standIn(name), env);
    return Object.assign(await this.world.player(name), { pane });
  }

  /** Resolves to the pane's new id. */
  async move(pane, workspace) {
    return (await this.call('test.move', { pane_id: pane, workspace_id: workspace })).pane_id;
  }
}
