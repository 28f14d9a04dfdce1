// Merges two commits where no checkout is touched.

import { mkdir, mkdtemp, readdir, readFile, rm, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { SaidsoError } from '../../protocol/errors.ts';
import type { Checkout } from './checkout.ts';
import { updateIndex } from './files.ts';
import { labelFor } from './markers.ts';
import { asInput, fieldsOf, onDisk, type RawPath, shownPath } from './paths.ts';
import { type GitPlace, git, gitBytes, gitFailure, tryGit, withIndex } from './run.ts';

export type MergedApart = { tree: string; hasMarkers: boolean; yielded: string[] } | { clashes: string[] };

const SCRATCH = 'saidso-merge-';
/** No merge takes this long, so such a folder was left by a crash. A newer one may be another daemon's. */
const STALE_MS = 3_600_000;

async function sweepScratch(gitDir: string): Promise<void> {
  for (const name of await readdir(gitDir)) {
    const path = join(gitDir, name);
    if (name.startsWith(SCRATCH) && Date.now() - (await stat(path)).mtimeMs > STALE_MS) await rm(path, { recursive: true });
  }
}

/** Runs `work` with an empty folder, and an index that holds the commit. It is in the git directory, whose disk has room for files. */
export async function inScratch<T>(
  checkout: Checkout,
  commit: string,
  work: (place: GitPlace, folder: string) => Promise<T>,
): Promise<T> {
  await sweepScratch(checkout.gitDir).catch(() => {});
  const scratch = await mkdtemp(join(checkout.gitDir, SCRATCH));
  const place = withIndex(
    { ...checkout, settings: ['core.sparseCheckout=false', 'core.splitIndex=false'] },
    join(scratch, 'index'),
  );
  try {
    await mkdir(join(scratch, 'files'));
    await git(place, ['read-tree', commit]);
    return await work(place, join(scratch, 'files'));
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}

/** Settings that turn off every filter. Nobody reads the scratch files, and a script that a filter runs would be missing there. */
async function filtersOff(place: GitPlace): Promise<string[]> {
  const { stdout } = await tryGit(place, ['config', '--name-only', '--get-regexp', '^filter\\.']);
  return (stdout.toString().match(/.+/g) ?? []).map((name) => `${name}=`);
}

/** Of the files that clash, those that git could not put markers in: it can only where both sides have text. */
async function unmarkedAmong(directory: string, unmerged: string[], label: string): Promise<RawPath[]> {
  const sides = new Map<RawPath, number>();
  for (const entry of unmerged) {
    const path = entry.slice(entry.indexOf('\t') + 1);
    sides.set(path, (sides.get(path) ?? 0) + Number(/^100\d+ \w+ [23]/.test(entry)));
  }
  const unmarked: RawPath[] = [];
  for (const [path, count] of sides)
    if (count < 2 || !(await readFile(onDisk(directory, path))).includes(`>>>>>>> ${label}`)) unmarked.push(path);
  return unmarked;
}

/** Gives each path what it is in the commit, which may be nothing. */
async function restore(place: GitPlace, commit: string, paths: RawPath[]): Promise<void> {
  const wanted = new Set(paths);
  const entries = fieldsOf(await gitBytes(place, ['ls-tree', '-r', '-z', commit]));
  await updateIndex(place, ['--force-remove'], paths);
  const input = asInput(entries.filter((entry) => wanted.has(entry.slice(entry.indexOf('\t') + 1))));
  await git(place, ['update-index', '--replace', '-z', '--index-info'], { input });
}

/**
 * Given names for the two sides, it leaves conflict markers where git can. Any other clash is returned or, with `yields`,
 * settled by taking their side. It does not use `merge-tree`, which can do this only from git 2.38.
 */
export async function mergeApart(
  repository: Checkout,
  ours: string,
  theirs: string,
  names?: [ours: string, theirs: string],
  { yields = false }: { yields?: boolean } = {},
): Promise<MergedApart> {
  const bases = (await tryGit(repository, ['merge-base', '--all', ours, theirs])).stdout.toString().match(/\w+/g);
  if (!bases)
    throw new SaidsoError('conflict', 'That work shares no history with this branch. Nothing was changed.', 'git switch BRANCH');
  return inScratch(repository, ours, async (indexed, directory) => {
    const settings = [...(indexed.settings ?? []), 'merge.conflictStyle=merge', ...(await filtersOff(repository))];
    const labels = names && { [`GITHEAD_${ours}`]: labelFor(names[0]), [`GITHEAD_${theirs}`]: labelFor(names[1]) };
    const place = { ...indexed, directory, settings, env: { ...indexed.env, ...labels } };
    // Attributes choose the merge drivers, and newer gits read them only from files.
    const attributes = await gitBytes(place, ['ls-files', '-z', ':(glob)**/.gitattributes']);
    await git(place, ['checkout-index', '-u', '-z', '--stdin'], { input: attributes });
    const { status, stdout, stderr } = await tryGit(place, ['merge-recursive', ...bases, '--', ours, theirs]);
    if (status === 0) return { tree: await git(place, ['write-tree']), hasMarkers: false, yielded: [] };
    const unmerged = fieldsOf(await gitBytes(place, ['ls-files', '-z', '--unmerged']));
    if (unmerged.length === 0) throw gitFailure('merge', stderr + stdout);
    const paths = [...new Set(unmerged.map((entry) => entry.slice(entry.indexOf('\t') + 1)))];
    const clashes = names ? await unmarkedAmong(directory, unmerged, labelFor(names[1])) : paths;
    if (clashes.length > 0 && !yields) return { clashes: clashes.map(shownPath) };
    const marked = paths.filter((path) => !clashes.includes(path));
    await updateIndex(place, ['--add'], marked);
    if (clashes.length > 0) await restore(place, theirs, clashes);
    return { tree: await git(place, ['write-tree']), hasMarkers: marked.length > 0, yielded: clashes.map(shownPath) };
  });
}
