// What a confined command may access, independent of the sandbox program.

import { existsSync, mkdirSync, readFileSync, realpathSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Home } from '../../home/paths.ts';
import { realPathOf } from '../../home/paths.ts';
import { findProgram } from '../../home/programs.ts';
import { cachesOf, credentialsOf, npmCacheOf, registrySettingsOf, withoutLogins, withoutSecrets } from './private-files.ts';

/** What the daemon asks for. */
export interface Confinement {
  writable: string[];
  /** Paths that stay read-only, even inside a hidden or writable folder. */
  readable: string[];
  hasNetwork: boolean;
  /** The variables that the task itself has set. They are kept even if their names look like secrets. */
  ownVariables: string[];
  /** Makes the command see `file` at `path`. macOS cannot do that, and leaves `path` read-only. */
  standIn?: [path: string, file: string] | undefined;
}

/** All paths exist, and have their symlinks resolved. Where two paths overlap, the deeper one wins. */
export interface Policy extends Omit<Confinement, 'ownVariables'> {
  hidden: string[];
  /** Folders that start empty, and are discarded when the command ends. */
  throwaway: string[];
  /** Files that the command sees a sanitised copy of. */
  replaced: [path: string, copy: string][];
  /** The command's private folder, which is removed afterwards. */
  folder: string;
  cwd: string;
  env: Record<string, string>;
}

/** These folders configure programs that later run unconfined, so they stay read-only, as in an agent's own sandbox. */
const SETTINGS = ['.git', '.codex', '.agents', '.claude', '.gemini'];

function existingAmong(paths: string[]): string[] {
  return [...new Set(paths.flatMap((path) => realPathOf(path) ?? []))];
}

/** Confines a command to a folder that a person or an agent will use afterwards. */
export function confinementIn(directory: string, rest: Omit<Confinement, 'writable'>): Confinement {
  return {
    ...rest,
    writable: [directory],
    readable: [...rest.readable, ...SETTINGS.map((name) => join(directory, name)).filter((path) => realPathOf(path) === path)],
  };
}

/** Returns all cache folders. Creates those of the installed package managers, because a confined command could not. */
function makeCaches(env: Record<string, string>, platform: string): string[] {
  return cachesOf(env, platform).map(([program, folder]) => {
    try {
      if (findProgram(program, env.PATH, '/')) mkdirSync(folder, { recursive: true });
    } catch {
      // The package manager will report the missing folder.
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
  // npx runs the packages in this folder without verifying a checksum, so writes to it are discarded.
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
