// What becomes of a report that has passed admission: it settles its dispatch, or waits as a claim, or is turned down.

import { SaidsoError } from '../../../protocol/errors.ts';
import { LIMITS } from '../../../protocol/limits.ts';
import type { Report } from '../../../protocol/objects.ts';
import type { ClaimRow } from '../../store/claims.ts';
import type { DispatchRow } from '../../store/dispatches.ts';
import { newId } from '../../store/ids.ts';
import { isSameReport } from '../../store/reports.ts';
import { salvageText } from '../../text/salvage.ts';
import type { Attempt } from '../access/refusals.ts';
import { fateOf, rejectionOf, storeRefusal, turnDown } from '../access/refusals.ts';
import type { Context, Requester } from '../context.ts';
import { describeFailure, markShown, unshownFailure } from '../dispatches/failed-checks.ts';
import { takeReport } from '../dispatches/reports.ts';
import { isChecked, openClaimOf } from '../ledger/claim-rows.ts';
import { record } from '../ledger/record.ts';
import { misfitOf } from './schemas.ts';

type Attempted = Attempt & { report: Report };

/** Answers a report of success with a failed check that the worker has not been shown, even one that ended the dispatch. */
export function answerWithFailure(
  ctx: Context,
  actor: Requester,
  attempt: Attempted,
  dispatch: DispatchRow,
): SaidsoError | undefined {
  const failure = attempt.report.outcome === 'succeeded' && unshownFailure(ctx, dispatch);
  if (!failure) return undefined;
  markShown(ctx, dispatch.workerId, [failure.id]);
  const { code, message, next } = describeFailure(ctx, failure);
  if (isSameReport(failure, attempt.report)) return new SaidsoError(code, message, next);
  const id = storeRefusal(ctx, {
    ...rejectionOf(ctx, actor, attempt, code, dispatch),
    reason: 'It was answered with the failure of an earlier report.',
  });
  return new SaidsoError(
    code,
    `This is about your earlier report. The new one was not checked, and ${fateOf(id)}. ${message}`,
    next,
  );
}

/** An amendment need not repeat the data. */
function schemaFault(
  { store }: Context,
  { dataSchema, endedAt }: DispatchRow,
  { outcome, data }: Report,
): SaidsoError | undefined {
  if (dataSchema === null || outcome !== 'succeeded' || (endedAt !== null && data === undefined)) return undefined;
  const misfit = misfitOf(store.texts.read(dataSchema), data);
  return misfit === undefined
    ? undefined
    : new SaidsoError('invalid_params', misfit, 'Report again, with --data JSON. To see the schema: saidso brief');
}

/** Returns the id of the claim that the report is, or null if it has been taken as it stands. */
export function receiveReport(
  ctx: Context,
  actor: Requester,
  attempt: Attempted,
  dispatch: DispatchRow,
): string | null | SaidsoError {
  const { report } = attempt;
  const { id, workerId, endedAt } = dispatch;
  const open = openClaimOf(ctx, dispatch);
  if (open && isSameReport(open, report)) return open.id;
  if (open && (report.outcome === 'succeeded' || !isChecked(dispatch, open))) {
    const busy = new SaidsoError(
      'conflict',
      'Your earlier report still waits for its verdict, and this one differs from it.',
      'To wait for that verdict, send the earlier report again, word for word.',
    );
    return turnDown(ctx, actor, attempt, dispatch, busy);
  }
  if (open)
    record(ctx, actor, workerId, {
      type: 'judged',
      dispatch: id,
      claim: open.id,
      verdict: 'ended',
      exit: null,
      tail: '',
      reason: 'The worker reported failure before this had its verdict.',
    });
  const failure = answerWithFailure(ctx, actor, attempt, dispatch);
  if (failure) return failure;
  const fault = schemaFault(ctx, dispatch, report);
  if (fault) return turnDown(ctx, actor, attempt, dispatch, fault);
  if (endedAt !== null || !(isChecked(dispatch, report) || ctx.store.workers.get(workerId).worktree)) {
    takeReport(ctx, actor, dispatch, report);
    return null;
  }
  const [claim, { cwd }] = [newId(), ctx.processes.kernel.details(actor.pid)];
  record(ctx, actor, workerId, { type: 'claimed', dispatch: id, claim, report, cwd: cwd && salvageText(cwd, LIMITS.labelBytes) });
  return claim;
}

/** What the worker is told of a claim that did not pass. */
export function errorForClaim(ctx: Context, actor: Requester, claim: ClaimRow): SaidsoError {
  if (claim.state === 'ended') {
    const message = `${ctx.store.refusals.get(claim.id).reason} Your report ${fateOf(claim.id)}.`;
    return new SaidsoError('dispatch_inactive', message, 'Stop working on it. For the next task: saidso brief --wait');
  }
  markShown(ctx, actor.caller.worker?.id ?? '', [claim.id]);
  return describeFailure(ctx, claim);
}
