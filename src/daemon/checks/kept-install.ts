// An install that stays in a clean checkout. Its files are listed, so that nothing that a check does to them reaches the next.

import { execFile } from 'node:child_process';
import { readFile, rm, writeFile } from 'node:fs/promises';
import { promisify } from 'node:util';
import { INSTALLED, READS_PROJECT } from '../../conventions/installs.ts';
import { matcherFor } from '../../conventions/patterns.ts';
import { type Checkout, historyOf } from '../../git/checkout.ts';
import { fieldsOf, foldersOf, onDisk, shownPath } from '../../git/paths.ts';
import { tryGit } from '../../git/run.ts';

export interface KeptInstall {
  /** Tells one install from another. */
  key: string;
  /** Its topmost paths. */
  paths: string[];
  /** The file that lists all of it, and is newer than all of it. */
  listing: string;
}

const isInstalled = matcherFor(INSTALLED);

function topOf(path: string): string {
  return ([...foldersOf([path])].findLast(isInstalled) ?? path).replace(/\/$/, '');
}

/** The topmost paths of an install that `made` these. Undefined if it belongs to one commit: it built something, or may have. */
export async function pathsToKeep(origin: Checkout, commit: string, made: string[]): Promise<string[] | undefined> {
  if (!made.every(isInstalled)) return undefined;
  const { status } = await tryGit(historyOf(origin), ['grep', '-qE', READS_PROJECT.line, commit, '--', ...READS_PROJECT.files]);
  return status === 1 ? [...new Set(made.map(topOf))] : undefined;
}

async function find(cwd: string, { paths }: KeptInstall, ...tests: string[]): Promise<Buffer> {
  if (paths.length === 0) return Buffer.alloc(0);
  const words = [...paths.map((path) => `./${path}`), ...tests, '-print0'];
  const options = { cwd, env: { PATH: `/usr/bin:/bin:${process.env.PATH}` }, encoding: 'buffer', maxBuffer: Infinity } as const;
  return (await promisify(execFile)('find', words, options)).stdout;
}

export async function listInstall(directory: string, install: KeptInstall): Promise<void> {
  await writeFile(install.listing, await find(directory, install));
}

/** Deletes what a check has added to it, outside the cache. Resolves to false if the check has altered or deleted a file of it. */
export async function restoreInstall(directory: string, install: KeptInstall, cache: string[]): Promise<boolean> {
  const [before, now] = await Promise.all([readFile(install.listing), find(directory, install)]);
  const written = fieldsOf(await find(directory, install, '-newer', install.listing, '!', '-type', 'd'));
  if (written.length === 0 && before.equals(now)) return true;
  const [installed, present, isCached] = [new Set(fieldsOf(before)), new Set(fieldsOf(now)), matcherFor(cache)];
  const counts = (path: string): boolean => !isCached(shownPath(path.slice(2)));
  const harmed = [...written.filter((path) => installed.has(path)), ...[...installed].filter((path) => !present.has(path))];
  if (harmed.some(counts)) return false;
  const added = [...present].filter((path) => !installed.has(path));
  const aboveCache = foldersOf(added.filter((path) => !counts(path)));
  for (const path of added)
    if (counts(path) && !aboveCache.has(`${path}/`)) await rm(onDisk(directory, path), { recursive: true, force: true });
  return true;
}
