// The files that a report names with --file.

import { lstat } from 'node:fs/promises';
import { isAbsolute, join, relative, resolve } from 'node:path';
import type { Checkout } from '../../git/checkout.ts';
import { foldersOf, isWithin } from '../../git/paths.ts';
import { tryGit } from '../../git/run.ts';
import { realPathOf } from '../../home/paths.ts';
import type { WorktreeRow } from '../../store/worktrees.ts';

interface NamedFile {
  given: string;
  /** The paths that `given` may mean, relative to the top of the repository. */
  paths: string[];
  /** Whether `given` points into the user's checkout. */
  isInOrigin: boolean;
}

/**
 * A path may be relative to the report's cwd, the worker's directory or the top of the worktree, or point into the user's
 * checkout.
 */
export function namedFiles({ path: top, origin, subfolder }: WorktreeRow, named: string[], cwd: string | null): NamedFile[] {
  return named.map((given) => {
    const places = [cwd ?? top, join(top, subfolder), top].map((folder) => resolve(folder, given));
    if (isAbsolute(given)) places.push(realPathOf(given) ?? given);
    const under = (folder: string): string[] =>
      places.filter((place) => isWithin(folder, place)).map((place) => relative(folder, place));
    const users = isWithin(top, places[0] as string) ? [] : under(origin);
    return { given, paths: [...new Set([...under(top), ...users])], isInOrigin: users.length > 0 };
  });
}

export function unchangedAmong(named: NamedFile[], changed: string[]): NamedFile[] {
  const paths = named.length > 0 ? changed.map((path) => path.normalize()) : [];
  const touched = new Set([...paths.map((path) => `${path}/`), ...foldersOf(paths), ...(paths.length > 0 ? ['/'] : [])]);
  return named.filter((file) => !file.paths.some((path) => touched.has(`${path.normalize()}/`)));
}

/** The named files that were written in the user's checkout after `since`, instead of in the worktree or as well. */
export async function editedInOrigin(
  origin: Checkout,
  named: NamedFile[],
  unchanged: NamedFile[],
  since: number,
): Promise<string[]> {
  const literally = { ...origin, env: { ...origin.env, GIT_LITERAL_PATHSPECS: '1' } };
  const edited: string[] = [];
  for (const file of named.filter((each) => each.isInOrigin || unchanged.includes(each))) {
    const isSure = file.isInOrigin && unchanged.includes(file);
    for (const path of file.paths.filter(Boolean)) {
      const found = await lstat(join(origin.directory, path)).catch(() => undefined);
      if (found ? found.isDirectory() || found.ctimeMs < since : !file.isInOrigin) continue;
      const isDirty = async (): Promise<boolean> =>
        (await tryGit(literally, ['status', '--porcelain', '--untracked-files=all', '--ignore-submodules', '--', path])).stdout
          .length > 0;
      if ((found && isSure) || (await isDirty())) edited.push(join(origin.directory, path));
    }
  }
  return edited;
}
