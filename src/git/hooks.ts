// Finds the commit hooks of the user's checkout. saidso runs them itself, because `git commit` runs other hooks too, and a
// post-commit hook may push.

import { constants } from 'node:fs';
import { access } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { quote } from '../../protocol/commands.ts';
import type { Checkout } from './checkout.ts';
import { git, tryGit } from './run.ts';

export type CommitHook = 'pre-commit' | 'commit-msg';

/** For each hook, the shell commands that run it. */
export type CommitHooks = Record<CommitHook, string[]>;

/**
 * The hooks are read from the user's checkout, so a change cannot weaken the hooks that it must pass. Undefined if there are
 * none.
 */
export async function commitHooksOf(checkout: Checkout): Promise<CommitHooks | undefined> {
  const [paths, configured] = await Promise.all([
    git(checkout, ['config', '-z', '--path', '--get-all', 'core.hooksPath']),
    tryGit(checkout, ['config', '--get-regexp', '^hook\\..*\\.event$']),
  ]);
  // The last value is saidso's own, which turns hooks off. The user's value is the one before it.
  const folder = resolve(checkout.directory, paths.split('\0').at(-3) ?? join(checkout.commonDir, 'hooks'));
  const commandsOf = async (hook: CommitHook): Promise<string[]> => {
    // From git 2.54 a hook can be defined in the configuration too.
    const isConfigured = configured.stdout.includes(hook) && (await tryGit(checkout, ['hook', 'list', hook])).status === 0;
    const isFile = await access(join(folder, hook), constants.X_OK).then(
      () => true,
      () => false,
    );
    return [
      ...(isConfigured ? [`git -c core.hooksPath=/dev/null hook run ${hook} --`] : []),
      ...(isFile ? [quote(join(folder, hook))] : []),
    ];
  };
  const hooks = { 'pre-commit': await commandsOf('pre-commit'), 'commit-msg': await commandsOf('commit-msg') };
  return Object.values(hooks).flat().length > 0 ? hooks : undefined;
}
