// Recovers the readable parts of an invalid report.

import * as z from 'zod';
import type { ErrorCode } from '../../../protocol/errors.ts';
import { reference } from '../../../protocol/fields.ts';
import { LIMITS } from '../../../protocol/limits.ts';
import type { Report } from '../../../protocol/objects.ts';
import { jsonValue } from '../../../protocol/proof.ts';
import { OUTCOMES } from '../../../protocol/states.ts';
import { hint } from '../../../protocol/undelivered.ts';
import { CODE_OF_REFUSAL, verify } from '../../rules/admission.ts';
import { salvageText } from '../../text/salvage.ts';
import type { Context, Requester } from '../context.ts';
import { StoreDirectory } from './admission.ts';
import { type Rejection, rejectionOf, type WorkerCall } from './refusals.ts';

const label = (text: string): string => salvageText(text, LIMITS.labelBytes);

const lenientReport = z.object({
  outcome: z.enum(OUTCOMES),
  summary: z.string().catch(''),
  files: z.array(z.string()).catch([]),
  data: jsonValue.optional().catch(undefined),
  because: z.string().optional().catch(undefined),
  title: z.string().optional().catch(undefined),
  from: reference.optional().catch(undefined),
  dispatch: reference.optional().catch(undefined),
  hint: hint.optional().catch(undefined),
});

interface SalvagedReport {
  report: Report;
  stated: WorkerCall['stated'];
}

/** Undefined if `params` has no valid outcome, which is the one field that a report needs. */
export function salvageReport(params: unknown): SalvagedReport | undefined {
  const { data } = lenientReport.safeParse(params);
  if (!data) return undefined;
  const { outcome, summary, files, data: value, because, title, ...stated } = data;
  return {
    report: {
      outcome,
      summary: salvageText(summary),
      files: files.slice(0, LIMITS.listItems).map(label),
      data: value,
      because: because && salvageText(because),
      title: title && label(title),
    },
    stated,
  };
}

/** Builds the refusal for a report that never reached admission. An impostor's report still gets admission's error code. */
export function unreadReportRejection(
  ctx: Context,
  actor: Requester,
  salvaged: SalvagedReport,
  code: ErrorCode,
  reason: string,
): Rejection {
  const verified = verify(actor.caller, salvaged.stated, new StoreDirectory(ctx.store));
  const shown = verified.verdict === 'refused' ? CODE_OF_REFUSAL[verified.ground] : code;
  return { ...rejectionOf(ctx, actor, { method: 'worker_done', ...salvaged }, shown, verified.target), reason: label(reason) };
}
