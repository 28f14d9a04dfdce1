// What is kept of a call that was refused.

import { decodeTime } from 'ulid';
import type { ErrorCode, SaidsoError } from '../../../protocol/errors.ts';
import { LIMITS } from '../../../protocol/limits.ts';
import type { Report } from '../../../protocol/objects.ts';
import type { Hint } from '../../../protocol/undelivered.ts';
import { CODE_OF_REFUSAL, type Refused, type Target } from '../../rules/admission.ts';
import { nearestWorker, ownRuns, stableAncestor } from '../../rules/caller.ts';
import type { DispatchRow } from '../../store/dispatches.ts';
import { newId } from '../../store/ids.ts';
import { isAnnounced } from '../../store/refusals.ts';
import { rowsHolding } from '../../store/reports.ts';
import type { WorkerRow } from '../../store/workers.ts';
import { salvageText } from '../../text/salvage.ts';
import type { Context, Requester, Signature } from '../context.ts';
import { record } from '../ledger/record.ts';
import { audit } from '../ledger/runs.ts';
import { reportErrors } from '../wording/dispatches.ts';
import { rebindCommand } from './advice.ts';
import { hintedWorker, hintFromKernel } from './attribution.ts';

// Refusals with no dispatch are limited by the hour, because no dispatch ends to give their caller a fresh count.
const STRAY_WINDOW_MS = 3_600_000;

/** A call, as far as a refusal of it needs to know. */
export interface WorkerCall {
  method: string;
  stated: Target & { hint?: Hint | undefined };
  report?: Report | undefined;
}

/** A refusal, and all that is needed to store it once its caller has gone. */
export interface Rejection {
  code: ErrorCode;
  method: string;
  caller: Signature;
  /** Groups the refusals of one caller, for the limit. */
  callerKey: string;
  report: Report | null;
  reason?: string | undefined;
  dispatchId: string | null;
  /** For one with no dispatch: the worker, or else the run, whose audit trail it belongs in. */
  workerId: string | undefined;
  runId: string | null;
}

/** A refusal that belongs in the audit trail of another run than the caller's own. */
export type RunRefusal = SaidsoError & { runId?: string };

export function inRun(runId: string, error: SaidsoError): RunRefusal {
  return Object.assign(error, { runId });
}

/** Writes a refusal to the audit trail, and to its dispatch if it has one. Returns its id, unless the caller is past its limit. */
export function storeRefusal(ctx: Context, rejection: Rejection): string | null {
  const { code, method, caller, callerKey, report, reason, dispatchId, workerId, runId } = rejection;
  const { refusals } = ctx.store;
  const since = dispatchId ? 0 : Date.now() - STRAY_WINDOW_MS;
  if (refusals.countBy(callerKey, dispatchId, report !== null, since) >= LIMITS.refusalsPerCaller) return null;
  const [id, actor] = [newId(), { signature: caller }];
  ctx.log.info({ code, method, peer: caller.pid, role: caller.role, dispatch: dispatchId }, 'refused');
  if (workerId) {
    record(ctx, actor, workerId, {
      type: 'refused',
      dispatch: dispatchId,
      refusal: id,
      code,
      method,
      report,
      caller,
      callerKey,
      reason,
    });
  } else {
    refusals.add(null, { id, dispatchId: null, callerKey, code, method, caller, reason: reason ?? null }, report);
    audit(ctx, actor, runId, 'refused', { refusal: id, code, method });
  }
  return id;
}

/**
 * Stores a refusal unless its report is already kept. A report whose sender has gone can arrive more than once: as a request, as
 * a repeat of that, and as a note. Only a note says when it was sent.
 */
export function storeOnce(ctx: Context, rejection: Rejection, sentAt = Number.POSITIVE_INFINITY): string | null {
  const { dispatches, refusals, submissions } = ctx.store;
  const { dispatchId, report } = rejection;
  if (!report) return storeRefusal(ctx, rejection);
  if (dispatchId) {
    const standing = submissions.of(dispatchId).filter(({ state }) => state === 'open' || state === 'passed');
    const taken = [...dispatches.reports(dispatchId), ...standing];
    if (!dispatches.find(dispatchId) || rowsHolding(taken, report).length > 0) return null;
  }
  // After a failed check, or an impostor's try, the same words can be a new report that the coordinator has not heard of.
  const same = refusals
    .withReport(dispatchId, report)
    .find(({ id, code }) => isAnnounced(code) || code === rejection.code || decodeTime(id) >= sentAt);
  return same?.id ?? storeRefusal(ctx, rejection);
}

/** A report from no worker's pane is listed on the dispatch that its hints point to. */
export function rejectionOf(
  ctx: Context,
  { caller, signature }: Requester,
  { method, stated, report }: WorkerCall,
  code: ErrorCode,
  named?: DispatchRow,
): Rejection {
  const guess = (): WorkerRow | undefined =>
    hintedWorker(ctx, hintFromKernel(ctx, caller.chain)) ?? hintedWorker(ctx, stated.hint ?? {});
  const workerId = named?.workerId ?? (report ? (nearestWorker(caller) ?? guess())?.id : undefined);
  const target = named ?? (workerId && !nearestWorker(caller) ? ctx.store.dispatches.newestOf(workerId) : undefined);
  return {
    code,
    method,
    caller: signature,
    callerKey: stableAncestor(caller)?.incarnation ?? 'unknown',
    report: report ?? null,
    dispatchId: target?.id ?? null,
    workerId,
    runId: ownRuns(caller)[0] ?? null,
  };
}

/** For a report that passed admission, and still cannot be taken. */
export function turnDown(
  ctx: Context,
  actor: Requester,
  request: WorkerCall,
  dispatch: DispatchRow,
  error: SaidsoError,
): SaidsoError {
  const reason = salvageText(error.message, LIMITS.labelBytes);
  const id = storeRefusal(ctx, { ...rejectionOf(ctx, actor, request, error.code, dispatch), reason });
  return reportErrors.turnedDown(error, id);
}

/** `refusal` is the id under which a report was kept. */
export function refusalError(
  ctx: Context,
  actor: Requester,
  { ground, target }: Refused<DispatchRow>,
  { from, dispatch: given }: Target,
  refusal?: string | null,
): SaidsoError {
  const { workers, dispatches } = ctx.store;
  const { caller } = actor;
  const worker = workers.find(target?.workerId ?? caller.intrudes[0]?.id ?? '');
  const name = from && from !== caller.worker?.name && workers.isNameKnown(from) ? from : worker?.name;
  const [own, rebind] = [dispatches.newestOf(caller.worker?.id ?? ''), worker && rebindCommand(ctx, actor, worker)];
  return reportErrors.refused({ ground, caller, given, target, own, name, worker, rebind }, refusal);
}

/** Keeps the refusal, with the text of a report, and says so. */
export function refuse(ctx: Context, actor: Requester, request: WorkerCall, refused: Refused<DispatchRow>): SaidsoError {
  const rejection = rejectionOf(ctx, actor, request, CODE_OF_REFUSAL[refused.ground], refused.target);
  const id = actor.caller.chain.length === 0 ? storeOnce(ctx, rejection) : storeRefusal(ctx, rejection);
  return refusalError(ctx, actor, refused, request.stated, request.report && id);
}
