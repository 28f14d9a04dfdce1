// Records what a worktree held before its worker began: the included files, and the set-up's output. Neither is part of the
// worker's change. The notes are kept in the worktree's git directory, and are deleted with it.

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
  /**
   * The contents before the set-up. Kept until the set-up ends, so that a rerun after a crash is compared with the same state.
   */
  before?: Contents;
  /** The files that the worker had changed before the set-up. They stay in its change, whatever the set-up does to them. */
  own?: RawPath[];
  /** The files that set-ups wrote. `untracked` has the ignored paths and repositories that they made. */
  files: [RawPath, Entry][];
  untracked: RawPath[];
}

const INCLUDED_FILE = 'saidso-included';
const SETUP_FILE = 'saidso-set-up';

export function noteIncluded({ gitDir }: Checkout, paths: RawPath[]): Promise<void> {
  return writeFile(join(gitDir, INCLUDED_FILE), asInput(paths));
}

async function includedIn({ gitDir }: Checkout): Promise<RawPath[]> {
  return existsSync(join(gitDir, INCLUDED_FILE)) ? fieldsOf(await readFile(join(gitDir, INCLUDED_FILE))) : [];
}

async function setupNotesOf({ gitDir }: Checkout): Promise<SetupNotes> {
  return readFile(join(gitDir, SETUP_FILE), 'utf8')
    .then(JSON.parse)
    .catch(() => ({ files: [], untracked: [] }));
}

async function contentsOf(worktree: Checkout, base: string): Promise<Contents> {
  const { tree, ignored, repositories } = await storeFiles(worktree, base, isAmong(await includedIn(worktree)));
  return { tree, untracked: [...ignored, ...repositories] };
}

/** `filledFrom` is the commit that a new worktree was just filled from, which saves scanning its files. */
export async function noteBeforeSetup(worktree: Checkout, base: string, filledFrom: string | undefined): Promise<void> {
  const notes = await setupNotesOf(worktree);
  if (notes.before) return;
  const before = filledFrom ? { tree: filledFrom, untracked: [] } : await contentsOf(worktree, base);
  const [prepared, own] = [await preparedIn(worktree), [] as RawPath[]];
  for (const difference of await differences(historyOf(worktree), base, before.tree))
    if (!(await prepared.explains(difference))) own.push(difference.path);
  await writeFile(join(worktree.gitDir, SETUP_FILE), JSON.stringify({ ...notes, before, own }));
}

export async function noteAfterSetup(worktree: Checkout, base: string): Promise<void> {
  const { before, own = [], ...notes } = await setupNotesOf(worktree);
  if (!before) return;
  const [after, files] = [await contentsOf(worktree, base), new Map(notes.files)];
  const workerPaths = new Set([...own, ...before.untracked]);
  for (const { path, after: entry } of await differences(historyOf(worktree), before.tree, after.tree))
    if (!workerPaths.has(path)) files.set(path, entry);
  const untracked = [...notes.untracked, ...after.untracked.filter((path) => !workerPaths.has(path))];
  await writeFile(join(worktree.gitDir, SETUP_FILE), JSON.stringify({ own, files: [...files], untracked }));
}

export interface Prepared {
  included: RawPath[];
  isIncluded(path: RawPath): boolean;
  /** When the worktree was ready for its worker, by the file system's clock. */
  readyAt: number;
  /** Whether an ignored path or another repository was there before the worker. */
  had(path: RawPath): boolean;
  /** Whether a difference from the base comes from an included file, a set-up or a sandbox, and not from the worker. */
  explains(difference: Difference): Promise<boolean>;
}

/** A sandbox creates empty, read-only files at paths that it protects, such as .bashrc. */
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
    writtenAt(INCLUDED_FILE),
    writtenAt(SETUP_FILE),
  ]);
  const [files, untracked] = [new Map(notes.files), new Set(notes.untracked)];
  const [isIncluded, folders] = [isAmong(included), foldersOf(included)];
  const [readyAt, own] = [Math.max(...times), new Set(notes.own)];
  const wasIgnored = isAmong(notes.untracked.map((path) => path.replace(/\/$/, '')));
  // The set-up's ignored files are in no tree, so if the worker stops ignoring one, only its ctime shows who wrote it.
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
