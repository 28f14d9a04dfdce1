// Runs the user's pre-commit and commit-msg hooks on a commit that is about to be made, in a clean checkout after its set-up.

import { existsSync } from 'node:fs';
import { lstat, mkdir, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { quote } from '../../../protocol/commands.ts';
import { historyOf } from '../../git/checkout.ts';
import { commitTree, treeOf } from '../../git/commits.ts';
import type { CommitHooks } from '../../git/hooks.ts';
import { commitHooksOf } from '../../git/hooks.ts';
import { git, gitFailure } from '../../git/run.ts';
import { deleteFolders } from '../../git/scratch.ts';
import type { CheckFailure } from '../../rules/landing.ts';
import { newId } from '../../store/ids.ts';
import { runCheck } from '../checks/check.ts';
import type { LandingCheck } from './checks.ts';
import { checkSettingsOf, failureOf, withKey, withLog } from './checks.ts';
import type { Tick, Work } from './work.ts';
import { checkoutOfLanding } from './work.ts';

interface Draft {
  tree: string;
  message: string;
}

type Outputs = Record<keyof Draft | 'pack', string>;

/** Reads only a regular file, because a confined hook could leave a symlink to a file that the hook itself may not read. */
async function readOutput(file: string): Promise<Buffer> {
  return (await lstat(file)).isFile() ? readFile(file) : Buffer.alloc(0);
}

/**
 * A shell script that runs the hooks with the change staged on top of its parent, as `git commit` does. The tree is written
 * between pre-commit and commit-msg. Confined hooks run in a separate repository, so the objects that are new since the tree
 * `before` are packed for import.
 */
function scriptFor(hooks: CommitHooks, parent: string, files: Outputs, before: string | undefined): string {
  return [
    'set -e',
    'cd "$(git rev-parse --show-toplevel)"',
    `git -c core.hooksPath=/dev/null update-ref --no-deref HEAD ${parent}`,
    'export GIT_EDITOR=: GIT_INDEX_FILE="$(git rev-parse --absolute-git-dir)/index"',
    ...hooks['pre-commit'],
    `tree=$(git write-tree); echo "$tree" > ${quote(files.tree)}`,
    ...(before ? [`printf '%s\\n' "$tree" ^${before} | git pack-objects --revs --local --stdout -q > ${quote(files.pack)}`] : []),
    ...hooks['commit-msg'].map((command) => `${command} ${quote(files.message)}`),
  ].join('\n');
}

/** Resolves to the commit's tree and message as the hooks left them, or to the hooks' failure. */
export async function runHooks(
  tick: Tick,
  work: Work,
  hooks: CommitHooks,
  parent: string,
  draft: Draft,
): Promise<Draft | CheckFailure> {
  const { ctx, checkouts, signal } = tick;
  const { landing, worker } = work;
  const timeoutMs = ctx.store.runs.settingsOf(landing.runId).landCheckTimeoutMs;
  const check = withKey({ ...checkSettingsOf(ctx, work, landing), line: 'pre-commit', timeoutMs }, 'hook');
  const outputs = join(ctx.home.scratch, newId());
  const files = { tree: join(outputs, 'tree'), message: join(outputs, 'message'), pack: join(outputs, 'pack') };
  const commit = await commitTree(historyOf(check.origin), draft.tree, [parent], draft.message);
  try {
    const result = await withLog(ctx, draft.message === '' ? undefined : worker.id, async (logFile) => {
      await mkdir(outputs, { recursive: true, mode: 0o700 });
      await writeFile(files.message, `${draft.message}\n`);
      const script = { ...check, line: scriptFor(hooks, parent, files, check.isConfined ? draft.tree : undefined), logFile };
      return checkouts.lend(check, landing.runId, signal, (checkout) =>
        runCheck(ctx, checkout, script, { commit, base: parent, outputs }, signal),
      );
    });
    // The tree file exists only if pre-commit passed.
    const refused: LandingCheck = existsSync(files.tree) ? { ...check, kind: 'message', line: 'commit-msg' } : check;
    const failure = failureOf(refused, result);
    if (failure) return failure;
    const read = async (file: string): Promise<string> => (await readOutput(file)).toString().trim();
    const [tree, message] = [await read(files.tree), await read(files.message)];
    if (!/^[0-9a-f]{40,64}$/.test(tree)) throw gitFailure('write-tree', 'The hooks left no tree.');
    if (check.isConfined && tree !== draft.tree)
      await git(historyOf(check.origin), ['unpack-objects', '-q'], { input: await readOutput(files.pack) });
    return { tree, message };
  } finally {
    await deleteFolders(outputs);
  }
}

/**
 * Runs the pre-commit hook on the tip with nothing staged. Some hooks always fail then, so the tip counts as failing only if the
 * hook gives the same status and output, digits aside, as it gave for the work.
 */
export async function probeHook(tick: Tick, work: Work, refusal: CheckFailure): Promise<CheckFailure | undefined> {
  const [checkout, { tip }] = [checkoutOfLanding(tick.ctx, work.landing), tick.branch];
  const hooks = { 'pre-commit': (await commitHooksOf(checkout))?.['pre-commit'] ?? [], 'commit-msg': [] };
  const result = await runHooks(tick, work, hooks, tip, { tree: await treeOf(historyOf(checkout), tip), message: '' });
  const signatureOf = ({ exit, tail }: CheckFailure): string => `${exit?.code} ${tail.replace(/\d+/g, '')}`;
  return 'key' in result && signatureOf(result) === signatureOf(refusal) ? result : undefined;
}
