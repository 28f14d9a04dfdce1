// How a worker is told that its check has failed.

import type { SaidsoError } from '../../../protocol/errors.ts';
import { LIMITS } from '../../../protocol/limits.ts';
import type { Objection } from '../../../protocol/proof.ts';
import type { DispatchRow } from '../../store/dispatches.ts';
import type { SubmissionRow } from '../../store/submissions.ts';
import type { Context } from '../context.ts';
import { checkView } from '../views/proof.ts';
import { maxCheckAttemptsOf, takesSubmissions } from '../views/submissions.ts';
import { reportErrors } from '../wording/dispatches.ts';

export function latestFailure(ctx: Context, dispatch: DispatchRow): SubmissionRow | undefined {
  const latest = takesSubmissions(ctx, dispatch) ? ctx.store.submissions.of(dispatch.id).at(-1) : undefined;
  return latest?.state === 'failed' ? latest : undefined;
}

export function unshownFailure(ctx: Context, dispatch: DispatchRow): SubmissionRow | undefined {
  const failure = latestFailure(ctx, dispatch);
  return failure?.isShown ? undefined : failure;
}

/** Notes that the worker has been told of these failed checks. Ids of another worker's submissions are ignored. */
export function markShown({ store }: Context, workerId: string, submissionIds: string[]): void {
  for (const { id, dispatchId, state, isShown } of submissionIds.flatMap((each) => store.submissions.find(each) ?? [])) {
    if (state === 'failed' && !isShown && store.dispatches.get(dispatchId).workerId === workerId) store.submissions.markShown(id);
  }
}

export function describeFailure(ctx: Context, submission: SubmissionRow, tailCharacters: number = LIMITS.textBytes): SaidsoError {
  const dispatch = ctx.store.dispatches.get(submission.dispatchId);
  const attempt =
    ctx.store.submissions
      .of(dispatch.id)
      .filter((each) => each.state === 'failed')
      .findIndex((each) => each.id === submission.id) + 1;
  const { exit, tail } = checkView(ctx, submission);
  const objection = (ctx.store.texts.readValue(submission.objection) ?? {}) as Objection;
  return reportErrors.checkFailed(
    dispatch,
    { attempt, attempts: maxCheckAttemptsOf(dispatch), exit, ...objection },
    tail.slice(-tailCharacters).toWellFormed(),
  );
}
