// The one store of saved environments. They may hold secrets, so each is a 0600 file in the home, and none is in the database.

import { existsSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { basename, join } from 'node:path';
import { replaceFile } from '../home/files.ts';
import type { Home } from '../home/paths.ts';
import type { Chain } from '../rules/process.ts';
import type { ProcessLimits, Settings } from '../rules/process-limits.ts';

/** The caller that asked for a process, as plain data. A new process gets this environment, and never the daemon's. */
export interface CallerEnvironment {
  cwd: string;
  env: Record<string, string>;
  settings?: Settings | undefined;
  /** The caller and its ancestors, which identify the caller's terminal. */
  chain: Chain;
  /** Saved for a launch after the caller has exited. A daemon with lower limits must not make that launch. */
  limits?: CallerLimits | undefined;
}

export interface CallerLimits {
  /** The boot and PID namespace in which `lineage` was read. `lineage` is valid only there. */
  host: string;
  /** The limits of the caller, then those of each ancestor. */
  lineage: ProcessLimits[];
}

function pathOf(home: Home, id: string): string {
  return join(home.environments, `${id}.json`);
}

export function writeEnvironment(home: Home, id: string, environment: CallerEnvironment): void {
  replaceFile(pathOf(home, id), JSON.stringify(environment));
}

export function savedEnvironment(home: Home, id: string | null): CallerEnvironment | undefined {
  return id !== null && existsSync(pathOf(home, id)) ? JSON.parse(readFileSync(pathOf(home, id), 'utf8')) : undefined;
}

/** Removes the environment `id`, or all environments if `id` is absent. Environments in use are kept. */
export function removeEnvironments(home: Home, isInUse: (id: string) => boolean, id?: string): void {
  const files = id ? [`${id}.json`] : existsSync(home.environments) ? readdirSync(home.environments) : [];
  for (const file of files) if (!isInUse(basename(file, '.json'))) rmSync(join(home.environments, file), { force: true });
}
