// Ends a dispatch without a report from its worker: stop, abandon and accept.

import { DEFAULTS } from '../../../protocol/limits.ts';
import type { Report } from '../../../protocol/objects.ts';
import type { Changes } from '../../../protocol/proof.ts';
import { admitsCalls } from '../../rules/states.ts';
import type { DispatchRow } from '../../store/dispatches.ts';
import type { RefusalRow } from '../../store/refusals.ts';
import type { Actor, Context } from '../context.ts';
import { sendMail } from '../dispatches/mail.ts';
import { record } from '../ledger/record.ts';
import { stopMailText } from '../ledger/workers.ts';
import { refusalView } from '../views/rows.ts';
import { dispatchErrors, reportErrors } from '../wording/dispatches.ts';

/** Signals are sent after the commit. An explicit `graceMs` can shorten a stop that is in progress. */
export function askToStop(ctx: Context, actor: Actor, dispatch: DispatchRow, graceMs?: number, reason?: string): void {
  const { id, workerId, state, limitMet } = dispatch;
  if (state === 'stopped' || (state === 'stopping' && graceMs === undefined && !limitMet)) return;
  if (state === 'exited') throw dispatchErrors.exited(dispatch);
  if (!admitsCalls(state) && state !== 'stopping') {
    const worker = ctx.store.workers.get(workerId);
    const isIdle = worker.presence === 'present' && !ctx.store.dispatches.activeOf(workerId);
    throw isIdle ? dispatchErrors.endedWithIdleWorker(actor, dispatch, worker) : dispatchErrors.ended(dispatch);
  }
  if (state !== 'stop_unknown' && state !== 'stopping') sendMail(ctx, actor, workerId, stopMailText(id));
  record(ctx, actor, workerId, { type: 'stop_asked', dispatch: id, graceMs: graceMs ?? DEFAULTS.stopGraceMs, reason });
}

export function abandon(ctx: Context, actor: Actor, dispatch: DispatchRow, reason: string | null): void {
  if (dispatch.endedAt === null)
    record(ctx, actor, dispatch.workerId, { type: 'ended', dispatch: dispatch.id, reason, report: null });
  else if (dispatch.state !== 'abandoned') throw dispatchErrors.ended(dispatch);
}

export function acceptableReport(ctx: Context, refusal: RefusalRow, dispatch: DispatchRow): Report {
  const { outcome, text, files, data, because, accepted } = refusalView(ctx, refusal);
  if (outcome === null) throw reportErrors.notAReport(refusal);
  if (dispatch.endedAt !== null) {
    const canForce = dispatch.state === 'failed' && ctx.store.snapshots.of(dispatch.id);
    throw canForce ? dispatchErrors.endedWithWork(dispatch) : dispatchErrors.ended(dispatch);
  }
  if (accepted) throw reportErrors.acceptedAlready(refusal);
  return { outcome, summary: text ?? '', files, data, because };
}

export function acceptRefusal(
  ctx: Context,
  actor: Actor,
  refusal: RefusalRow,
  dispatch: DispatchRow,
  changes: Changes | undefined,
): void {
  const report = acceptableReport(ctx, refusal, dispatch);
  ctx.store.refusals.markAccepted(refusal.id, refusal.dispatchId ?? dispatch.id);
  record(ctx, actor, dispatch.workerId, {
    type: 'ended',
    dispatch: dispatch.id,
    reason: `accepted refusal ${refusal.id}`,
    report,
    changes,
  });
}
