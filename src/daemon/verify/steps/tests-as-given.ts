// Work that edits existing tests must also pass the base's version of those tests, or give a reason. This step follows the check
// itself, so that work which fails anyway costs only one run.

import { historyOf } from '../../../git/checkout.ts';
import { commitTree } from '../../../git/commits.ts';
import { editTree } from '../../../git/scratch.ts';
import { objections } from '../../wording/verdicts.ts';
import { checkLogPath } from '../../workers/output.ts';
import { checkCommit } from './command.ts';
import { existingTests } from './test-files.ts';
import type { Failure, Verification } from './types.ts';

export async function testsAsGiven(verification: Verification): Promise<Failure | undefined> {
  const { ctx, work, dispatch, options, report } = verification;
  if (!work || dispatch.checkCommand === null || options.allowTestEdits || verification.heldPaths) return undefined;
  const edited = existingTests(verification, work.files);
  if (edited.length === 0) return undefined;
  const { origin, changes } = work;
  const tree = await editTree(
    origin,
    changes.commit,
    edited.map(({ path, before }) => [path, before]),
  );
  const commit = await commitTree(historyOf(origin), tree, [changes.base], 'The change, with the tests as they were given');
  const { exit, tail } = await checkCommit(verification, work, commit);
  if (exit?.code === 0) return undefined;
  const names = edited.map(({ name }) => name);
  if (report.because === undefined)
    return { ...objections.testsEdited(names, changes.base), exit, tail, log: checkLogPath(ctx.home, dispatch.workerId) };
  verification.heldPaths = names;
  return undefined;
}
