// A submission is a report that was admitted, and waits for a snapshot or a check. Until its verdict the dispatch stays active.

import { TERMS } from '../../../protocol/terms.ts';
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

/** How often a report may fail before its dispatch does. */
export function attemptsOf({ checkAttempts }: DispatchRow): number {
  return checkAttempts ?? TERMS.checkAttempts.default;
}

/** A report with no check can still fail as a check does. Its dispatch lists its reports of success once one has. */
export function checksOf({ store }: Context, dispatch: DispatchRow): SubmissionRow[] {
  const all = store.submissions.of(dispatch.id).filter(({ outcome }) => outcome === 'succeeded');
  return dispatch.checkCommand !== null || all.some(({ state }) => state === 'failed') ? all : [];
}
