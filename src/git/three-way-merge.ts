// A three-way merge that touches no checkout.

import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir, readFile, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { quote } from '../../protocol/commands.ts';
import { SaidsoError } from '../../protocol/errors.ts';
import type { Checkout } from './checkout.ts';
import { historyOf } from './checkout.ts';
import { updateIndex } from './files.ts';
import { labelFor } from './markers.ts';
import { asInput, fieldsOf, onDisk, type RawPath, shownPath } from './paths.ts';
import { type GitPlace, git, gitBytes, gitFailure, tryGit, withIndex, withSettings } from './run.ts';
import { inScratch } from './scratch.ts';

/** Commits. With a single base, trees will do too. */
export interface Sides {
  bases: string[];
  ours: string;
  theirs: string;
}

export interface MergeResult {
  tree: string;
  /** The files that clash, and have conflict markers in the tree. */
  marked: string[];
  /** The files that clash where git cannot leave markers. The tree has the version of `theirs`. */
  unmarked: string[];
}

/**
 * Settings for a merge in an empty scratch work tree. Filters are off, because nobody reads the files. Merge drivers run in the
 * user's checkout, because a driver may be a script in the repository.
 */
async function scratchSettings(repository: Checkout, scratch: string): Promise<string[]> {
  const { stdout } = await tryGit(repository, ['config', '-z', '--get-regexp', '^filter\\.|^merge\\..*\\.driver$']);
  const literal = (path: string): string => quote(path).replaceAll('%', '%%');
  const driverCwd = repository.userCheckout && existsSync(repository.userCheckout) ? repository.userCheckout : scratch;
  return [...stdout.toString().matchAll(/([^\n\0]+)\n?([^\0]*)\0/g)].map(([, name = '', value = '']) => {
    if (name.startsWith('filter.')) return `${name}=`;
    const line = value.replace(/(["']?)(%[OAB])\1/g, (_all, _quote, file) => `${literal(`${scratch}/`)}${file}`);
    return `${name}=unset GIT_DIR GIT_WORK_TREE; cd ${literal(driverCwd)} || exit; ${line}`;
  });
}

/** The unmerged files that have no markers. git can leave markers only where both sides are text files. */
async function unmarkedAmong(directory: string, unmerged: string[], label: string): Promise<RawPath[]> {
  const sides = new Map<RawPath, number>();
  for (const entry of unmerged) {
    const path = entry.slice(entry.indexOf('\t') + 1);
    sides.set(path, (sides.get(path) ?? 0) + Number(/^100\d+ \w+ [23]/.test(entry)));
  }
  const unmarked: RawPath[] = [];
  for (const [path, count] of sides) {
    // A newer git does not write a file that it leaves as it was, such as a binary one.
    const file = onDisk(directory, path);
    if (count < 2 || !existsSync(file) || !(await readFile(file)).includes(`>>>>>>> ${label}`)) unmarked.push(path);
  }
  return unmarked;
}

/** Resets these paths in the index to the commit, and removes any that the commit lacks. */
async function restore(place: GitPlace, commit: string, paths: RawPath[]): Promise<void> {
  const wanted = new Set(paths);
  const entries = fieldsOf(await gitBytes(place, ['ls-tree', '-r', '-z', commit]));
  await updateIndex(place, ['--force-remove'], paths);
  const input = asInput(entries.filter((entry) => wanted.has(entry.slice(entry.indexOf('\t') + 1))));
  await git(place, ['update-index', '--replace', '-z', '--index-info'], { input });
}

/**
 * A fast path for sides that only add or edit different files, which needs no work tree and no rename detection. Undefined for
 * any other merge.
 */
async function mergeTrivially(repository: Checkout, base: string, ours: string, theirs: string): Promise<string | undefined> {
  await mkdir(repository.scratch, { recursive: true, mode: 0o700 });
  const index = join(repository.scratch, randomUUID());
  const place = withIndex(withSettings(historyOf(repository), 'core.splitIndex=false', 'core.sparseCheckout=false'), index);
  try {
    if ((await tryGit(place, ['read-tree', '-i', '-m', '--trivial', base, ours, theirs])).status !== 0) return undefined;
    return await git(place, ['write-tree']);
  } finally {
    await rm(index, { force: true });
  }
}

/**
 * Avoids `git merge-tree`, which can do this only from git 2.38. `theirsWins` resolves every conflict between lines in favour of
 * `theirs`.
 */
export async function threeWayMerge(
  repository: Checkout,
  { bases, ours, theirs }: Sides,
  { names = ['ours', 'theirs'], theirsWins = false }: { names?: [ours: string, theirs: string]; theirsWins?: boolean } = {},
): Promise<MergeResult> {
  if (bases.length === 0)
    throw new SaidsoError('conflict', 'That work shares no history with this branch. Nothing was changed.', 'git switch BRANCH');
  const trivial = bases.length === 1 && (await mergeTrivially(repository, bases[0] as string, ours, theirs));
  if (trivial) return { tree: trivial, marked: [], unmarked: [] };
  return inScratch(repository, ours, async (scratch) => {
    const labels = { [`GITHEAD_${ours}`]: labelFor(names[0]), [`GITHEAD_${theirs}`]: labelFor(names[1]) };
    const settings = ['merge.conflictStyle=merge', ...(await scratchSettings(repository, scratch.directory))];
    const place = withSettings({ ...scratch, env: { ...scratch.env, ...labels } }, ...settings);
    // Attributes choose the merge drivers, and newer gits read them only from files.
    const attributes = await gitBytes(place, ['ls-files', '-z', ':(glob)**/.gitattributes']);
    await git(place, ['checkout-index', '-u', '-z', '--stdin'], { input: attributes });
    const { status, stdout, stderr } = await tryGit(place, [
      'merge-recursive',
      ...(theirsWins ? ['--theirs'] : []),
      ...bases,
      '--',
      ours,
      theirs,
    ]);
    if (status === 0) return { tree: await git(place, ['write-tree']), marked: [], unmarked: [] };
    const unmerged = fieldsOf(await gitBytes(place, ['ls-files', '-z', '--unmerged']));
    // git reports a merge driver that cannot be started as a conflict.
    if (unmerged.length === 0 || /not found|No such file|Permission denied/.test(stderr))
      throw gitFailure('merge', stderr || String(stdout));
    const unmarked = await unmarkedAmong(place.directory, unmerged, labelFor(names[1]));
    const marked = [...new Set(unmerged.map((entry) => entry.slice(entry.indexOf('\t') + 1)))].filter(
      (path) => !unmarked.includes(path),
    );
    await updateIndex(place, ['--add'], marked);
    if (unmarked.length > 0) await restore(place, theirs, unmarked);
    return { tree: await git(place, ['write-tree']), marked: marked.map(shownPath), unmarked: unmarked.map(shownPath) };
  });
}
