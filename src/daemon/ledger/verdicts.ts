import type { ChangeOf } from '../../../protocol/changes.ts';
import type { SubmissionRow } from '../../store/submissions.ts';
import type { Context } from '../context.ts';
import { reportView } from '../views/rows.ts';

export type Verdict = Pick<ChangeOf<'judged'>, 'verdict' | 'exit' | 'tail' | 'reason' | 'objection'>;

/** A submission that does not pass is kept as a refusal, for `accept`. The id is reused, so both ends of a link agree on it. */
export function closeSubmission(
  ctx: Context,
  submission: SubmissionRow,
  { verdict, exit, tail, reason, objection }: Verdict,
): void {
  const { submissions, dispatches, refusals } = ctx.store;
  const { id, dispatchId } = submission;
  const { runId } = dispatches.get(dispatchId);
  const lastLine = reason && (tail === '' && objection?.next ? reason : `[saidso: ${reason}]`);
  submissions.close(runId, id, verdict, exit, [tail, lastLine].filter(Boolean).join('\n'), objection);
  if (verdict === 'passed') return;
  const code = verdict === 'failed' ? 'check_failed' : 'dispatch_inactive';
  const refusal = {
    id,
    dispatchId,
    callerKey: 'claim',
    code,
    method: 'worker_done',
    caller: JSON.parse(submission.caller),
    reason,
  };
  refusals.add(runId, refusal, reportView(ctx, submission));
}
