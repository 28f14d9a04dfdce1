// What the steps of a verdict are given, and what one answers.

import type { Exit, Report } from '../../../../protocol/objects.ts';
import type { Changes, Objection } from '../../../../protocol/proof.ts';
import type { TaskOptions } from '../../../../protocol/terms.ts';
import type { Checkout } from '../../../git/checkout.ts';
import type { NamedDifference } from '../../../git/differences.ts';
import type { DispatchRow } from '../../../store/dispatches.ts';
import type { SubmissionRow } from '../../../store/submissions.ts';
import type { Checkouts } from '../../checks/checkouts.ts';
import type { Turns } from '../../checks/turns.ts';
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

/** A report of success, on its way to its verdict. */
export interface Hearing {
  readonly ctx: Context;
  readonly checkouts: Checkouts;
  /** For the checks that run in a worker's own directory. */
  readonly turns: Turns;
  readonly signal: AbortSignal;
  readonly dispatch: DispatchRow;
  readonly submission: SubmissionRow;
  readonly report: Report;
  /** Those of its task, on top of those that its worker was launched with. */
  readonly options: TaskOptions;
  /** Absent without a worktree. */
  work?: Work;
  /** The run of the check on the work as it is. */
  passed?: ScriptResult;
  /** The files for which the report needed its reason. Work with such a list is held. */
  excused?: string[];
}

export interface Failure extends Objection {
  reason: string | null;
  exit?: Exit | null;
  tail?: string;
}

/** Resolves to undefined if the report may go on to the next step. */
export type Step = (hearing: Hearing) => Promise<Failure | undefined>;

/** What a step needs that reads only commits, and runs nothing. */
export type Reading = Pick<Hearing, 'ctx' | 'dispatch' | 'report' | 'options' | 'work' | 'excused'>;
