// Finds conflict markers in a commit. saidso labels the markers that it leaves, to tell them from text that only looks like a
// marker.

import { type Checkout, historyOf } from './checkout.ts';
import { DIFF, gitGrep } from './differences.ts';
import { asInput, fieldsOf, type RawPath, shownPath } from './paths.ts';
import { type GitPlace, gitBytes } from './run.ts';
import { inScratch } from './scratch.ts';

const MARKER = '^((<{7,}|>{7,})( .*)?|={7})\r?$';
const ARROW = '^(<{7}|>{7}) ';
const LABELLED = /^[<>].* \(saidso\)(:|\r?$)/;
const DIVIDER = /^={7}\r?$/;

export function labelFor(name: string): string {
  return `${name} (saidso)`;
}

async function markerLines(place: GitPlace, commit: string): Promise<Map<RawPath, string[]>> {
  const output = await gitGrep(place, ['--full-name', '-z', '-I', '-E', MARKER, commit, '--']);
  const files = new Map<RawPath, string[]>();
  for (const [, path = '', line = ''] of output.toString('latin1').matchAll(/\w+:([^\0]+)\0([^\n]*)\n/gy)) {
    const lines = files.get(path) ?? [];
    lines.push(line);
    files.set(path, lines);
  }
  return files;
}

function isLabelled(line: string): boolean {
  return LABELLED.test(line);
}

export async function markedFiles(place: GitPlace, commit: string): Promise<string[]> {
  return [...(await markerLines(place, commit))].filter(([, lines]) => lines.some(isLabelled)).map(([path]) => shownPath(path));
}

async function rawTextIn(place: GitPlace, commit: string, path: RawPath): Promise<string> {
  const input = Buffer.from(`${commit}:${path}\n`, 'latin1');
  return (await gitBytes(place, ['cat-file', '--batch='], { input })).toString('latin1');
}

/** Each `=======` line, identified by the lines on either side of it, and whether it is inside a labelled conflict. */
async function dividersIn(place: GitPlace, commit: string, path: RawPath): Promise<{ between: string; isInClash: boolean }[]> {
  const text = await rawTextIn(place, commit, path);
  let depth = 0;
  const lines = text.split(/\r?\n/).flatMap((line) => {
    if (!isLabelled(line)) return { line, isInClash: depth > 0 };
    depth += line.startsWith('<') ? 1 : -1;
    return [];
  });
  return lines.flatMap(({ line, isInClash }, at) =>
    DIVIDER.test(line) ? { between: `${lines[at - 1]?.line}\n${lines[at + 1]?.line}`, isInClash } : [],
  );
}

/** `=======` also underlines headings, so it counts as a marker only between the same two lines as in the clash. */
async function hasDividerLeft(place: GitPlace, markedAt: string, commit: string, path: RawPath): Promise<boolean> {
  const [before, after] = await Promise.all([dividersIn(place, markedAt, path), dividersIn(place, commit, path)]);
  const ofClashes = new Set(before.filter(({ isInClash }) => isInClash).map(({ between }) => between));
  const suspectsIn = (all: typeof before): number =>
    all.filter(({ between, isInClash }) => !isInClash && ofClashes.has(between)).length;
  return suspectsIn(after) > suspectsIn(before);
}

/**
 * The files of `commit` that still hold markers from the conflicts in `markedAt`. A file may keep as many marker-like lines as it
 * had of its own.
 */
export async function markersLeft(place: GitPlace, markedAt: string, commit: string): Promise<string[]> {
  const [before, after] = await Promise.all([markerLines(place, markedAt), markerLines(place, commit)]);
  const arrowsIn = (lines: string[]): number => lines.filter((line) => !isLabelled(line) && !DIVIDER.test(line)).length;
  const left: string[] = [];
  for (const [path, lines] of after) {
    const earlier = before.get(path) ?? [];
    const hasRemains = async (): Promise<boolean> =>
      arrowsIn(lines) > arrowsIn(earlier) || hasDividerLeft(place, markedAt, commit, path);
    if (lines.some(isLabelled) || (earlier.some(isLabelled) && (await hasRemains()))) left.push(shownPath(path));
  }
  return left;
}

/** The files that have more markers than in `base`. As in git, a file with the attribute conflict-marker-size may hold such lines. */
export async function newlyMarked(repository: Checkout, base: string, commit: string): Promise<string[]> {
  const history = historyOf(repository);
  const listing = await gitBytes(history, [...DIFF, '-z', '--name-status', '--find-renames', `-G${ARROW}`, base, commit]);
  const count = async (at: string, path: RawPath): Promise<number> =>
    (await rawTextIn(history, at, path)).match(new RegExp(ARROW, 'gm'))?.length ?? 0;
  const marked: RawPath[] = [];
  for (const [, oldPath, path = ''] of listing.toString('latin1').matchAll(/(?:R\d+\0([^\0]+)|\w)\0([^\0]+)\0/gy))
    if ((await count(commit, path)) > (await count(base, oldPath ?? path))) marked.push(path);
  if (marked.length === 0) return [];
  const attributes = await inScratch(repository, commit, (place) =>
    gitBytes(place, ['check-attr', '--cached', '-z', '--stdin', 'conflict-marker-size'], { input: asInput(marked) }),
  );
  const sizes = fieldsOf(attributes);
  return marked.filter((_, at) => !(Number(sizes[3 * at + 2]) > 7)).map(shownPath);
}
