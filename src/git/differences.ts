// What differs between two commits or trees.

import { LIMITS } from '../../protocol/limits.ts';
import { fieldsOf, shownPath } from './paths.ts';
import { type GitPlace, git, gitBytes } from './run.ts';

export interface ChangedFile {
  path: string;
  added: number | null;
  removed: number | null;
}

const DIFF = ['diff-tree', '-r', '--no-ext-diff', '--no-textconv', '--ignore-submodules=none'];

export async function changedFiles(place: GitPlace, from: string, to: string): Promise<ChangedFile[]> {
  const output = await git(place, [...DIFF, '-z', '--numstat', '--no-renames', from, to]);
  const lines = (given = '-'): number | null => (given === '-' ? null : Number(given));
  return [...output.matchAll(/([\d-]+)\t([\d-]+)\t([^\0]+)\0/g)].map(([, added, removed, path = '']) => ({
    path,
    added: lines(added),
    removed: lines(removed),
  }));
}

/** The files of `from` that `to` has changed or lost. */
export async function alteredFiles(place: GitPlace, from: string, to: string): Promise<string[]> {
  return fieldsOf(await gitBytes(place, [...DIFF, '-z', '--name-only', '--no-renames', '--diff-filter=a', from, to])).map(
    shownPath,
  );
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
