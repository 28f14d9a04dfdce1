// The real daemon, connections, handlers and SQLite store, over a simulated kernel and a fake clock.
import { existsSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import fc from 'fast-check';
import { expect, vi } from 'vitest';
import { CancellationToken } from 'vscode-jsonrpc';
import { assemble } from '../../../src/daemon/assemble.ts';
import { Connection } from '../../../src/daemon/rpc/connection.ts';
import { answer } from '../../../src/daemon/server/route.ts';
import { resolveHome } from '../../../src/home/paths.ts';
import { Processes } from '../../../src/identity/processes.ts';
import { openStore } from '../../../src/store/store.ts';
import { SimulatedKernel } from './simulated-kernel.ts';

// With these two and the terminals replaced, and process.kill below, nothing here can start or signal a real process.
vi.mock('../../../src/process/ticket-for.ts', () => ({ ticketFor: () => ({}), realDirectory: (path) => path }));
vi.mock('../../../src/daemon/workers/agent-command.ts', () => ({
  commandOf: async (_home, { agent, command }, _cwd, env) => ({
    command: command ?? [agent],
    env,
    agent: agent && { name: agent, session: null },
  }),
}));
// A check runs until a step of the model ends it.
const runningChecks = vi.hoisted(() => new Map());
vi.mock('../../../src/daemon/checks/scripts.ts', async (original) => ({
  ...(await original()),
  ScriptRunner: class {
    recover() {
      runningChecks.clear();
    }
    async whenRecovered() {}
    run({ workerId }, signal) {
      return new Promise((resolve) => {
        const end = (exit) =>
          runningChecks.get(workerId) === end && runningChecks.delete(workerId) && resolve({ exit, tail: '', reason: null });
        runningChecks.set(workerId, end);
        signal.addEventListener('abort', () => end(null));
      });
    }
  },
}));
vi.mock('node:child_process', async (original) => {
  const forbidden = () => {
    throw new Error('The model started a real process');
  };
  return { ...(await original()), spawn: forbidden, execFile: forbidden };
});

const ROOMY = { isFull: false, reserve() {}, release() {} };

class Bench {
  #home = resolveHome(mkdtempSync(join(existsSync('/dev/shm') ? '/dev/shm' : tmpdir(), 'saidso-model-')));
  #store = openStore(this.#home.database);
  #daemon;
  #connections;
  #logged = [];
  /** How to end each check that runs, by its worker's id. */
  checks = runningChecks;

  constructor() {
    vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout', 'setInterval', 'clearInterval', 'Date'] });
    vi.spyOn(process, 'kill').mockImplementation(() => expect.unreachable('The model signalled a real process'));
  }

  #terminal = {
    locate: async () => undefined,
    check: async () => undefined,
    open: async (_destination, name) => {
      await this.beforeLaunch?.(name);
      this.launched = Object.assign(this.kernel.spawn(this.kernel.table[0], 'agent'), {
        wasLaunched: true,
        isSubreaper: this.kernel.table.length % 2 === 0,
      });
      return { id: null, rootPid: this.launched.pid, serverPid: this.kernel.parentOf(this.launched.pid), logFile: null };
    },
  };

  /** An empty home. Process 0 stands for the daemon, and is a shared host. */
  async reset() {
    const { db } = this.#store;
    db.change(() => {
      for (const table of ['runs', 'journal', 'receipts', 'refusals', 'assignments', 'texts', 'worktrees', 'bases'])
        db.run(`DELETE FROM ${table}`);
    });
    db.forgetCached();
    // Some timers go by the beat of the clock, and a sequence must replay.
    vi.setSystemTime(Math.ceil(Date.now() / 1000) * 1000);
    this.kernel = new SimulatedKernel();
    this.kernel.spawn(null, 'host');
    await this.#start();
  }

  async #start() {
    // Clearing the timers also turns the clock back.
    const now = Date.now();
    vi.clearAllTimers();
    vi.setSystemTime(now);
    const log = { info() {}, warn() {}, error: ({ err }) => this.#logged.push(err) };
    const terminals = { windows: this.#terminal, background: this.#terminal };
    this.#daemon = assemble({ home: this.#home, store: this.#store, log, terminals, processes: new Processes(this.kernel) });
    this.#connections = new Map();
    let hasBegun = false;
    this.#daemon.begin().then(() => (hasBegun = true));
    // It waits for the exits that it finds, and those for the trees that were being ended.
    for (let turns = 0; !hasBegun; turns++) await (turns < 5 ? nextTurn() : vi.advanceTimersByTimeAsync(500));
    await this.settle();
  }

  /** Only the database survives. */
  async restart(whileDown) {
    for (const { listeners } of this.kernel.table) listeners.clear();
    this.#store.db.close();
    whileDown();
    this.#store = openStore(this.#home.database);
    await this.#start();
  }

  async settle() {
    do await nextTurn();
    while (this.#store.db.committed);
    if (this.#logged.length > 0) throw this.#logged.splice(0)[0];
  }

  async elapse(ms) {
    await vi.advanceTimersByTimeAsync(ms);
    await this.settle();
  }

  /** A process keeps its connection, which even outlives it. A call that would block gives `cancelled`. */
  async call(caller, method, params) {
    const { ctx, services } = this.#daemon;
    if (!this.#connections.has(caller))
      this.#connections.set(caller, new Connection(ctx, this.kernel.peer(caller.serial), ctx.sharedHosts()));
    const origin = { ctx, services, connection: this.#connections.get(caller), outflow: ROOMY };
    const reply = await answer(origin, method, params, CancellationToken.Cancelled);
    await this.settle();
    return typeof reply === 'string' ? { result: JSON.parse(reply) } : { code: reply.code };
  }

  get ctx() {
    return this.#daemon.ctx;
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

/** Plays each generated sequence on a daemon with nothing stored, and resolves to the tally that `play` has kept. */
export async function checkOnBench(sequence, options, play) {
  const bench = new Bench();
  const tally = {};
  const property = fc.asyncProperty(sequence, async (steps) => {
    await bench.reset();
    await play(bench, tally, steps);
  });
  try {
    await fc.assert(property, options);
    return tally;
  } finally {
    bench.close();
  }
}
