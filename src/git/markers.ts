// Finds the conflict markers that saidso has left in a commit. Their labels tell them from text that only looks like one.

import { type RawPath, shownPath } from './paths.ts';
import { type GitPlace, gitFailure, tryGit } from './run.ts';

const MARKER = '^((<{7,}|>{7,})( .*)?|={7})\r?$';
const LABELLED = /^[<>].* \(saidso\)(:|\r?$)/;
const LINES_PER_CLASH = 3;

export function labelFor(name: string): string {
  return `${name} (saidso)`;
}

async function markerLines(place: GitPlace, commit: string): Promise<Map<RawPath, string[]>> {
  const plain = ['--no-color', '--no-line-number', '--no-column', '--full-name', '-z', '-I'];
  const { status, stdout, stderr } = await tryGit(place, ['grep', ...plain, '-E', MARKER, commit, '--']);
  if (status > 1) throw gitFailure('grep', stderr);
  const files = new Map<RawPath, string[]>();
  for (const [, path = '', line = ''] of stdout.toString('latin1').matchAll(/\w+:([^\0]+)\0([^\n]*)\n/gy)) {
    const lines = files.get(path) ?? [];
    lines.push(line);
    files.set(path, lines);
  }
  return files;
}

function clashesIn(lines: string[]): number {
  return lines.filter((line) => LABELLED.test(line)).length / 2;
}

export async function markedFiles(place: GitPlace, commit: string): Promise<string[]> {
  return [...(await markerLines(place, commit))].filter(([, lines]) => clashesIn(lines) > 0).map(([path]) => shownPath(path));
}

/** A file that clashed in `markedAt` may keep as many lines that look like markers as it had of its own. */
export async function markersLeft(place: GitPlace, markedAt: string, commit: string): Promise<string[]> {
  const [before, after] = await Promise.all([markerLines(place, markedAt), markerLines(place, commit)]);
  const isUnresolved = ([path, lines]: [RawPath, string[]]): boolean => {
    const earlier = before.get(path) ?? [];
    const clashes = clashesIn(earlier);
    return clashesIn(lines) > 0 || (clashes > 0 && lines.length > earlier.length - LINES_PER_CLASH * clashes);
  };
  return [...after].filter(isUnresolved).map(([path]) => shownPath(path));
}
