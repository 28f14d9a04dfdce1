// The real daemon, sessions, handlers and SQLite store, over a simulated kernel and a fake clock.
import { existsSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { vi } from 'vitest';
import { CancellationToken } from 'vscode-jsonrpc';
import { Daemon } from '../../../src/daemon/daemon.ts';
import { answer } from '../../../src/daemon/requests.ts';
import { Session } from '../../../src/daemon/session.ts';
import { resolveHome } from '../../../src/home/paths.ts';
import { openStore } from '../../../src/store/store.ts';
import { SimulatedKernel } from './simulated-kernel.ts';

const launcher = vi.hoisted(() => ({ launch: null }));

// With these two replaced, and process.kill below, nothing here can start or signal a real process.
vi.mock('../../../src/panes/launch.ts', () => ({ ticketFor: () => ({}), launchGate: async () => launcher.launch() }));
vi.mock('node:child_process', async (original) => {
  const forbidden = () => {
    throw new Error('The model started a real process');
  };
  return { ...(await original()), spawn: forbidden, execFile: forbidden };
});

const ROOMY = { isFull: false, reserve() {}, release() {} };

export class Bench {
  #home = resolveHome(mkdtempSync(join(existsSync('/dev/shm') ? '/dev/shm' : tmpdir(), 'saidso-model-')));
  #store = openStore(this.#home.database);
  #daemon;
  #sessions;
  #logged = [];

  constructor() {
    vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout', 'setInterval', 'clearInterval', 'Date'] });
    vi.spyOn(process, 'kill').mockImplementation((pid) => this.signalled.push(-pid));
    launcher.launch = () => {
      this.launched = Object.assign(this.kernel.spawn(this.kernel.processes[0], 'agent'), {
        wasLaunched: true,
        isSubreaper: this.kernel.processes.length % 2 === 0,
      });
      return { pid: this.launched.pid, parentPid: this.kernel.parentOf(this.launched.pid), pane: null };
    };
  }

  /** An empty home. Process 0 stands for the daemon, and is a shared host. */
  async reset() {
    const { db } = this.#store;
    db.change(() => {
      for (const table of ['runs', 'journal', 'receipts', 'refusals', 'assignments']) db.run(`DELETE FROM ${table}`);
    });
    db.forgetCached();
    this.kernel = new SimulatedKernel();
    this.kernel.spawn(null, 'host');
    this.signalled = [];
    await this.#start();
  }

  async #start() {
    // Clearing the timers also turns the clock back.
    const now = Date.now();
    vi.clearAllTimers();
    vi.setSystemTime(now);
    const log = { info() {}, warn() {}, error: ({ err }) => this.#logged.push(err) };
    this.#daemon = new Daemon(this.#home, this.#store, this.kernel, log);
    this.#sessions = new Map();
    this.#daemon.recover();
    await this.settle();
  }

  /** Only the database survives. */
  async restart(whileDown) {
    for (const { listeners } of this.kernel.processes) listeners.clear();
    this.#store.db.close();
    whileDown();
    this.#store = openStore(this.#home.database);
    await this.#start();
  }

  async settle() {
    while (this.#store.db.committed) await nextTurn();
    if (this.#logged.length > 0) throw this.#logged.splice(0)[0];
  }

  async elapse(ms) {
    vi.advanceTimersByTime(ms);
    await this.settle();
  }

  /** A process keeps its connection, which even outlives it. A call that would block gives `cancelled`. */
  async call(caller, method, params) {
    const daemon = this.#daemon;
    if (!this.#sessions.has(caller))
      this.#sessions.set(caller, new Session(daemon, this.kernel.peer(caller.serial), daemon.sharedHosts()));
    const origin = { daemon, session: this.#sessions.get(caller), outflow: ROOMY, token: CancellationToken.Cancelled };
    const reply = await answer(origin, method, params);
    await this.settle();
    return typeof reply === 'string' ? { result: JSON.parse(reply) } : { code: reply.code };
  }

  rows(sql) {
    return this.#store.db.all(sql);
  }

  close() {
    vi.useRealTimers();
    vi.restoreAllMocks();
    this.#store.db.close();
    rmSync(this.#home.directory, { recursive: true });
  }
}
