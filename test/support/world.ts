// Each test gets a world of its own: a scratch home, private tmux servers, and processes that owe nothing to the
// terminal that the tests were started from.
import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { test as base } from 'vitest';
import { quote } from '../../protocol/commands.ts';
import { Player } from './player.ts';
import { kill, until } from './processes.ts';
import { need } from './programs.ts';

export const ROOT = join(import.meta.dirname, '../..');
export const BIN = join(ROOT, 'dist/saidso.cjs');

/** Resolves once it has exited. It speaks on the socket, because a command for this would add a start of Node to every test. */
async function stopDaemon(home) {
  const socket = connect(join(home, 'saidso.sock'));
  socket.write(`${JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'daemon_stop' })}\n`);
  await text(socket).catch(() => {});
}

export class World {
  directory = realpathSync(mkdtempSync(join(tmpdir(), 'saidso-')));
  home = this.path('home');
  socket = join(this.home, 'saidso.sock');
  /** Their daemons are stopped at the end. */
  homes = [this.home];
  env = {
    // SAIDSO_GIT_BIN is a folder with another version of git.
    PATH: [this.path('bin'), process.env.SAIDSO_GIT_BIN ?? [], dirname(process.execPath), '/usr/local/bin', '/usr/bin', '/bin']
      .flat()
      .join(':'),
    HOME: this.directory,
    SAIDSO_HOME: this.home,
    LANG: 'C.UTF-8',
    TERM: 'xterm',
    SHELL: '/bin/sh',
    TMUX_TMPDIR: this.directory,
    HISTFILE: '/dev/null',
  };
  #context;
  #players = new Map();
  #sockets = [];
  #tmuxSockets = new Set();
  #cleanups = [];
  #control = createServer((socket) => this.#welcome(socket)).listen(this.path('control'));

  constructor(context) {
    this.#context = context;
    mkdirSync(this.path('bin'));
    symlinkSync(BIN, this.path('bin/saidso'));
  }

  #welcome(socket) {
    let player = null;
    this.#sockets.push(socket);
    createInterface({ input: socket })
      .on('error', () => {})
      .on('line', (line) => {
        if (player) return player.hear(JSON.parse(line));
        player = new Player(socket, JSON.parse(line));
        this.#players.set(player.name, player);
      });
  }

  path(name) {
    return join(this.directory, name);
  }

  need(program, install) {
    return need(this.#context, program, install);
  }

  /** Runs at the end, after the players and the daemons have gone. */
  defer(cleanup) {
    this.#cleanups.push(cleanup);
  }

  /** The command line of a stand-in that will call in under this name. */
  standIn(name, ...extraArguments) {
    return [process.execPath, join(import.meta.dirname, 'stand-in.mjs'), ...extraArguments, this.path('control'), name];
  }

  player(name) {
    return until(`${name} to call in`, () => this.#players.get(name));
  }

  hasPlayer(name) {
    return this.#players.has(name);
  }

  /** A process with no terminal that leads its own session, as a CI job does. */
  async script(name, wrapper = []) {
    const [program, ...args] = [...wrapper, ...this.standIn(name)];
    spawn(program, args, { env: this.env, cwd: this.directory, detached: true, stdio: 'ignore' }).unref();
    return Object.assign(await this.player(name), { ownSession: false });
  }

  tmuxSocket(server = 'tmux') {
    this.#tmuxSockets.add(this.path(server));
    return this.path(server);
  }

  tmux(...args) {
    const argv = ['-u', '-f', '/dev/null', '-S', this.tmuxSocket(), ...args.map(String)];
    return execFileSync(this.need('tmux'), argv, { env: this.env, cwd: this.directory, encoding: 'utf8' }).trimEnd();
  }

  /** A player that is the root of a pane, in a new session of its name. */
  async inPane(name) {
    const pane = this.tmux('new-session', '-dP', '-F', '#{pane_id}', '-s', name, ...this.standIn(name));
    return Object.assign(await this.player(name), { pane });
  }

  /** The id of a new pane that holds an interactive shell. */
  shell(...sessionOptions) {
    return this.tmux('new-session', '-dP', '-F', '#{pane_id}', '-x', 200, ...sessionOptions, 'bash', '--norc', '-i');
  }

  type(pane, line) {
    this.tmux('send-keys', '-t', pane, '-l', line);
    this.tmux('send-keys', '-t', pane, 'Enter');
  }

  screen(pane) {
    return this.tmux('capture-pane', '-p', '-t', pane);
  }

  /** A player that a person starts at a shell prompt. */
  async atPrompt(name, pane = this.shell()) {
    this.type(pane, this.standIn(name).map(quote).join(' '));
    return Object.assign(await this.player(name), { pane });
  }

  /** Starts a worker with the task "task of NAME": in a window if the coordinator is in a pane, else in the background. */
  async start(coordinator, name, ...flags) {
    const where = coordinator.pane ? [] : ['--background'];
    const { worker, dispatch } = await coordinator.saidso(
      'start',
      name,
      '--task',
      `task of ${name}`,
      ...where,
      ...flags,
      '--',
      ...this.standIn(name),
    );
    return Object.assign(await this.player(name), { dispatch: dispatch.id, pane: worker.pane });
  }

  /** Adopts a player at a shell prompt, and gives it the task "task of NAME". */
  async adopt(coordinator, name) {
    const worker = await this.atPrompt(name);
    await coordinator.saidso('adopt', name, '--pane', worker.pane, '--tmux-socket', this.tmuxSocket());
    const { dispatch } = await coordinator.call('dispatch', { name, task: `task of ${name}` });
    return Object.assign(worker, { dispatch: dispatch.id });
  }

  async #staff(coordinator, names) {
    const team = [coordinator];
    for (const name of names) team.push(await this.start(coordinator, name));
    return team;
  }

  /** A coordinator with no terminal, then its background workers. */
  async team(...names) {
    return this.#staff(await this.script('coordinator'), names);
  }

  /** A coordinator in a tmux pane, then its workers, each in a window. */
  async tmuxTeam(...names) {
    return this.#staff(await this.inPane('coordinator'), names);
  }

  /** Runs saidso as a child of the test, which is a stranger to every run. */
  saidso(args, options = {}) {
    return spawnSync(process.execPath, [BIN, ...args], {
      env: this.env,
      cwd: this.directory,
      encoding: 'utf8',
      timeout: 60_000,
      ...options,
    });
  }

  daemon(home = this.home) {
    return JSON.parse(this.saidso(['daemon', 'status', '--json', '--home', home]).stdout);
  }

  killDaemon(home = this.home) {
    return kill(this.daemon(home).pid);
  }

  /** Waits until this many requests are blocked in the daemon. */
  parked(count, home = this.home) {
    return until(`${count} parked requests`, () => this.daemon(home).parked === count);
  }

  async close() {
    this.#control.close();
    await Promise.all(this.#sockets.map((socket) => socket.destroyed || new Promise((done) => socket.end().once('close', done))));
    for (const socket of this.#tmuxSockets) if (existsSync(socket)) spawnSync('tmux', ['-S', socket, 'kill-server']);
    for (const home of this.homes) await stopDaemon(home);
    for (const cleanup of this.#cleanups.reverse()) await cleanup();
    rmSync(this.directory, { recursive: true, force: true, maxRetries: 5 });
  }
}

export const test = base.extend({
  async world({ task, skip }, use) {
    const world = new World({ task, skip });
    await use(world);
    await world.close();
  },
});
