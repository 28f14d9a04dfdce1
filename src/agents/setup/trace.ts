import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { AgentName } from '../../../protocol/agents.ts';
import { SaidsoError } from '../../../protocol/errors.ts';
import { realPathOf } from '../../home/paths.ts';
import { readConfig } from '../../profiles/config/file.ts';
import type { JsonTrace } from '../../profiles/config/json-merge.ts';
import { PROFILES } from '../../profiles/index.ts';
import type { Setup, Wiring } from '../../profiles/profile.ts';

/** Rises when a release sets agents up differently. */
export const EDITION = 2;

/** What a set-up did, kept beside the agent's own files until it is undone. It holds none of the user's settings. */
export interface Trace {
  /** Missing in a trace of edition 1. */
  edition?: number;
  /** What it was made with, so that `doctor` can tell whether it is still whole. */
  coordinator: boolean;
  hooksByMcp?: boolean | undefined;
  home: string;
  saidso: string[];
  /** Files and folders that did not exist. */
  created: string[];
  json: Record<string, JsonTrace>;
  /** The digest of each skill as we wrote it. */
  skills: Record<string, string>;
}

export function tracePath({ directory }: Setup): string {
  return join(directory, 'saidso-setup.json');
}

/** Beside the agent's own files, so that its hooks do not fail when saidso's home is removed. */
export function launcherPath({ directory }: Setup): string {
  return join(directory, 'saidso');
}

/** Runs saidso through the launcher beside the agent's files, which still works after Node or saidso has moved. */
export function lastingWiring(agent: AgentName, wiring: Wiring): Wiring {
  return { ...wiring, saidso: ['/bin/sh', launcherPath(PROFILES[agent].setup(wiring))] };
}

/** A trace in a copied or moved folder names the original's files. What lies outside stays the original's, while that exists. */
function movedTo(directory: string, trace: Trace): Trace {
  const folders = Object.keys(trace.json).map(dirname);
  if (folders.length === 0 || folders.some((folder) => realPathOf(folder) === realPathOf(directory))) return trace;
  // The only file that an agent keeps outside its folder is above it.
  const original = folders.reduce((a, b) => (b.length > a.length ? b : a));
  const moved = (path: string): string[] => {
    if (path.startsWith(`${original}/`)) return [join(directory, path.slice(original.length))];
    return existsSync(original) ? [] : [path];
  };
  const movedKeys = <T>(byPath: Record<string, T>): Record<string, T> =>
    Object.fromEntries(Object.entries(byPath).flatMap(([path, value]) => moved(path).map((key) => [key, value])));
  return { ...trace, created: trace.created.flatMap(moved), json: movedKeys(trace.json), skills: movedKeys(trace.skills) };
}

export function readTrace(setup: Setup): Trace | undefined {
  const path = tracePath(setup);
  const text = readConfig(path)?.text;
  if (text === undefined) return undefined;
  try {
    const trace: Trace = JSON.parse(text);
    if (Array.isArray(trace.created) && Array.isArray(trace.saidso) && trace.json && trace.skills)
      return movedTo(setup.directory, trace);
  } catch {}
  throw new SaidsoError('invalid_params', `${path} is damaged. Nothing was changed.`, 'Remove it, then run the command again.');
}
