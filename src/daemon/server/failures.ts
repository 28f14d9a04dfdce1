// Turns a failed request into the caller's error, and records the failure.

import { SaidsoError, systemCode } from '../../../protocol/errors.ts';
import { TRAITS } from '../../../protocol/method-traits.ts';
import { homeFailure, isHomeFailure } from '../../home/ownership.ts';
import { type RunRefusal, rejectionOf, storeRefusal } from '../access/refusals.ts';
import { salvageReport, unreadReportRejection } from '../access/salvage.ts';
import type { Context } from '../context.ts';
import type { Call } from '../rpc/call.ts';
import { reportErrors } from '../wording/dispatches.ts';
import { requestErrors } from '../wording/requests.ts';

/** An unexpected error is logged, and the caller gets a general message in its place. */
export function toCallerError(ctx: Context, method: string, err: unknown): SaidsoError {
  if (err instanceof SaidsoError) return err;
  ctx.log.error({ err, method }, 'a request failed');
  if (isHomeFailure(ctx.home, err)) return homeFailure(ctx.home, err);
  if (['EMFILE', 'ENFILE', 'EAGAIN', 'ENOMEM'].includes(systemCode(err))) return requestErrors.shortage(systemCode(err));
  if (err instanceof RangeError && /string length/.test(err.message)) {
    return requestErrors.replyTooLong();
  }
  return requestErrors.internal(ctx.home);
}

/** Stores what can be read of an invalid report, such as one that is too long or not Unicode, as a refusal. */
export async function recordInvalidReport(call: Call, params: unknown, error: SaidsoError): Promise<SaidsoError> {
  const { ctx } = call;
  const remains = salvageReport(params);
  if (!remains) return error;
  const id = await call.step((actor) => storeRefusal(ctx, unreadReportRejection(ctx, actor, remains, error.code, error.message)));
  return reportErrors.damaged(error, id);
}

/** Writes a refusal to the audit trail. A report that failed for another reason is held in memory while its sender retries. */
export async function recordFailure(call: Call, params: object, error: RunRefusal): Promise<void> {
  const { ctx, actor, method, services, connection } = call;
  if (call.hasKeptRefusal) return;
  const remains = TRAITS[method].isReport && salvageReport(params);
  const lost = remains && unreadReportRejection(ctx, actor, remains, error.code, error.message);
  if (error.isRefusal) {
    const rejection = lost || rejectionOf(ctx, actor, { method, stated: {} }, error.code);
    await call.step(() => storeRefusal(ctx, { ...rejection, runId: error.runId ?? rejection.runId }));
  } else if (lost) services.undelivered.hold(connection, lost);
}
