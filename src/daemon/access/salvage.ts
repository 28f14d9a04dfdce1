// Reads what it can from a report that is not valid as it stands.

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

const remains = z.object({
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

export interface Remains {
  report: Report;
  stated: WorkerCall['stated'];
}

/** Undefined if there is no outcome, without which there is no report. */
export function remainsOf(params: unknown): Remains | undefined {
  const { data } = remains.safeParse(params);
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

/** The refusal for a report that admission never saw. One from an impostor is still marked as such. */
export function unreadReportRejection(
  ctx: Context,
  actor: Requester,
  remains: Remains,
  code: ErrorCode,
  reason: string,
): Rejection {
  const verified = verify(actor.caller, remains.stated, new StoreDirectory(ctx.store));
  const shown = verified.verdict === 'refused' ? CODE_OF_REFUSAL[verified.ground] : code;
  return { ...rejectionOf(ctx, actor, { method: 'worker_done', ...remains }, shown, verified.target), reason: label(reason) };
}
