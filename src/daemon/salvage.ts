// Reads what it can from a report that is not valid as it stands.
import * as z from 'zod';
import type { ErrorCode } from '../../protocol/errors.ts';
import { reference } from '../../protocol/fields.ts';
import { LIMITS } from '../../protocol/limits.ts';
import type { Report } from '../../protocol/objects.ts';
import { OUTCOMES } from '../../protocol/states.ts';
import { hint } from '../../protocol/undelivered.ts';
import { CODE_OF_GROUND, verify } from '../rules/admission.ts';
import { salvageText } from '../text/salvage.ts';
import { StoreDirectory } from './admitting.ts';
import type { Call } from './call.ts';
import { type HintedClaim, type Rejection, rejectionOf } from './refusing.ts';

const label = (text: string): string => salvageText(text, LIMITS.labelBytes);

const remains = z.object({
  outcome: z.enum(OUTCOMES),
  summary: z.string().catch(''),
  files: z.array(z.string()).catch([]),
  from: reference.optional().catch(undefined),
  dispatch: reference.optional().catch(undefined),
  hint: hint.optional().catch(undefined),
});

export interface Remains {
  report: Report;
  claim: HintedClaim;
}

/** Undefined if there is no outcome, without which there is no report. */
export function remainsOf(params: unknown): Remains | undefined {
  const { data } = remains.safeParse(params);
  if (!data) return undefined;
  const { outcome, summary, files, ...claim } = data;
  return { report: { outcome, summary: salvageText(summary), files: files.slice(0, LIMITS.listItems).map(label) }, claim };
}

/** The refusal for a report that admission never saw. One from an impostor is still marked as such. */
export function mishap(call: Call, { report, claim }: Remains, code: ErrorCode, reason: string): Rejection & { report: Report } {
  const verified = verify(call.caller, claim, new StoreDirectory(call.store));
  const shown = verified.verdict === 'refused' ? CODE_OF_GROUND[verified.ground] : code;
  return { ...rejectionOf(call, shown, verified.target, report, claim.hint), method: 'worker_done', reason: label(reason) };
}
