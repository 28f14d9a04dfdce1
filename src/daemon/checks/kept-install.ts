// An install that stays in a clean checkout between checks. Its files are listed, so that a check's changes to them can be
// detected and never reach the next check.

import { execFile } from 'node:child_process';
import { readFile, rm, writeFile } from 'node:fs/promises';
import { promisify } from 'node:util';
import { INSTALLED, READS_PROJECT } from '../../conventions/installs.ts';
import { matcherFor } from '../../conventions/patterns.ts';
import { type Checkout, historyOf } from '../../git/checkout.ts';
import { fieldsOf, foldersOf, onDisk, shownPath } from '../../git/paths.ts';
import { tryGit } from '../../git/run.ts';

export interface KeptInstall {
  /** Identifies the install's command and environment. */
  key: string;
  /** The install's topmost paths. */
  paths: string[];
  /** A file that lists every path of the install. Any installed file with a later mtime has been modified. */
  listing: string;
}

const isInstalled = matcherFor(INSTALLED);

function topOf(path: string): string {
  return ([...foldersOf([path])].findLast(isInstalled) ?? path).replace(/\/$/, '');
}

/**
 * The topmost paths of an install that made the paths in `made`. Undefined if the install cannot be reused for another commit,
 * because it built something or may read the project's other files.
 */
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

/**
 * Deletes what a check added to the install, outside the cache. Resolves to false if the check altered or deleted an installed
 * file.
 */
export async function restoreInstall(directory: string, install: KeptInstall, cache: string[]): Promise<boolean> {
  const [before, now] = await Promise.all([readFile(install.listing), find(directory, install)]);
  const written = fieldsOf(await find(directory, install, '-newer', install.listing, '!', '-type', 'd'));
  if (written.length === 0 && before.equals(now)) return true;
  const [installed, present, isCached] = [new Set(fieldsOf(before)), new Set(fieldsOf(now)), matcherFor(cache)];
  const isOutsideCache = (path: string): boolean => !isCached(shownPath(path.slice(2)));
  const altered = [...written.filter((path) => installed.has(path)), ...[...installed].filter((path) => !present.has(path))];
  if (altered.some(isOutsideCache)) return false;
  const added = [...present].filter((path) => !installed.has(path));
  const aboveCache = foldersOf(added.filter((path) => !isOutsideCache(path)));
  for (const path of added)
    if (isOutsideCache(path) && !aboveCache.has(`${path}/`)) await rm(onDisk(directory, path), { recursive: true, force: true });
  return true;
}
