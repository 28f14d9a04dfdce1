// Chooses the default set-up, a lock file's install, for a task that has a worktree and a check but no set-up.

import { existsSync } from 'node:fs';
import { join, posix } from 'node:path';
import type { Options } from '../../../protocol/terms.ts';
import { foldersUpFrom, type Install, installFor } from '../../conventions/installs.ts';
import { type Checkout, historyOf } from '../../git/checkout.ts';
import { includedPaths } from '../../git/included.ts';
import { foldersOf, rawPath } from '../../git/paths.ts';
import { git } from '../../git/run.ts';

export function wantsInstall({ worktree, setup, check }: Options): boolean {
  return Boolean(worktree && check) && setup === undefined;
}

/** The install for a commit's files, taking into account what .worktreeinclude copies from the user's checkout. */
export async function installAt(origin: Checkout, commit: string, folder: string): Promise<Install | undefined> {
  const history = historyOf({ ...origin, env: { ...origin.env, GIT_LITERAL_PATHSPECS: '1' } });
  const folders = foldersUpFrom(folder).map((each) => each || '.');
  const tracked = new Set(
    (await git(history, ['ls-tree', '-z', '--name-only', '--full-tree', commit, '--', ...folders])).split('\0'),
  );
  if (!installFor(folder, (path) => tracked.has(path))) return undefined;
  const included = existsSync(origin.directory) ? await includedPaths(origin) : [];
  const brought = new Set([...included.map((path) => `${path}/`), ...foldersOf(included)]);
  return installFor(folder, (path) => tracked.has(path) || brought.has(`${rawPath(path)}/`));
}

export function describeInstall({ line, locks }: Install): string {
  return `Workers and checks will first install ${locks.join(' and ')}, with: ${line}. To change that, give --setup CMD or --no-setup (in a plan, setup: null).`;
}

/** For a task that gets no install. Its check would fail all night for lack of the packages that the user's checkout has. */
export async function describeMissingInstall(origin: Checkout, folder: string): Promise<string | undefined> {
  const packages = posix.join(folder, 'node_modules');
  if (!existsSync(join(origin.directory, packages))) return undefined;
  const isBrought = (await includedPaths(origin)).some((path) => `${path}/`.startsWith(`${rawPath(packages)}/`));
  return isBrought
    ? undefined
    : `Your checkout has ${packages}, but no lock file is committed, so workers and checks get no packages. If they need them, give --setup 'npm install' (in a plan, setup: npm install).`;
}
