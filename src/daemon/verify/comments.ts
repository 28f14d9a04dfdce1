// Checks that a reviewer's comments refer to files and lines that are really in the change.

import { posix } from 'node:path';
import type { SaidsoError } from '../../../protocol/errors.ts';
import type { ReviewSubject } from '../../../protocol/placement.ts';
import type { Review } from '../../../protocol/reviews.ts';
import { reviewData } from '../../../protocol/reviews.ts';
import { historyOf } from '../../git/checkout.ts';
import { changedFiles, countLines } from '../../git/differences.ts';
import type { GitPlace } from '../../git/run.ts';
import type { Context } from '../context.ts';
import { reviewErrors } from '../wording/reviews.ts';
import { checkoutOf } from '../worktrees/rows.ts';

/**
 * The error for a comment that is outside the change under review, if there is one. Undefined if the worker is not a reviewer.
 */
export function reviewCommentError(ctx: Context, workerId: string, data: unknown): Promise<SaidsoError | undefined> | undefined {
  // Data of another shape is left to the schema.
  const comments = data === undefined ? undefined : reviewData.safeParse(data).data?.comments;
  const subject = comments?.length ? ctx.store.launches.of(workerId)?.subject : undefined;
  const row = subject && ctx.store.worktrees.find(workerId);
  return comments && subject && row && findFault(historyOf(checkoutOf(ctx, row)), subject, comments);
}

async function findFault(
  history: GitPlace,
  { base, commit }: ReviewSubject,
  given: Review['comments'],
): Promise<SaidsoError | undefined> {
  const comments = given.map(({ path, line }) => ({ path: posix.normalize(path), line }));
  const changed = new Set((await changedFiles(history, base, commit)).map(({ path }) => path));
  const outside = new Set(comments.map(({ path }) => path).filter((path) => !changed.has(path)));
  if (outside.size > 0) return reviewErrors.notInChange([...outside], [...changed]);
  const lengths = new Map<string, number>();
  for (const { path, line } of comments) {
    if (line === undefined) continue;
    const length = lengths.get(path) ?? (await countLines(history, commit, path));
    if (line > length) return reviewErrors.noSuchLine(path, line, length);
    lengths.set(path, length);
  }
  return undefined;
}
