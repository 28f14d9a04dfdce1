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
import { failureOf, placeOf, withKey, withLog } from './checks.ts';
import type { Turn, Work } from './work.ts';
import { checkoutOfLanding } from './work.ts';

export interface Draft {
  tree: string;
  message: string;
}

type Outputs = Record<keyof Draft | 'pack', string>;

/** A confined hook could leave a link to a file that it may not read. */
async function readOutput(file: string): Promise<Buffer> {
  return (await lstat(file)).isFile() ? readFile(file) : Buffer.alloc(0);
}

/**
 * The hooks find the change staged on top of its parent, as they do in `git commit`. The tree is written between the two.
 * Confined hooks have a repository of their own, so what is new since the tree `before` is packed to be brought over.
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

/** Resolves to the commit's files and message as the hooks have left them, or to their refusal. */
export async function runHooks(
  turn: Turn,
  work: Work,
  hooks: CommitHooks,
  parent: string,
  draft: Draft,
): Promise<Draft | CheckFailure> {
  const { ctx, checkouts, signal } = turn;
  const { landing, worker } = work;
  const timeoutMs = ctx.store.runs.settingsOf(landing.runId).landCheckTimeoutMs;
  const check = withKey({ ...placeOf(ctx, work, landing), line: 'pre-commit', timeoutMs }, 'hook');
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
 * Runs the pre-commit hook on the bare tip. Some hooks fail whenever nothing is staged, so the tip fails only if the hook says what it
 * said of the work.
 */
export async function probeHook(turn: Turn, work: Work, refusal: CheckFailure): Promise<CheckFailure | undefined> {
  const [checkout, { tip }] = [checkoutOfLanding(turn.ctx, work.landing), turn.branch];
  const hooks = { 'pre-commit': (await commitHooksOf(checkout))?.['pre-commit'] ?? [], 'commit-msg': [] };
  const result = await runHooks(turn, work, hooks, tip, { tree: await treeOf(historyOf(checkout), tip), message: '' });
  const wordsOf = ({ exit, tail }: CheckFailure): string => `${exit?.code} ${tail.replace(/\d+/g, '')}`;
  return 'key' in result && wordsOf(result) === wordsOf(refusal) ? result : undefined;
}
