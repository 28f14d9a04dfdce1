import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { openSqlite } from '../../../src/store/sqlite.ts';
import { BIN } from '../../support/world.ts';

/** Runs `saidso serve`, and resolves once it serves or has died. */
export async function serve(world, { env = {}, nodeFlags = [] } = {}) {
  const child = spawn(process.execPath, [...nodeFlags, BIN, 'serve'], {
    env: { ...world.env, ...env },
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  const exited = once(child, 'exit').then(([status, signal]) => signal ?? status);
  world.defer(() => child.kill('SIGKILL'));
  const isServing = await Promise.race([once(child.stdout, 'data').then(() => true), exited.then(() => false)]);
  return { child, exited, isServing };
}

/** The environment in which a daemon meets its end at this moment of this commit. */
export function crashing(world, moment, count) {
  const shim = world.path('crash-shim.so');
  const source = join(import.meta.dirname, 'crash-shim.c');
  if (!existsSync(shim))
    execFileSync(world.need('cc', 'sudo apt-get install gcc'), ['-shared', '-fPIC', '-o', shim, source, '-ldl']);
  return { LD_PRELOAD: shim, CRASH_AT: moment, CRASH_COUNT: String(count) };
}

export function withDatabase(world, use, options = { readonly: true }) {
  const sqlite = openSqlite(join(world.home, 'saidso.db'), options);
  try {
    return use(sqlite);
  } finally {
    sqlite.close();
  }
}

/** Runs saidso with --json as a stranger, and gives its error. */
export function errorOf(world, args = ['status'], options = {}) {
  return JSON.parse(world.saidso(['--json', ...args], options).stdout).error;
}
