// The change must stay within `only` and outside `protect`, even if the report gives a reason.

import { alsoFrom, matcherFor } from '../../../conventions/patterns.ts';
import { objections } from '../../wording/verdicts.ts';
import type { Failure, StaticVerification } from './types.ts';

export async function paths({ work, options: { protect = [], only = [] } }: StaticVerification): Promise<Failure | undefined> {
  if (!work || protect.length + only.length === 0) return undefined;
  const [isProtected, isInScope] = [matcherFor(alsoFrom(work.subfolder, protect)), matcherFor(alsoFrom(work.subfolder, only))];
  const forbidden = work.files
    .map(({ name }) => name)
    .filter((name) => isProtected(name) || (only.length > 0 && !isInScope(name)));
  return forbidden.length > 0 ? objections.forbidden(forbidden, { protect, only }, work.changes.base) : undefined;
}
