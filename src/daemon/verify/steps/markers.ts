// The change must add no conflict markers, and must leave none of those that the task began with.

import { historyOf } from '../../../git/checkout.ts';
import { markersLeft, newlyMarked } from '../../../git/markers.ts';
import { objections } from '../../wording/verdicts.ts';
import type { Failure, StaticVerification } from './types.ts';

export async function markers({ work, dispatch: { markedAt } }: StaticVerification): Promise<Failure | undefined> {
  if (!work) return undefined;
  const { origin, changes } = work;
  const left = markedAt ? await markersLeft(historyOf(origin), markedAt, changes.commit) : [];
  if (left.length > 0) return objections.markersLeft(left);
  const added = await newlyMarked(origin, changes.base, changes.commit);
  return added.length > 0 ? objections.markersAdded(added) : undefined;
}
