// A submission is a report that was admitted, and waits for a snapshot or a check. Until its verdict the dispatch stays active.

import type { DispatchRow } from '../../store/dispatches.ts';
import type { SubmissionRow } from '../../store/submissions.ts';
import type { Context } from '../context.ts';

/** Most dispatches can have no submission, and are spared the queries. */
export function takesSubmissions({ store }: Context, { checkCommand, workerId }: DispatchRow): boolean {
  return checkCommand !== null || store.workers.get(workerId).worktree !== null;
}

export function openSubmissionOf(ctx: Context, dispatch: DispatchRow): SubmissionRow | undefined {
  return takesSubmissions(ctx, dispatch) ? ctx.store.submissions.openOf(dispatch.id) : undefined;
}

export function isChecked({ checkCommand }: DispatchRow, { outcome }: Pick<SubmissionRow, 'outcome'>): boolean {
  return checkCommand !== null && outcome === 'succeeded';
}
