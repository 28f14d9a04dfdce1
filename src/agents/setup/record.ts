import { statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { AgentName } from '../../../protocol/agents.ts';
import { SaidsoError } from '../../../protocol/errors.ts';
import { realPathOf } from '../../home/paths.ts';
import { readConfig, targetOf } from '../../profiles/config/file.ts';
import type { JsonUndoRecord } from '../../profiles/config/json-merge.ts';
import { PROFILES } from '../../profiles/index.ts';
import type { Setup, Wiring } from '../../profiles/profile.ts';
import { SKILLS } from './skills.ts';

const LAUNCHER_SHELL = '/bin/sh';

/** What a set-up did, kept beside the agent's own files until it is undone. It holds none of the user's settings. */
export interface SetupRecord {
  /** This and the next three are the set-up's inputs, so that `doctor` can tell whether it is still intact. */
  coordinator: boolean;
  hooksByMcp?: boolean | undefined;
  home: string;
  saidso: string[];
  /** Files and folders that did not exist. */
  created: string[];
  json: Record<string, JsonUndoRecord>;
  /** The SHA-256 of each skill as it was written. A skill that differs was edited by the user, and is left alone. */
  skills: Record<string, string>;
}

export function recordPath({ directory }: Setup): string {
  return join(directory, 'saidso-setup.json');
}

export function skillPath({ skills }: Setup, name: string): string {
  return join(skills, name, 'SKILL.md');
}

/** The launcher is beside the agent's own files, so that the agent's hooks do not fail when saidso's home is removed. */
export function launcherPath({ directory }: Setup): string {
  return join(directory, 'saidso');
}

/** Runs saidso through the launcher beside the agent's files, which still works after Node or saidso has moved. */
export function launcherWiring(agent: AgentName, wiring: Wiring): Wiring {
  return { ...wiring, saidso: [LAUNCHER_SHELL, launcherPath(PROFILES[agent].setup(wiring))] };
}

/** `rename` returns a path's new name, or an empty list to drop the path. */
function renamed(record: SetupRecord, rename: (path: string) => string[]): SetupRecord {
  const renameKeys = <T>(byPath: Record<string, T>): Record<string, T> =>
    Object.fromEntries(Object.entries(byPath).flatMap(([path, value]) => rename(path).map((key) => [key, value])));
  return { ...record, created: record.created.flatMap(rename), json: renameKeys(record.json), skills: renameKeys(record.skills) };
}

/** The path that the agent's folder had when the record was written. */
function folderOf({ saidso: [shell, launcher], json }: SetupRecord): string | undefined {
  if (shell === LAUNCHER_SHELL && launcher) return dirname(launcher);
  // The record names no launcher. An agent's files are in its folder or above it, so the deepest directory is the folder.
  return Object.keys(json)
    .map(dirname)
    .sort((a, b) => b.length - a.length)[0];
}

/** False for a folder that cannot be examined, as in another user's home. */
function isGone(folder: string): boolean {
  try {
    return statSync(folder, { throwIfNoEntry: false }) === undefined;
  } catch {
    return false;
  }
}

/**
 * Rewrites the paths of a record in a copied or moved folder, which still name the original's files. Paths outside the folder
 * are dropped while the original exists, because they belong to its set-up.
 */
function movedTo(directory: string, record: SetupRecord): SetupRecord {
  const original = folderOf(record);
  if (original === undefined || realPathOf(original) === realPathOf(directory)) return record;
  return renamed(record, (path) => {
    if (path.startsWith(`${original}/`)) return [join(directory, path.slice(original.length))];
    return isGone(original) ? [path] : [];
  });
}

/**
 * Gives each file in the record the path that the set-up uses for it. Through a symlink a file can have two paths. It would then
 * get two edits, and one would be lost.
 */
function withPathsOf(setup: Setup, record: SetupRecord): SetupRecord {
  const names = [...setup.files.map(({ path }) => path), ...Object.keys(SKILLS).map((name) => skillPath(setup, name))];
  const nameOf = (path: string): string => {
    const real = names.includes(path) ? null : realPathOf(path);
    return (real && names.find((name) => realPathOf(name) === real)) ?? path;
  };
  // If the set-up's path is itself a symlink, what was created is the file behind it.
  const created = record.created.map((path) => {
    const name = nameOf(path);
    return name !== path && targetOf(name) === name ? name : path;
  });
  return { ...renamed(record, (path) => [nameOf(path)]), created };
}

export function readSetupRecord(setup: Setup): SetupRecord | undefined {
  const path = recordPath(setup);
  const text = readConfig(path)?.text;
  if (text === undefined) return undefined;
  try {
    const record: SetupRecord = JSON.parse(text);
    if (Array.isArray(record.created) && Array.isArray(record.saidso) && record.json && record.skills)
      return withPathsOf(setup, movedTo(setup.directory, record));
  } catch {}
  throw new SaidsoError('invalid_params', `${path} is damaged. Nothing was changed.`, 'Remove it, then run the command again.');
}
