// Reads an agent's settings, to learn what the user has chosen. A file that cannot be understood throws.

import { existsSync, readFileSync, statSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { parse } from 'smol-toml';
import { systemCode } from '../../../protocol/errors.ts';
import { decodeText } from '../../text/decode.ts';
import type { SettingsContext } from '../profile.ts';
import { parseJson } from './json-edit.ts';

/**
 * Empty for anything but a regular file: an agent can leave a named pipe in its worktree, and reading that would block for ever.
 */
export function settingsText(path: string): string {
  try {
    return statSync(path).isFile() ? decodeText(readFileSync(path), path) : '';
  } catch (error) {
    if (['ENOENT', 'ENOTDIR'].includes(systemCode(error))) return '';
    throw error;
  }
}

export function jsonSettings<Settings>(path: string): Partial<Settings> {
  return parseJson(settingsText(path), path) as Partial<Settings>;
}

export function tomlSettings<Settings>(path: string): Partial<Settings> {
  return parse(settingsText(path), { integersAsBigInt: 'asNeeded' }) as Partial<Settings>;
}

/** Returns `answer()`, or `fallback` if the settings cannot be parsed. The agent will report its own invalid settings. */
export function unlessUnreadable<T>(fallback: T, answer: () => T): T {
  try {
    return answer();
  } catch {
    return fallback;
  }
}

/** The folders from `start` up to the top of its checkout, followed by the main checkout if this is a linked worktree. */
function foldersOfCheckout(start: string): string[] {
  const folders = [];
  for (let folder = start; folder !== dirname(folder); folder = dirname(folder)) {
    folders.push(folder);
    if (!existsSync(join(folder, '.git'))) continue;
    const main = /^gitdir: (.*)\/\.git\/worktrees\/[^/]+$/.exec(settingsText(join(folder, '.git')).trim())?.[1];
    return main === undefined ? folders : [...folders, resolve(folder, main)];
  }
  return [start];
}

/** The folders that may hold a project's settings, nearest first. The user's checkout is included for its untracked settings. */
export function projectFolders({ cwd, origin }: SettingsContext): string[] {
  return [...new Set([cwd, origin ?? cwd].flatMap(foldersOfCheckout))];
}
