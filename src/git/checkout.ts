// Finds the checkout that a folder is in.

import { existsSync } from 'node:fs';
import { realpath } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { SaidsoError } from '../../protocol/errors.ts';
import { type GitPlace, git, gitFailure, tryGit, withIndex } from './run.ts';

export interface Checkout extends GitPlace {
  gitDir: string;
  commonDir: string;
  /** A folder of saidso's for temporary files, so that a crash leaves none in the user's repository. */
  scratch: string;
  /** Where the user's merge drivers run. */
  userCheckout?: string;
}

/** The variables that git needs to find its programs, the user's configuration and the user's identity. */
const ESSENTIAL_VARIABLES =
  /^(PATH|HOME|TMPDIR|XDG_CONFIG_HOME|GIT_EXEC_PATH|GIT_CONFIG_(GLOBAL|SYSTEM|NOSYSTEM)|GIT_(AUTHOR|COMMITTER)_(NAME|EMAIL))$/;

const FOLDERS = ['--show-toplevel', '--git-dir', '--git-common-dir'];

export async function findCheckout(start: GitPlace & Pick<Checkout, 'scratch'>): Promise<Checkout> {
  const { status, stdout, stderr } = await tryGit(start, ['rev-parse', ...FOLDERS]);
  if (status !== 0 && /not a git repository|work tree/.test(stderr)) {
    throw new SaidsoError(
      'invalid_params',
      `${start.directory} is not in a git checkout (${stderr.trim().split('\n', 1)[0]}).`,
      "Run this in a repository, or name one with --cwd. A plan's tasks run in the plan file's folder, unless they have a cwd.",
    );
  }
  if (status !== 0) throw gitFailure('rev-parse', stderr);
  const lines = stdout.toString().split('\n').slice(0, -1);
  // A folder's name may contain a newline. Each path then needs its own git call.
  const paths =
    lines.length === FOLDERS.length ? lines : await Promise.all(FOLDERS.map((flag) => git(start, ['rev-parse', flag])));
  const [directory = '', gitDir = '', commonDir = ''] = await Promise.all(
    paths.map((path) => realpath(resolve(start.directory, path))),
  );
  return { ...start, directory, gitDir, commonDir, userCheckout: directory };
}

export function essentialVariables({ env }: GitPlace): Record<string, string> {
  return Object.fromEntries(Object.entries(env).filter(([name]) => ESSENTIAL_VARIABLES.test(name)));
}

/**
 * The repository without any checkout's files or index, for commands that read only commits. A worker's .gitattributes then
 * cannot hide a change.
 */
export function historyOf<Place extends Omit<Checkout, 'gitDir' | 'directory' | 'scratch'>>(
  place: Place,
): Place & GitPlace & { gitDir: string } {
  const { commonDir } = place;
  return withIndex({ ...place, gitDir: commonDir, directory: commonDir }, join(commonDir, 'saidso-no-index'));
}

/** The nearest folder at or above this one that has a `.git`. Does not run git, which may not be installed. */
export function topOfCheckout(directory: string): string | undefined {
  if (existsSync(join(directory, '.git'))) return directory;
  return dirname(directory) === directory ? undefined : topOfCheckout(dirname(directory));
}
