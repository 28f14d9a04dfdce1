// The change must keep to `only`, and away from `protect`. No reason excuses it.

import { alsoFrom, matcherFor } from '../../../conventions/patterns.ts';
import { objections } from '../../wording/verdicts.ts';
import type { Failure, Reading } from './hearing.ts';

export async function paths({ work, options: { protect = [], only = [] } }: Reading): Promise<Failure | undefined> {
  if (!work || protect.length + only.length === 0) return undefined;
  const [isProtected, isInScope] = [matcherFor(alsoFrom(work.subfolder, protect)), matcherFor(alsoFrom(work.subfolder, only))];
  const forbidden = work.files
    .map(({ name }) => name)
    .filter((name) => isProtected(name) || (only.length > 0 && !isInScope(name)));
  return forbidden.length > 0 ? objections.forbidden(forbidden, { protect, only }, work.changes.base) : undefined;
}
