// What a confined command may reach, in terms that every sandbox can follow.

import { existsSync, mkdirSync, readFileSync, realpathSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Home } from '../../home/paths.ts';
import { realPathOf } from '../../home/paths.ts';
import { findProgram } from '../../home/programs.ts';
import { cachesOf, credentialsOf, npmCacheOf, registrySettingsOf, withoutLogins, withoutSecrets } from './private-files.ts';

/** What the daemon asks for. */
export interface Confinement {
  writable: string[];
  /** These stay readable, and only that, even inside a folder that is hidden or writable. */
  readable: string[];
  hasNetwork: boolean;
  /** The variables that the task itself has set. They stay, whatever their names. */
  ownVariables: string[];
  /** A file, and another that the command sees in its place. A Mac cannot do that, and leaves the first read-only. */
  standIn?: [path: string, file: string] | undefined;
}

/** All its paths are real, and exist. Where two overlap, the deeper one decides. */
export interface Policy extends Omit<Confinement, 'ownVariables'> {
  hidden: string[];
  /** Folders that begin empty, and whose files go with the command. */
  throwaway: string[];
  /** Files that the command sees a copy of. */
  replaced: [path: string, copy: string][];
  /** A folder of its own, which is removed afterwards. */
  folder: string;
  cwd: string;
  env: Record<string, string>;
}

/** An agent's sandbox keeps it from these too, because they say what later runs unconfined. */
const SETTINGS = ['.git', '.codex', '.agents', '.claude', '.gemini'];

function existingAmong(paths: string[]): string[] {
  return [...new Set(paths.flatMap((path) => realPathOf(path) ?? []))];
}

/** For a folder that a person or an agent goes on working in. */
export function confinementIn(directory: string, rest: Omit<Confinement, 'writable'>): Confinement {
  return {
    ...rest,
    writable: [directory],
    readable: [...rest.readable, ...SETTINGS.map((name) => join(directory, name)).filter((path) => realPathOf(path) === path)],
  };
}

/** A cache is made only for a package manager that is installed, because the command could not make it. */
function makeCaches(env: Record<string, string>, platform: string): string[] {
  return cachesOf(env, platform).map(([program, folder]) => {
    try {
      if (findProgram(program, env.PATH, '/')) mkdirSync(folder, { recursive: true });
    } catch {
      // The package manager will say what it lacks.
    }
    return folder;
  });
}

export function policyFor(
  home: Home,
  { writable, readable, hasNetwork, ownVariables, standIn }: Confinement,
  { cwd, env, folder: given }: Pick<Policy, 'cwd' | 'env' | 'folder'>,
  platform: string,
): Policy {
  mkdirSync(given, { recursive: true, mode: 0o700 });
  const folder = realpathSync.native(given);
  const replaced = existingAmong(registrySettingsOf(env)).map((path, at): [string, string] => {
    const copy = join(folder, `settings-${at}`);
    writeFileSync(copy, withoutLogins(readFileSync(path, 'utf8')));
    return [path, copy];
  });
  const [caches, npmCache] = [makeCaches(env, platform), npmCacheOf(env)];
  // npx runs what it finds there without looking at a checksum.
  const npx = join(npmCache, '_npx');
  if (existsSync(npmCache)) mkdirSync(npx, { recursive: true });
  const open = existingAmong([...writable, ...caches]);
  return {
    writable: open,
    readable: existingAmong(readable).filter((path) => !open.includes(path)),
    hidden: existingAmong([home.directory, ...credentialsOf(env)]).filter((path) => !open.includes(path) && path !== '/'),
    throwaway: existingAmong([npx]),
    replaced,
    standIn,
    hasNetwork,
    folder,
    cwd,
    env: { ...withoutSecrets(env, ownVariables), npm_config_cache: npmCache },
  };
}
