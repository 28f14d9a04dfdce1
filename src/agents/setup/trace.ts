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
export interface Trace {
  /** What it was made with, so that `doctor` can tell whether it is still whole. */
  coordinator: boolean;
  hooksByMcp?: boolean | undefined;
  home: string;
  saidso: string[];
  /** Files and folders that did not exist. */
  created: string[];
  json: Record<string, JsonUndoRecord>;
  /** The digest of each skill as we wrote it. */
  skills: Record<string, string>;
}

export function tracePath({ directory }: Setup): string {
  return join(directory, 'saidso-setup.json');
}

export function skillPath({ skills }: Setup, name: string): string {
  return join(skills, name, 'SKILL.md');
}

/** Beside the agent's own files, so that its hooks do not fail when saidso's home is removed. */
export function launcherPath({ directory }: Setup): string {
  return join(directory, 'saidso');
}

/** Runs saidso through the launcher beside the agent's files, which still works after Node or saidso has moved. */
export function lastingWiring(agent: AgentName, wiring: Wiring): Wiring {
  return { ...wiring, saidso: [LAUNCHER_SHELL, launcherPath(PROFILES[agent].setup(wiring))] };
}

/** `rename` gives a path's new name, or none to leave it out. */
function renamed(trace: Trace, rename: (path: string) => string[]): Trace {
  const renameKeys = <T>(byPath: Record<string, T>): Record<string, T> =>
    Object.fromEntries(Object.entries(byPath).flatMap(([path, value]) => rename(path).map((key) => [key, value])));
  return { ...trace, created: trace.created.flatMap(rename), json: renameKeys(trace.json), skills: renameKeys(trace.skills) };
}

/** The agent's folder, as it was named when the trace was written. */
function folderOf({ saidso: [shell, launcher], json }: Trace): string | undefined {
  if (shell === LAUNCHER_SHELL && launcher) return dirname(launcher);
  // A set-up from before the launcher. The only file that an agent keeps outside its folder is above it.
  return Object.keys(json)
    .map(dirname)
    .sort((a, b) => b.length - a.length)[0];
}

/** A folder that we may not look at, as in another user's home, is not known to be gone. */
function isGone(folder: string): boolean {
  try {
    return statSync(folder, { throwIfNoEntry: false }) === undefined;
  } catch {
    return false;
  }
}

/** A trace in a copied or moved folder names the original's files. What lies outside stays the original's, while that exists. */
function movedTo(directory: string, trace: Trace): Trace {
  const original = folderOf(trace);
  if (original === undefined || realPathOf(original) === realPathOf(directory)) return trace;
  return renamed(trace, (path) => {
    if (path.startsWith(`${original}/`)) return [join(directory, path.slice(original.length))];
    return isGone(original) ? [path] : [];
  });
}

/** Through a symlink, a trace may know a file by another name. With two names it would get two edits, and one would be lost. */
function withNamesOf(setup: Setup, trace: Trace): Trace {
  const names = [...setup.files.map(({ path }) => path), ...Object.keys(SKILLS).map((name) => skillPath(setup, name))];
  const nameOf = (path: string): string => {
    const real = names.includes(path) ? null : realPathOf(path);
    return (real && names.find((name) => realPathOf(name) === real)) ?? path;
  };
  // Where the name is itself a link, what was created is the file behind it.
  const created = trace.created.map((path) => {
    const name = nameOf(path);
    return name !== path && targetOf(name) === name ? name : path;
  });
  return { ...renamed(trace, (path) => [nameOf(path)]), created };
}

export function readTrace(setup: Setup): Trace | undefined {
  const path = tracePath(setup);
  const text = readConfig(path)?.text;
  if (text === undefined) return undefined;
  try {
    const trace: Trace = JSON.parse(text);
    if (Array.isArray(trace.created) && Array.isArray(trace.saidso) && trace.json && trace.skills)
      return withNamesOf(setup, movedTo(setup.directory, trace));
  } catch {}
  throw new SaidsoError('invalid_params', `${path} is damaged. Nothing was changed.`, 'Remove it, then run the command again.');
}
