// Stores refused calls, and builds the errors that their callers get.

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

// Refusals with no dispatch are limited per hour, because no end of a dispatch ever resets their count.
const UNATTRIBUTED_WINDOW_MS = 3_600_000;

/** The parts of a worker's call that a refusal records. */
export interface WorkerCall {
  method: string;
  stated: Target & { hint?: Hint | undefined };
  report?: Report | undefined;
}

/** A refusal that is not stored yet. Self-contained, so it can be stored after the caller has gone. */
export interface Rejection {
  code: ErrorCode;
  method: string;
  caller: Signature;
  /** Groups the refusals of one caller, for the limit. */
  callerKey: string;
  report: Report | null;
  reason?: string | undefined;
  dispatchId: string | null;
  /** For a refusal with no dispatch: the worker, or else the run, whose audit trail gets the entry. */
  workerId: string | undefined;
  runId: string | null;
}

/** A refusal that belongs in the audit trail of another run than the caller's own. */
export type RunRefusal = SaidsoError & { runId?: string };

export function inRun(runId: string, error: SaidsoError): RunRefusal {
  return Object.assign(error, { runId });
}

/** Writes a refusal to the audit trail and to its dispatch, if any. Returns its id, or null if the caller is past the limit. */
export function storeRefusal(ctx: Context, rejection: Rejection): string | null {
  const { code, method, caller, callerKey, report, reason, dispatchId, workerId, runId } = rejection;
  const { refusals } = ctx.store;
  const since = dispatchId ? 0 : Date.now() - UNATTRIBUTED_WINDOW_MS;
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
 * Stores a refusal unless the same report is already stored. A report whose sender has gone can arrive more than once: as a
 * request, as a resent request, and as a note in the home. Only a note has `sentAt`.
 */
export function storeOnce(ctx: Context, rejection: Rejection, sentAt = Number.POSITIVE_INFINITY): string | null {
  const { dispatches, refusals, submissions } = ctx.store;
  const { dispatchId, report } = rejection;
  if (!report) return storeRefusal(ctx, rejection);
  if (dispatchId) {
    const unfailed = submissions.of(dispatchId).filter(({ state }) => state === 'open' || state === 'passed');
    const taken = [...dispatches.reports(dispatchId), ...unfailed];
    if (!dispatches.find(dispatchId) || rowsHolding(taken, report).length > 0) return null;
  }
  // After a failed check or an impostor's attempt, the same text may be a new report that the coordinator has not seen.
  const same = refusals
    .withReport(dispatchId, report)
    .find(({ id, code }) => isAnnounced(code) || code === rejection.code || decodeTime(id) >= sentAt);
  return same?.id ?? storeRefusal(ctx, rejection);
}

/** A report from outside any worker's pane is listed on the dispatch that its hints suggest. */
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

/** Stores a refusal for a report that passed admission but cannot be accepted, and adds that to the error. */
export function refuseAdmittedReport(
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

/** `refusal` is the id under which the refused report was stored. */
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

/** Stores the refusal, with the report's text if there is one, and returns the caller's error. */
export function refuse(ctx: Context, actor: Requester, request: WorkerCall, refused: Refused<DispatchRow>): SaidsoError {
  const rejection = rejectionOf(ctx, actor, request, CODE_OF_REFUSAL[refused.ground], refused.target);
  const id = actor.caller.chain.length === 0 ? storeOnce(ctx, rejection) : storeRefusal(ctx, rejection);
  return refusalError(ctx, actor, refused, request.stated, request.report && id);
}
