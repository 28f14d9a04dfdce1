// Work that edits existing tests must also pass them as they were in the base, or have a reason.
// This comes after the check itself, so that work which fails anyway costs one run.

import { historyOf } from '../../../git/checkout.ts';
import { commitTree } from '../../../git/commits.ts';
import { editTree } from '../../../git/scratch.ts';
import { objections } from '../../wording/verdicts.ts';
import { checkLogPath } from '../../workers/output.ts';
import { checkCommit } from './command.ts';
import { existingTests } from './exam.ts';
import type { Failure, Hearing } from './hearing.ts';

export async function testsAsGiven(hearing: Hearing): Promise<Failure | undefined> {
  const { ctx, work, dispatch, options, report } = hearing;
  if (!work || dispatch.checkCommand === null || options.allowTestEdits || hearing.excused) return undefined;
  const edited = existingTests(hearing, work.files);
  if (edited.length === 0) return undefined;
  const { origin, changes } = work;
  const tree = await editTree(
    origin,
    changes.commit,
    edited.map(({ path, before }) => [path, before]),
  );
  const commit = await commitTree(historyOf(origin), tree, [changes.base], 'The change, with the tests as they were given');
  const { exit, tail } = await checkCommit(hearing, work, commit);
  if (exit?.code === 0) return undefined;
  const names = edited.map(({ name }) => name);
  if (report.because === undefined)
    return { ...objections.testsEdited(names, changes.base), exit, tail, log: checkLogPath(ctx.home, dispatch.workerId) };
  hearing.excused = names;
  return undefined;
}
