// Chooses the next step for a task whose work is in review.

import { DEFAULTS } from '../../protocol/limits.ts';
import type { Review } from '../../protocol/reviews.ts';
import { isUnfinished, type TaskState } from '../../protocol/states.ts';
import type { Options } from '../../protocol/terms.ts';

export type Reviewer = Exclude<NonNullable<Options['review']>, string> & { rounds: number };

export function reviewerIn({ review }: Options): Reviewer | undefined {
  const given = typeof review === 'string' ? { agent: review } : review;
  return given ? { ...given, rounds: given.rounds ?? DEFAULTS.reviewRounds } : undefined;
}

/** Only a review keeps a task running after its attempt has ended. */
export function isInReview({ state, isAttemptOpen }: { state: TaskState; isAttemptOpen: number }): boolean {
  return state === 'running' && !isAttemptOpen;
}

export interface ReviewFacts {
  hasCandidate: boolean;
  wasAskedToStop: boolean;
  /** How many more reviews the work may have, including the current one. */
  roundsLeft: number;
  /** Absent before the task's first review. `isCurrent` says whether the reviewer was given the newest candidate. */
  reviewer?: { state: TaskState; isCurrent: boolean; verdict: Review['verdict'] | undefined } | undefined;
}

export type HoldCause = 'no_candidate' | 'stopped' | 'reviewer_failed' | 'no_verdict' | 'rounds';
export type ReviewStep = { is: 'wait' | 'ask' | 'approve' | 'send_back' } | { is: 'hold'; cause: HoldCause };

export function nextInReview({ hasCandidate, wasAskedToStop, roundsLeft, reviewer }: ReviewFacts): ReviewStep {
  if (reviewer && isUnfinished(reviewer.state)) return { is: 'wait' };
  if (!hasCandidate) return { is: 'hold', cause: 'no_candidate' };
  if (!reviewer?.isCurrent) return wasAskedToStop ? { is: 'hold', cause: 'stopped' } : { is: 'ask' };
  if (reviewer.state !== 'succeeded') return { is: 'hold', cause: reviewer.state === 'failed' ? 'reviewer_failed' : 'stopped' };
  if (reviewer.verdict === undefined) return { is: 'hold', cause: 'no_verdict' };
  if (reviewer.verdict === 'approve') return { is: 'approve' };
  return roundsLeft > 1 ? { is: 'send_back' } : { is: 'hold', cause: 'rounds' };
}
