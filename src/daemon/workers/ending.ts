// The ways in which a dispatch is ended for its worker.

import { SaidsoError } from '../../../protocol/errors.ts';
import { DEFAULTS } from '../../../protocol/limits.ts';
import type { Report } from '../../../protocol/objects.ts';
import type { Changes } from '../../../protocol/proof.ts';
import { admitsCalls } from '../../rules/states.ts';
import type { DispatchRow } from '../../store/dispatches.ts';
import type { RefusalRow } from '../../store/refusals.ts';
import { commandOn } from '../access/advice.ts';
import type { Actor, Context } from '../context.ts';
import { sendMail } from '../dispatches/mail.ts';
import { record } from '../ledger/record.ts';
import { refusalView } from '../ledger/views.ts';
import { STOP_REQUEST } from '../ledger/workers.ts';

function inactive({ id, state }: DispatchRow, next = `saidso show ${id}`): SaidsoError {
  return new SaidsoError('dispatch_inactive', `Dispatch ${id} is already ${state}.`, next);
}

/** The signals follow the commit. A grace that is given can cut short that of a stop in flight. */
export function askToStop(ctx: Context, actor: Actor, dispatch: DispatchRow, graceMs?: number): void {
  const { id, workerId, state } = dispatch;
  if (state === 'stopped' || (state === 'stopping' && graceMs === undefined)) return;
  if (state === 'exited') throw inactive(dispatch, `saidso abandon ${id}`);
  if (!admitsCalls(state) && state !== 'stopping') {
    const worker = ctx.store.workers.get(workerId);
    const isIdle = worker.presence === 'present' && !ctx.store.dispatches.activeOf(workerId);
    throw inactive(dispatch, isIdle ? `To let its worker go: ${commandOn(actor, 'close', worker)}` : undefined);
  }
  if (state !== 'stop_unknown' && state !== 'stopping') sendMail(ctx, actor, workerId, `${STOP_REQUEST} ${id}.`);
  record(ctx, actor, workerId, { type: 'stop_asked', dispatch: id, graceMs: graceMs ?? DEFAULTS.stopGraceMs });
}

export function abandon(ctx: Context, actor: Actor, dispatch: DispatchRow, reason: string | null): void {
  if (dispatch.endedAt === null)
    record(ctx, actor, dispatch.workerId, { type: 'ended', dispatch: dispatch.id, reason, report: null });
  else if (dispatch.state !== 'abandoned') throw inactive(dispatch);
}

export function acceptableReport(ctx: Context, refusal: RefusalRow, dispatch: DispatchRow): Report {
  const { id, outcome, text, files, data, method, accepted } = refusalView(ctx, refusal);
  if (outcome === null)
    throw new SaidsoError('invalid_params', `Refusal ${id} is of a ${method}, not of a report.`, 'saidso status');
  if (dispatch.endedAt !== null) {
    const canForce = dispatch.state === 'failed' && ctx.store.snapshots.of(dispatch.id);
    throw inactive(dispatch, canForce ? `To take its work all the same: saidso merge ${dispatch.id} --force` : undefined);
  }
  if (accepted)
    throw new SaidsoError('conflict', `Refusal ${id} has settled a dispatch already.`, `saidso show ${refusal.dispatchId}`);
  return { outcome, summary: text ?? '', files, data };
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
