// The input and the result of a verification step.

import type { Exit, Report } from '../../../../protocol/objects.ts';
import type { Changes, Objection } from '../../../../protocol/proof.ts';
import type { TaskOptions } from '../../../../protocol/terms.ts';
import type { Checkout } from '../../../git/checkout.ts';
import type { NamedDifference } from '../../../git/differences.ts';
import type { DispatchRow } from '../../../store/dispatches.ts';
import type { SubmissionRow } from '../../../store/submissions.ts';
import type { Checkouts } from '../../checks/checkouts.ts';
import type { Semaphore } from '../../checks/semaphore.ts';
import type { Context, ScriptResult } from '../../context.ts';

/** The reported change, once the first step has found it. */
export interface Work {
  changes: Changes;
  isAside: boolean;
  /** Every file of the change. `changes.files` may be cut short. */
  files: NamedDifference[];
  /** The user's checkout. */
  origin: Checkout;
  subfolder: string;
}

/** The state of one report's verification. Steps fill in the optional members. */
export interface Verification {
  readonly ctx: Context;
  readonly checkouts: Checkouts;
  /** Limits the checks that run in a worker's own directory. */
  readonly semaphore: Semaphore;
  readonly signal: AbortSignal;
  readonly dispatch: DispatchRow;
  readonly submission: SubmissionRow;
  readonly report: Report;
  /** The task's options, on top of the options that the worker was launched with. */
  readonly options: TaskOptions;
  /** Absent without a worktree. */
  work?: Work;
  /** The passing run of the check on the candidate. */
  passed?: ScriptResult;
  /** The files for which the report needed a reason. If set, even to an empty list, the work is held. */
  heldPaths?: string[];
}

export interface Failure extends Objection {
  reason: string | null;
  exit?: Exit | null;
  tail?: string;
}

/** Resolves to undefined if the report may go on to the next step. */
export type Step = (verification: Verification) => Promise<Failure | undefined>;

/** The input of a step that only reads commits, and runs nothing. */
export type StaticVerification = Pick<Verification, 'ctx' | 'dispatch' | 'report' | 'options' | 'work' | 'heldPaths'>;
