// A submission is a report that was admitted, and waits for a snapshot or a check. Until its verdict the dispatch stays active.

import { TERMS } from '../../../protocol/terms.ts';
import type { DispatchRow } from '../../store/dispatches.ts';
import type { SubmissionRow } from '../../store/submissions.ts';
import type { Context } from '../context.ts';

/** Only a dispatch with a check or a worktree has submissions. Testing this first saves queries for the rest. */
export function takesSubmissions({ store }: Context, { checkCommand, workerId }: DispatchRow): boolean {
  return checkCommand !== null || store.workers.get(workerId).worktree !== null;
}

export function openSubmissionOf(ctx: Context, dispatch: DispatchRow): SubmissionRow | undefined {
  return takesSubmissions(ctx, dispatch) ? ctx.store.submissions.openOf(dispatch.id) : undefined;
}

export function isChecked({ checkCommand }: DispatchRow, { outcome }: Pick<SubmissionRow, 'outcome'>): boolean {
  return checkCommand !== null && outcome === 'succeeded';
}

/** How many reports may fail before the dispatch fails. */
export function maxCheckAttemptsOf({ checkAttempts }: DispatchRow): number {
  return checkAttempts ?? TERMS.checkAttempts.default;
}

/** The submissions to list as checks. A dispatch with no check lists none until a report fails, as with conflict markers. */
export function checksOf({ store }: Context, dispatch: DispatchRow): SubmissionRow[] {
  const all = store.submissions.of(dispatch.id).filter(({ outcome }) => outcome === 'succeeded');
  return dispatch.checkCommand !== null || all.some(({ state }) => state === 'failed') ? all : [];
}
