import { execFile } from 'node:child_process';
import { closeSync, openSync, readSync, realpathSync, statSync } from 'node:fs';
import { promisify } from 'node:util';
import type { Environment } from '../home/paths.ts';
import { findProgram } from '../home/programs.ts';

const VERSION_TIMEOUT_MS = 10_000;

/** What `--version` printed, by a program's path and the time at which it was installed. */
const known = new Map<string, string>();

function isScript(path: string): boolean {
  const start = Buffer.alloc(2);
  const descriptor = openSync(path, 'r');
  readSync(descriptor, start);
  closeSync(descriptor);
  return start.toString() === '#!';
}

/** Undefined if it cannot be told. A script is run only if it is in the agent's npm package, and so is not a user's wrapper. */
export async function versionOf(name: string, npmPackage: string, env: Environment, cwd: string): Promise<string | undefined> {
  try {
    const program = realpathSync.native(findProgram(name, env.PATH, cwd) ?? '');
    if (isScript(program) && !program.includes(`/${npmPackage}/`)) return undefined;
    const key = `${program} ${statSync(program).ctimeMs}`;
    if (!known.has(key))
      known.set(key, (await promisify(execFile)(program, ['--version'], { env, cwd, timeout: VERSION_TIMEOUT_MS })).stdout);
    return /\d+\.\d+\.\d+/.exec(known.get(key) as string)?.[0];
  } catch {
    return undefined;
  }
}

export function isAtLeast(version: string | undefined, least: string): boolean {
  return version !== undefined && version.localeCompare(least, 'en', { numeric: true }) >= 0;
}
