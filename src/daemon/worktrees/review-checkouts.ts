// Creates a reviewer's throwaway checkout of a candidate.

import { basename } from 'node:path';
import { agentNamed } from '../../../protocol/agents.ts';
import { quote } from '../../../protocol/commands.ts';
import type { Launch, ReviewSubject } from '../../../protocol/placement.ts';
import { isAgentFile } from '../../conventions/agent-files.ts';
import { definitionChanges } from '../../conventions/definition.ts';
import { matcherFor } from '../../conventions/patterns.ts';
import { isRunnerConfig } from '../../conventions/runner-config.ts';
import type { Checkout } from '../../git/checkout.ts';
import { historyOf } from '../../git/checkout.ts';
import { commitTree } from '../../git/commits.ts';
import type { NamedDifference } from '../../git/differences.ts';
import { namedDifferences, textIn } from '../../git/differences.ts';
import { withoutGitLocation } from '../../git/run.ts';
import { editTree } from '../../git/scratch.ts';
import type { CallerEnvironment } from '../../process/environments.ts';
import type { WorkerRow } from '../../store/workers.ts';
import type { Context } from '../context.ts';
import { worktreeErrors } from '../wording/worktrees.ts';
import { addAndBuild, newRow } from './making.ts';
import { checkoutOf, originOf } from './rows.ts';

/** Always reset to the base: .gitattributes could hide lines from the reviewer's `git diff`, and npx runs node_modules. */
const isAlwaysReset = matcherFor(['.gitattributes', 'node_modules']);

/** The changed files that would configure the reviewer's agent, or that its command would run. */
async function filesToReset(
  history: Checkout,
  { agent, command = [] }: Launch,
  { base, commit }: ReviewSubject,
  folder: string,
): Promise<NamedDifference[]> {
  const files = await namedDifferences(history, base, commit);
  const own = (isOwn: (name: string) => boolean): NamedDifference[] =>
    files.filter(({ name }) => isAlwaysReset(name) || isOwn(name));
  if (agent ?? agentNamed(basename(command[0] ?? ''))) return own(isAgentFile);
  const started = await definitionChanges(command.map(quote).join(' '), folder, {
    paths: files.map(({ name }) => name).filter((name) => !isRunnerConfig(name)),
    read: (version, path) => textIn(history, version === 'before' ? base : commit, path),
  });
  return own((name) => started.includes(name));
}

/**
 * Checks out the candidate as HEAD, with the files that control the reviewer reset to the base. Otherwise the author could write
 * the hook or script that approves its work. Resolves to the reviewer's directory. Always call `discardUnused` afterwards.
 */
export async function makeReviewCheckout(
  ctx: Context,
  caller: CallerEnvironment,
  worker: Pick<WorkerRow, 'id' | 'name'>,
  launch: Launch,
  subject: ReviewSubject,
): Promise<string> {
  const author = ctx.store.worktrees.find(subject.worker);
  if (!author) throw worktreeErrors.pruned();
  const origin = {
    ...originOf(checkoutOf(ctx, author), author),
    ...{ env: withoutGitLocation(caller.env), umask: caller.settings?.umask, subfolder: author.subfolder },
  };
  const [history, { base, commit }] = [historyOf(origin), subject];
  const undone = await filesToReset(history, launch, subject, author.subfolder);
  const tree =
    undone.length > 0 &&
    (await editTree(
      history,
      commit,
      undone.map(({ path, before }) => [path, before]),
    ));
  const files = tree ? await commitTree(history, tree, [commit], "The reviewer's own files, as in the base") : commit;
  const row = await newRow(ctx, origin, worker, base);
  return addAndBuild(ctx, { ...row, kind: 'throwaway', keptHead: commit, keptCommit: files }, origin);
}
