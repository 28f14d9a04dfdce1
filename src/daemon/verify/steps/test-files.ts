// Finds the files of a change that affect how it is checked: existing tests, and the check's definition.

import { definitionChanges } from '../../../conventions/definition.ts';
import { alsoFrom, matcherFor } from '../../../conventions/patterns.ts';
import { DEFAULT_TESTS } from '../../../conventions/tests.ts';
import { historyOf } from '../../../git/checkout.ts';
import { textIn } from '../../../git/differences.ts';
import { isAbsent } from '../../../git/scratch.ts';
import type { StaticVerification, Work } from './types.ts';

/** The tests among these files that existed before the change. */
export function existingTests({ options: { tests }, work }: StaticVerification, files: Work['files']): Work['files'] {
  const isTest = matcherFor(tests?.length ? alsoFrom(work?.subfolder ?? '', tests) : DEFAULT_TESTS);
  return files.filter(({ name, before }) => !isAbsent(before) && isTest(name));
}

/** Which of the files that differ between two trees alter the check's definition. */
export function definitionAmong(
  { ctx, dispatch }: StaticVerification,
  { origin, subfolder }: Work,
  files: Work['files'],
  trees: Record<'before' | 'after', string>,
): Promise<string[]> {
  return definitionChanges(ctx.store.texts.read(dispatch.checkCommand) as string, subfolder, {
    paths: files.map(({ name }) => name),
    read: (version, path) => textIn(historyOf(origin), trees[version], path),
  });
}
