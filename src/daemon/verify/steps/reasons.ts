// A change that is empty, deletes a test or alters the check's definition needs a reason, whatever the check would say.
import type { Held } from '../../../../protocol/proof.ts';

import { isAbsent } from '../../../git/scratch.ts';
import { objections } from '../../wording/verdicts.ts';
import { labelsOf } from '../../worktrees/labels.ts';
import { definitionAmong, existingTests } from './exam.ts';
import type { Failure, Reading } from './hearing.ts';

export async function reasons(hearing: Reading): Promise<Failure | undefined> {
  const { work, dispatch, options, report } = hearing;
  if (!work || dispatch.checkCommand === null) return undefined;
  const { changes, files } = work;
  const tests = existingTests(hearing, files);
  changes.tests = labelsOf(tests.map(({ name }) => name));
  if (files.length === 0) {
    if (options.allowEmpty || dispatch.dataSchema !== null) return undefined;
    if (report.because === undefined) return objections.empty(changes.ignored);
    hearing.excused = [];
  }
  if (options.allowTestEdits) return undefined;
  const deleted = tests.filter(({ after }) => isAbsent(after)).map(({ name }) => name);
  const definition = await definitionAmong(hearing, work, files, { before: changes.base, after: changes.commit });
  if (deleted.length + definition.length === 0) return undefined;
  if (report.because === undefined) return objections.examChanged(deleted, definition, changes.base);
  // The tests are not run as they were given, so whoever approves is shown the edited ones too.
  hearing.excused = [...new Set([...definition, ...tests.map(({ name }) => name)])];
  return undefined;
}

/** Undefined unless the report passed only with its reason. */
export function heldFor({ excused, report }: Reading): Held | undefined {
  return excused && { reason: report.because as string, paths: labelsOf(excused) };
}
