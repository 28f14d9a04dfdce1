import { execFile } from 'node:child_process';
import { closeSync, openSync, readSync, realpathSync, statSync } from 'node:fs';
import { promisify } from 'node:util';
import type { Environment } from '../home/paths.ts';
import { findProgram } from '../home/programs.ts';

const VERSION_TIMEOUT_MS = 10_000;

/** The output of `--version`, by the program's path and ctime. */
const cache = new Map<string, string>();

function isScript(path: string): boolean {
  const start = Buffer.alloc(2);
  const descriptor = openSync(path, 'r');
  readSync(descriptor, start);
  closeSync(descriptor);
  return start.toString() === '#!';
}

/**
 * Undefined if the version is unknown. A script outside the agent's npm package is never run, because it may be a user's wrapper.
 */
export async function versionOf(name: string, npmPackage: string, env: Environment, cwd: string): Promise<string | undefined> {
  try {
    const program = realpathSync.native(findProgram(name, env.PATH, cwd) ?? '');
    if (isScript(program) && !program.includes(`/${npmPackage}/`)) return undefined;
    const key = `${program} ${statSync(program).ctimeMs}`;
    if (!cache.has(key))
      cache.set(key, (await promisify(execFile)(program, ['--version'], { env, cwd, timeout: VERSION_TIMEOUT_MS })).stdout);
    return /\d+\.\d+\.\d+/.exec(cache.get(key) as string)?.[0];
  } catch {
    return undefined;
  }
}

export function isAtLeast(version: string | undefined, least: string): boolean {
  return version !== undefined && version.localeCompare(least, 'en', { numeric: true }) >= 0;
}
