// What differs between two commits or trees.

import { LIMITS } from '../../protocol/limits.ts';
import { type RawPath, shownPath } from './paths.ts';
import { type GitPlace, git, gitBytes, gitFailure, tryGit } from './run.ts';
import type { Entry } from './scratch.ts';

export interface ChangedFile {
  path: string;
  added: number | null;
  removed: number | null;
}

export const DIFF = ['diff-tree', '-r', '--no-ext-diff', '--no-textconv', '--ignore-submodules=none'];

/** Overrides the user's settings for git grep. */
const GREP = ['grep', '--no-color', '--no-line-number', '--no-column', '--basic-regexp'];

/** Resolves to the output, which is empty if nothing matches. */
export async function gitGrep(place: GitPlace, args: string[]): Promise<Buffer> {
  const { status, stdout, stderr } = await tryGit(place, [...GREP, ...args]);
  // Status 1 means that nothing matched.
  if (status > 1) throw gitFailure('grep', stderr);
  return stdout;
}

export async function changedFiles(place: GitPlace, from: string, to: string): Promise<ChangedFile[]> {
  const output = await git(place, [...DIFF, '-z', '--numstat', '--no-renames', from, to]);
  const lines = (given = '-'): number | null => (given === '-' ? null : Number(given));
  return [...output.matchAll(/([\d-]+)\t([\d-]+)\t([^\0]+)\0/g)].map(([, added, removed, path = '']) => ({
    path,
    added: lines(added),
    removed: lines(removed),
  }));
}

export interface Difference {
  path: RawPath;
  before: Entry;
  after: Entry;
}

export async function differences(place: GitPlace, from: string, to: string): Promise<Difference[]> {
  const output = (await gitBytes(place, [...DIFF, '-z', '--raw', '--no-renames', from, to])).toString('latin1');
  return [...output.matchAll(/:(\d+) (\d+) (\w+) (\w+) \w\0([^\0]+)\0/gy)].map(([, was, is, old, now, path = '']) => ({
    path,
    before: `${was} ${old}`,
    after: `${is} ${now}`,
  }));
}

export interface NamedDifference extends Difference {
  /** The path as text. */
  name: string;
}

export async function namedDifferences(place: GitPlace, from: string, to: string): Promise<NamedDifference[]> {
  return (await differences(place, from, to)).map((file) => ({ ...file, name: shownPath(file.path) }));
}

/** A regular file's text. Undefined if the tree has no such file. */
export async function textIn(place: GitPlace, tree: string, path: string): Promise<string | undefined> {
  const { status, stdout } = await tryGit(place, ['cat-file', 'blob', `${tree}:${path}`]);
  return status === 0 ? stdout.toString() : undefined;
}

export function patchOf(
  place: GitPlace,
  from: string,
  to: string,
  { stat, paths = [] }: { stat?: boolean | undefined; paths?: string[] | undefined },
): Promise<Buffer> {
  const form = stat ? ['--stat=1000,900', '--stat-graph-width=20'] : ['--patch'];
  const literally = { ...place, env: { ...place.env, GIT_LITERAL_PATHSPECS: '1' } };
  return gitBytes(literally, [...DIFF, '--find-renames', ...form, from, to, '--', ...paths], { maxBytes: LIMITS.patchBytes });
}

/** Zero if the path is not a regular file in the commit. */
export async function countLines(place: GitPlace, commit: string, path: string): Promise<number> {
  const count = await gitGrep(place, ['--text', '-hc', '-e', '', commit, '--', `:(literal)${path}`]);
  return Number.parseInt(count.toString(), 10) || 0;
}
