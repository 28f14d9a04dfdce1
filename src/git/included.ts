// The ignored files that a new checkout gets from the user's: those that .worktreeinclude names, and the user's hooks.

import { existsSync } from 'node:fs';
import { lstat } from 'node:fs/promises';
import { isAbsolute, join, relative, resolve } from 'node:path';
import { asInput, fieldsOf, isWithin, onDisk, type RawPath } from './paths.ts';
import { type GitPlace, gitBytes, gitFailure, tryGit } from './run.ts';

export { copyIncluded } from './copying.ts';

const LIST_IGNORED = ['ls-files', '-z', '--others', '--ignored'];

async function namedAndIgnored(origin: GitPlace): Promise<RawPath[]> {
  const patterns = join(origin.directory, '.worktreeinclude');
  if (!existsSync(patterns)) return [];
  const named = fieldsOf(await gitBytes(origin, [...LIST_IGNORED, `--exclude-from=${patterns}`]));
  // A name that starts with a colon would be read as a pattern.
  const input = asInput(named.map((path) => `./${path}`));
  // Without this, git flushes the pipe after each name.
  const buffered = { ...origin, env: { ...origin.env, GIT_FLUSH: '0' } };
  const { status, stdout, stderr } = await tryGit(buffered, ['check-ignore', '-z', '--stdin', '--no-index'], { input });
  if (status > 1) throw gitFailure('check-ignore', stderr);
  return fieldsOf(stdout).map((path) => path.slice(2));
}

/** git looks for a relative core.hooksPath in each worktree, so an ignored one, such as husky's, is missing from a new worktree. */
async function ignoredHooks(origin: GitPlace): Promise<RawPath[]> {
  const { stdout } = await tryGit(origin, ['config', '-z', '--show-scope', '--get-all', 'core.hooksPath']);
  // The scope "command" holds the value with which saidso turns hooks off.
  const values = [...stdout.toString().matchAll(/([^\0]*)\0([^\0]*)\0/g)].filter(([, scope]) => scope !== 'command');
  const value = values.at(-1)?.[2] ?? '';
  const folder = resolve(origin.directory, value);
  // A hooks path at the top of the checkout is skipped, because it would include every ignored file.
  if (isAbsolute(value) || folder === origin.directory || !isWithin(origin.directory, folder) || !existsSync(folder)) return [];
  const pathspec = `:(literal)${relative(origin.directory, folder)}`;
  return fieldsOf(await gitBytes(origin, [...LIST_IGNORED, '--exclude-standard', '--', pathspec]));
}

/**
 * Whether the folder's `.git` is a directory. If it is a file, as in a linked worktree, git in a copy would change the original's
 * repository.
 */
async function isClone(origin: GitPlace, folder: RawPath): Promise<boolean> {
  const found = await lstat(onDisk(origin.directory, `${folder}.git`)).catch(() => undefined);
  return found?.isDirectory() ?? false;
}

/** The paths to copy. Each is a file, a link, or the folder of a git clone. */
export async function includedPaths(origin: GitPlace): Promise<RawPath[]> {
  const [named, hooks] = await Promise.all([namedAndIgnored(origin), ignoredHooks(origin)]);
  const paths: RawPath[] = [];
  for (const path of new Set(named.concat(hooks))) {
    // git lists another repository as one name that ends in a slash.
    if (!path.endsWith('/')) paths.push(path);
    else if (await isClone(origin, path)) paths.push(path.slice(0, -1));
  }
  return paths;
}
