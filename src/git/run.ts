// Runs the user's git with hooks and fsmonitor off. Filters and merge drivers that the user has configured still run.

import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { SaidsoError, systemCode } from '../../protocol/errors.ts';
import { LIMITS } from '../../protocol/limits.ts';
import { salvageText } from '../text/salvage.ts';

export interface GitPlace {
  /**
   * Absent only while searching for a checkout. Otherwise it is given, so that git does not trust a `.git` that a worker has
   * rewritten.
   */
  gitDir?: string | undefined;
  /** The top of the work tree, if `gitDir` is given. */
  directory: string;
  env: Record<string, string>;
  umask?: number | undefined;
  /** Further settings, each as NAME=VALUE. */
  settings?: string[];
}

interface Options {
  input?: Buffer | string;
  maxBytes?: number;
}

export interface Finished {
  status: number;
  stdout: Buffer;
  stderr: string;
}

/**
 * The hook events that saidso's git commands can raise. From git 2.54 hooks can be configured outside core.hooksPath, so each
 * event is disabled too.
 */
const HOOK_EVENTS = ['post-checkout', 'post-index-change', 'post-merge', 'reference-transaction'];

const SETTINGS = [
  'core.hooksPath=/dev/null',
  ...HOOK_EVENTS.map((event) => `hook.${event}.enabled=false`),
  // Before 2.36 "false" would be taken for a program.
  'core.fsmonitor=',
  'core.ignoreStat=false',
  'core.quotePath=false',
  // Mixed line ends must not make git refuse to store the work.
  'core.safecrlf=false',
  'submodule.recurse=false',
  'gc.auto=0',
  'maintenance.auto=false',
];

const VARIABLES = { LC_ALL: 'C', GIT_TERMINAL_PROMPT: '0', GIT_NO_REPLACE_OBJECTS: '1', GIT_OPTIONAL_LOCKS: '0' };

/** A caller inside a git hook has these variables, which would point every command at that hook's repository. */
const LOCATION = /^GIT_(DIR|WORK_TREE|COMMON_DIR|INDEX_FILE|OBJECT_DIRECTORY|PREFIX|NAMESPACE|\w+_PATHSPECS)$/;
const OUTPUT_BYTES = 256 * 1024 * 1024;

export function withoutGitLocation(env: Record<string, string>): Record<string, string> {
  return Object.fromEntries(Object.entries(env).filter(([name]) => !LOCATION.test(name)));
}

export function withIndex<Place extends GitPlace>(place: Place, index: string): Place {
  return { ...place, env: { ...place.env, GIT_INDEX_FILE: index } };
}

export function withSettings<Place extends GitPlace>(place: Place, ...settings: string[]): Place {
  return { ...place, settings: [...(place.settings ?? []), ...settings] };
}

/** git words a full disk in many ways, and often omits the system's error. */
function isDiskFull(stderr: string): boolean {
  const isWriteFailure = /(unable to|couldn't|could not|failed to|cannot) write/i.test(stderr);
  const hasOtherCause = /Permission denied|not permitted|too large|too long/.test(stderr);
  return /No space left|quota exceeded|Out of diskspace/.test(stderr) || (isWriteFailure && !hasOtherCause);
}

export function gitFailure(
  command: string | undefined,
  why: string,
  next = 'Fix what git names, and try again. saidso needs git 2.30 or later.',
): SaidsoError {
  const said = salvageText(why.trim().split('\n').slice(-5).join(' '), 1000);
  return new SaidsoError(
    'git_failed',
    `git ${command} failed: ${said}`,
    next,
    isDiskFull(why) ? { isDiskFull: true } : undefined,
  );
}

/** A spawn blocks the event loop for some milliseconds, so spawns are spaced one turn apart to let other callers be served. */
let lastSpawn: Promise<unknown> = Promise.resolve();

/** The arguments of git, and where it runs. */
export function invocationOf(
  { gitDir, directory, env, settings = [] }: GitPlace,
  args: string[],
): { words: string[]; options: { cwd: string; env: Record<string, string> } } {
  const location = gitDir && { GIT_DIR: gitDir, GIT_WORK_TREE: directory };
  return {
    words: [...[...SETTINGS, ...settings].flatMap((setting) => ['-c', setting]), ...args],
    options: { cwd: directory, env: { ...env, ...location, ...VARIABLES } },
  };
}

/** A process inherits the umask at the moment of its spawn. */
export function underUmask<T>({ umask }: GitPlace, start: () => T): T {
  if (umask === undefined) return start();
  const own = process.umask(umask);
  try {
    return start();
  } finally {
    process.umask(own);
  }
}

/** Resolves whatever the exit status. */
export async function tryGit(
  place: GitPlace,
  args: string[],
  { input = '', maxBytes = OUTPUT_BYTES }: Options = {},
): Promise<Finished> {
  const [{ directory }, { words, options: where }] = [place, invocationOf(place, args)];
  const options = { ...where, encoding: 'buffer', maxBuffer: maxBytes, timeout: LIMITS.gitCommandMs } as const;
  lastSpawn = lastSpawn.then(() => nextTurn());
  await lastSpawn;
  return new Promise((resolve, reject) => {
    const fail = (error: Error & { killed?: boolean }): void => {
      const code = systemCode(error);
      if (code === 'ERR_CHILD_PROCESS_STDIO_MAXBUFFER') {
        reject(new SaidsoError('limit_exceeded', `git ${args[0]} printed more than ${maxBytes} bytes.`, 'Ask for less.'));
      } else if (code === 'ENOENT')
        reject(gitFailure(args[0], existsSync(directory) ? 'git is not on the PATH.' : `${directory} is gone.`));
      else reject(code === '' ? gitFailure(args[0], error.killed ? 'It took too long.' : 'A signal ended it.') : error);
    };
    const { stdin } = underUmask(place, () =>
      execFile('git', words, options, (error, stdout, stderr) => {
        if (error && typeof error.code !== 'number') fail(error);
        else resolve({ status: Number(error?.code ?? 0), stdout, stderr: stderr.toString() });
      }),
    );
    stdin?.on('error', () => {}).end(input);
  });
}

export async function gitBytes(place: GitPlace, args: string[], options?: Options): Promise<Buffer> {
  const { status, stdout, stderr } = await tryGit(place, args, options);
  if (status !== 0) throw gitFailure(args[0], stderr || `status ${status}`);
  return stdout;
}

/** Resolves to git's output, without the final newline. Rejects if git fails. */
export async function git(place: GitPlace, args: string[], options?: Options): Promise<string> {
  return (await gitBytes(place, args, options)).toString().replace(/\n$/, '');
}

export async function commitAt(place: GitPlace, revision: string): Promise<string | undefined> {
  const peel = async (name: string): Promise<string | undefined> => {
    const { status, stdout } = await tryGit(place, ['rev-parse', '--quiet', '--verify', '--end-of-options', name]);
    return status === 0 ? /^[0-9a-f]+/.exec(stdout.toString())?.[0] : undefined;
  };
  // In ":/fix the lexer" a suffix would be part of the pattern.
  return revision.startsWith(':/') ? peel(revision) : peel(`${revision}^{commit}`);
}

export async function isAncestor(place: GitPlace, earlier: string, later: string): Promise<boolean> {
  return (await tryGit(place, ['merge-base', '--is-ancestor', earlier, later])).status === 0;
}

/** A command's lines of output. */
export async function gitLines(place: GitPlace, args: string[], options?: Options): Promise<string[]> {
  return (await git(place, args, options)).split('\n').filter(Boolean);
}

/** Like `Promise.all`, but rejects only after every step has ended, so that no git is still running during the clean-up. */
export async function allEnded<Steps extends readonly unknown[] | []>(
  steps: Steps,
): Promise<{ -readonly [At in keyof Steps]: Awaited<Steps[At]> }> {
  await Promise.allSettled(steps);
  return Promise.all(steps);
}
