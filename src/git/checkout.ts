// Finds the checkout that a folder is in, and who its user is to git.

import { existsSync } from 'node:fs';
import { realpath } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { SaidsoError } from '../../protocol/errors.ts';
import { type GitPlace, git, tryGit, withIndex } from './run.ts';

export interface Checkout extends GitPlace {
  gitDir: string;
  commonDir: string;
}

const NOBODY = { name: 'saidso', email: 'saidso@localhost' };

/** What git needs to find its programs and the user's configuration. */
const LASTING =
  /^(PATH|HOME|TMPDIR|XDG_CONFIG_HOME|GIT_EXEC_PATH|GIT_CONFIG_(GLOBAL|SYSTEM|NOSYSTEM)|GIT_(AUTHOR|COMMITTER)_(NAME|EMAIL))$/;

export async function findCheckout(start: GitPlace): Promise<Checkout> {
  const { status, stdout, stderr } = await tryGit(start, ['rev-parse', '--show-toplevel']);
  if (status !== 0) {
    const message = `${start.directory} is not in a git checkout (${stderr.trim().split('\n', 1)[0]}).`;
    throw new SaidsoError(
      'invalid_params',
      message,
      "Run this in a repository, or name one with --cwd. A plan's tasks run in the plan file's folder, unless they have a cwd.",
    );
  }
  const folder = async (flag: string): Promise<string> =>
    realpath(resolve(start.directory, await git(start, ['rev-parse', flag])));
  const [gitDir, commonDir] = await Promise.all([folder('--git-dir'), folder('--git-common-dir')]);
  return { ...start, directory: await realpath(stdout.toString().slice(0, -1)), gitDir, commonDir };
}

/** Commits are the user's, or saidso's where git does not know the user. */
export async function withIdentity<Place extends GitPlace>(place: Place): Promise<Place> {
  const variables = ['AUTHOR', 'COMMITTER'].map(async (role) => {
    const { stdout } = await tryGit({ ...place, settings: ['user.useConfigOnly=true'] }, ['var', `GIT_${role}_IDENT`]);
    const [, name = NOBODY.name, email = NOBODY.email] = /^([^<]+) <([^>]*)>/.exec(stdout.toString()) ?? [];
    return { [`GIT_${role}_NAME`]: name, [`GIT_${role}_EMAIL`]: email };
  });
  return { ...place, env: Object.assign({ ...place.env }, ...(await Promise.all(variables))) };
}

export function lastingVariables({ env }: GitPlace): Record<string, string> {
  return Object.fromEntries(Object.entries(env).filter(([name]) => LASTING.test(name)));
}

/** A place with no work tree or index of a worker's, for commands that read only commits. So no .gitattributes can hide a change. */
export function historyOf({ commonDir, env, settings = [] }: Pick<Checkout, 'commonDir' | 'env' | 'settings'>): GitPlace {
  return withIndex({ gitDir: commonDir, directory: commonDir, env, settings }, join(commonDir, 'saidso-no-index'));
}

/** The nearest folder at or above this one that has a `.git`. It runs no git, which may not be installed. */
export function topOfCheckout(directory: string): string | undefined {
  if (existsSync(join(directory, '.git'))) return directory;
  return dirname(directory) === directory ? undefined : topOfCheckout(dirname(directory));
}
