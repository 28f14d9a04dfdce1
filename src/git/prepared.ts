// What a worktree held before its worker began: the included files, and what its set-up made. None of that is the worker's change.
// The notes are in the worktree's git directory, and go with it.

import { existsSync } from 'node:fs';
import { lstat, readFile, stat, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { type Checkout, historyOf } from './checkout.ts';
import { type Difference, differences } from './differences.ts';
import { storeFiles } from './files.ts';
import { asInput, fieldsOf, foldersOf, isAmong, onDisk, type RawPath } from './paths.ts';
import { type Entry, isAbsent } from './scratch.ts';

/** A worktree's files, and its ignored paths and other repositories. */
interface Contents {
  tree: string;
  untracked: RawPath[];
}

interface SetupNotes {
  /** Set from the launch until the set-up has ended, so that a set-up that runs again after a crash is compared with the same. */
  before?: Contents;
  /** The files that the worker had changed by then. They stay the worker's, whatever the set-up does to them. */
  own?: RawPath[];
  files: [RawPath, Entry][];
  untracked: RawPath[];
}

const INCLUDED = 'saidso-included';
const SET_UP = 'saidso-set-up';

export function noteIncluded({ gitDir }: Checkout, paths: RawPath[]): Promise<void> {
  return writeFile(join(gitDir, INCLUDED), asInput(paths));
}

async function includedIn({ gitDir }: Checkout): Promise<RawPath[]> {
  return existsSync(join(gitDir, INCLUDED)) ? fieldsOf(await readFile(join(gitDir, INCLUDED))) : [];
}

async function setupNotesOf({ gitDir }: Checkout): Promise<SetupNotes> {
  return readFile(join(gitDir, SET_UP), 'utf8')
    .then(JSON.parse)
    .catch(() => ({ files: [], untracked: [] }));
}

async function contentsOf(worktree: Checkout, base: string): Promise<Contents> {
  const { tree, ignored, repositories } = await storeFiles(worktree, base, isAmong(await includedIn(worktree)));
  return { tree, untracked: [...ignored, ...repositories] };
}

/** `filledFrom` is the commit of a worktree that has just been made, which saves a look at its files. */
export async function noteBeforeSetup(worktree: Checkout, base: string, filledFrom: string | undefined): Promise<void> {
  const notes = await setupNotesOf(worktree);
  if (notes.before) return;
  const before = filledFrom ? { tree: filledFrom, untracked: [] } : await contentsOf(worktree, base);
  const [prepared, own] = [await preparedIn(worktree), [] as RawPath[]];
  for (const difference of await differences(historyOf(worktree), base, before.tree))
    if (!(await prepared.explains(difference))) own.push(difference.path);
  await writeFile(join(worktree.gitDir, SET_UP), JSON.stringify({ ...notes, before, own }));
}

export async function noteAfterSetup(worktree: Checkout, base: string): Promise<void> {
  const { before, own = [], ...notes } = await setupNotesOf(worktree);
  if (!before) return;
  const [after, files] = [await contentsOf(worktree, base), new Map(notes.files)];
  const workers = new Set([...own, ...before.untracked]);
  for (const { path, after: entry } of await differences(historyOf(worktree), before.tree, after.tree))
    if (!workers.has(path)) files.set(path, entry);
  const untracked = [...notes.untracked, ...after.untracked.filter((path) => !workers.has(path))];
  await writeFile(join(worktree.gitDir, SET_UP), JSON.stringify({ own, files: [...files], untracked }));
}

export interface Prepared {
  included: RawPath[];
  isIncluded(path: RawPath): boolean;
  /** By the file system's clock: when the worktree was ready for its worker. */
  readyAt: number;
  /** Whether an ignored path or another repository was there before the worker. */
  had(path: RawPath): boolean;
  /** Whether a difference from the base is none of the worker's doing. */
  explains(difference: Difference): Promise<boolean>;
}

/** A sandbox keeps empty, read-only files where it forbids writing, such as .bashrc. */
async function isPlaceholder({ directory }: Checkout, { path, before }: Difference): Promise<boolean> {
  const file = isAbsent(before) ? await lstat(onDisk(directory, path)).catch(() => undefined) : undefined;
  return file?.isFile() === true && file.size === 0 && (file.mode & 0o222) === 0;
}

export async function preparedIn(worktree: Checkout): Promise<Prepared> {
  const writtenAt = (name: string): Promise<number> =>
    stat(join(worktree.gitDir, name)).then(
      ({ mtimeMs }) => mtimeMs,
      () => 0,
    );
  const [included, notes, ...times] = await Promise.all([
    includedIn(worktree),
    setupNotesOf(worktree),
    writtenAt(INCLUDED),
    writtenAt(SET_UP),
  ]);
  const [files, untracked] = [new Map(notes.files), new Set(notes.untracked)];
  const [isIncluded, folders] = [isAmong(included), foldersOf(included)];
  const [readyAt, own] = [Math.max(...times), new Set(notes.own)];
  const wasIgnored = isAmong(notes.untracked.map((path) => path.replace(/\/$/, '')));
  // No tree has the ignored files that the set-up made, and a worker may have git stop ignoring them.
  const isUntouched = async (path: RawPath): Promise<boolean> =>
    !own.has(path) && ((await lstat(onDisk(worktree.directory, path)).catch(() => undefined))?.ctimeMs ?? Infinity) <= readyAt;
  return {
    included,
    isIncluded,
    readyAt,
    had: (path) => untracked.has(path) || folders.has(path) || isIncluded(path),
    async explains(difference) {
      const { path, before, after } = difference;
      if (isAbsent(before) && (isIncluded(path) || untracked.has(`${path}/`))) return true;
      if (isAbsent(before) && wasIgnored(path) && (await isUntouched(path))) return true;
      return files.get(path) === after || isPlaceholder(worktree, difference);
    },
  };
}
