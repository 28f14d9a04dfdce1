// What every benchmark shares: a scratch folder, the processes that it started, and interleaved rounds.
import { execFileSync, spawn } from 'node:child_process';
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { locate } from '../support/programs.ts';

export const BIN = join(import.meta.dirname, '../../dist/saidso.cjs');
export const ROUNDS = Number(process.env.ROUNDS ?? 7);

export class Bench {
  directory = mkdtempSync(join(tmpdir(), 'saidso-bench-'));
  /** NODE_EXTRA_CA_CERTS and its like slow Node's start, and would flatter every ratio. */
  env = { PATH: `${dirname(process.execPath)}:/usr/bin:/bin`, HOME: this.directory };
  #cleanups = [];

  path(name) {
    return join(this.directory, name);
  }

  folder(name) {
    mkdirSync(this.path(name), { mode: 0o700 });
    return this.path(name);
  }

  need(program, install = `sudo apt-get install ${program}`) {
    const path = locate(program);
    if (!path) throw new Error(`${program} is not installed. Install it: ${install}`);
    return path;
  }

  defer(cleanup) {
    this.#cleanups.push(cleanup);
  }

  spawn([program, ...args], { env, ...options } = {}) {
    const child = spawn(program, args, { stdio: 'ignore', env: { ...this.env, ...env }, ...options });
    this.defer(() => child.kill('SIGKILL'));
    return child;
  }

  /** The environment in which every fsync takes 2 ms longer. */
  slowDisk() {
    const library = this.path('slow-fsync.so');
    execFileSync(this.need('cc', 'sudo apt-get install gcc'), [
      '-shared',
      '-fPIC',
      '-o',
      library,
      join(import.meta.dirname, 'slow-fsync.c'),
    ]);
    return { LD_PRELOAD: library };
  }

  async close() {
    for (const cleanup of this.#cleanups.reverse()) await cleanup();
    rmSync(this.directory, { recursive: true, force: true, maxRetries: 10 });
  }
}

export function median(values) {
  return values.toSorted((a, b) => a - b)[values.length >> 1];
}

export async function elapsedMs(work) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

/** Runs each contender in turn, round after round, and returns its median. The first round only warms up. */
export async function interleave(contenders, rounds = ROUNDS) {
  const samples = Object.fromEntries(Object.keys(contenders).map((name) => [name, []]));
  for (let round = 0; round <= rounds; round++) {
    for (const [name, measure] of Object.entries(contenders)) samples[name].push(await measure());
  }
  return Object.fromEntries(Object.entries(samples).map(([name, values]) => [name, median(values.slice(1))]));
}

/** Works through the items, so many at a time, and returns how many were done a second. */
export async function drain(items, concurrency, work) {
  const queue = items.values();
  const lane = async () => {
    for (const item of queue) await work(item);
  };
  return (1000 * items.length) / (await elapsedMs(() => Promise.all(Array.from({ length: concurrency }, lane))));
}

export function residentMib(pid) {
  return Number(/VmRSS:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))[1]) / 1024;
}

/** The processor time that a process has used so far. */
export function cpuMs(pid) {
  const threadNs = (thread) => Number.parseInt(readFileSync(`/proc/${pid}/task/${thread}/schedstat`, 'utf8'), 10);
  return readdirSync(`/proc/${pid}/task`).reduce((sum, thread) => sum + threadNs(thread), 0) / 1e6;
}

/** The share of one core that a process uses over the next while, in per cent. */
export async function cpuPercent(pid, durationMs = 30_000) {
  const before = cpuMs(pid);
  const ms = await elapsedMs(() => new Promise((resolve) => setTimeout(resolve, durationMs)));
  return (100 * (cpuMs(pid) - before)) / ms;
}
