// A change that is empty, deletes a test or alters the check's definition needs a reason, whatever the check would say.
import type { Held } from '../../../../protocol/proof.ts';

import { isAbsent } from '../../../git/scratch.ts';
import { objections } from '../../wording/verdicts.ts';
import { boundedPaths } from '../../worktrees/bounded-paths.ts';
import { definitionAmong, existingTests } from './test-files.ts';
import type { Failure, StaticVerification } from './types.ts';

export async function reasons(verification: StaticVerification): Promise<Failure | undefined> {
  const { work, dispatch, options, report } = verification;
  if (!work || dispatch.checkCommand === null) return undefined;
  const { changes, files } = work;
  const tests = existingTests(verification, files);
  changes.tests = boundedPaths(tests.map(({ name }) => name));
  if (files.length === 0) {
    if (options.allowEmpty || dispatch.dataSchema !== null) return undefined;
    if (report.because === undefined) return objections.empty(changes.ignored);
    verification.heldPaths = [];
  }
  if (options.allowTestEdits) return undefined;
  const deleted = tests.filter(({ after }) => isAbsent(after)).map(({ name }) => name);
  const definition = await definitionAmong(verification, work, files, { before: changes.base, after: changes.commit });
  if (deleted.length + definition.length === 0) return undefined;
  if (report.because === undefined) return objections.testsChanged(deleted, definition, changes.base);
  // The base's tests will not be run on this work, so the approver is shown the edited tests too.
  verification.heldPaths = [...new Set([...definition, ...tests.map(({ name }) => name)])];
  return undefined;
}

/** Why the work is held. Undefined unless the report passed only because it gave a reason. */
export function heldFor({ heldPaths, report }: StaticVerification): Held | undefined {
  return heldPaths && { reason: report.because as string, paths: boundedPaths(heldPaths) };
}
