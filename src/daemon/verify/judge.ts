// Gives each submission on this host its verdict. All state is stored, so after a crash verification simply starts again.

import { messageOf } from '../../../protocol/errors.ts';
import { LIMITS } from '../../../protocol/limits.ts';
import type { Changes, Held } from '../../../protocol/proof.ts';
import { retryIfMachineSlept } from '../../process/awake.ts';
import type { DispatchRow } from '../../store/dispatches.ts';
import { type WorkerRow, whereIs } from '../../store/workers.ts';
import { salvageText } from '../../text/salvage.ts';
import { joinWarnings } from '../../text/warning.ts';
import type { Checkouts } from '../checks/checkouts.ts';
import { Semaphore } from '../checks/semaphore.ts';
import { type Context, DAEMON } from '../context.ts';
import { noteSignOfLife } from '../dispatches/calls.ts';
import { record } from '../ledger/record.ts';
import { commitWithRetry } from '../ledger/transactions.ts';
import type { Verdict } from '../ledger/verdicts.ts';
import { retryOnShortage } from '../shortages.ts';
import { workOptionsOf } from '../views/proof.ts';
import { reportView } from '../views/rows.ts';
import { isChecked, maxCheckAttemptsOf, openSubmissionOf, takesSubmissions } from '../views/submissions.ts';
import { objections } from '../wording/verdicts.ts';
import { boundedPaths } from '../worktrees/bounded-paths.ts';
import { candidateOf } from './steps/candidate.ts';
import { STEPS } from './steps/index.ts';
import { heldFor } from './steps/reasons.ts';
import type { Failure, Verification } from './steps/types.ts';

interface VerdictWithWork extends Verdict {
  changes?: Changes | undefined;
  held?: Held | undefined;
}

const NO_CHECK = { exit: null, tail: '', reason: null };
const STOPPED = 'The dispatch was stopped before this had its verdict.';

function isAlive({ processes }: Context, { pid, incarnation, presence }: WorkerRow): boolean {
  return presence === 'present' && pid !== null && incarnation !== null && processes.isAlive(pid, incarnation);
}

function recordVerdict(ctx: Context, submissionId: string, { changes, held, ...result }: VerdictWithWork): void {
  const { submissions, dispatches, workers } = ctx.store;
  const submission = submissions.find(submissionId);
  if (submission?.state !== 'open') return;
  const dispatch = dispatches.get(submission.dispatchId);
  const { id, workerId, taskDigest } = dispatch;
  const isLast =
    result.verdict === 'failed' &&
    (submissions.count(id, 'failed') + 1 >= maxCheckAttemptsOf(dispatch) || !isAlive(ctx, workers.get(workerId)));
  const reason = result.reason && salvageText(result.reason, LIMITS.labelBytes);
  record(ctx, DAEMON, workerId, {
    type: 'judged',
    dispatch: id,
    claim: submissionId,
    ...result,
    reason,
    ...(isLast && { isLast, changes }),
  });
  if (result.verdict === 'passed') {
    record(ctx, { signature: JSON.parse(submission.caller) }, workerId, {
      type: 'reported',
      dispatch: id,
      report: reportView(ctx, submission),
      taskDigest,
      changes,
      held,
    });
  } else if (!isLast) noteSignOfLife(ctx, dispatch);
}

function failedVerdict(
  { work }: Verification,
  { reason, exit = null, tail = '', paths, next, ...rest }: Failure,
): VerdictWithWork {
  const objection = {
    ...rest,
    paths: paths?.length ? boundedPaths(paths) : undefined,
    next: next && salvageText(next, LIMITS.labelBytes),
  };
  const why = joinWarnings(reason ?? undefined, work?.isAside && objections.otherBranchLeftOut(work.changes.base));
  return { verdict: 'failed', reason: why ?? null, exit, tail, objection, changes: work?.changes };
}

async function verifySuccess(verification: Verification): Promise<VerdictWithWork> {
  for (const step of STEPS) {
    const failure = await retryIfMachineSlept(() =>
      retryOnShortage(verification.signal, () => step(verification)).catch(objections.unreadable),
    );
    if (failure) return failedVerdict(verification, failure);
  }
  const { passed = NO_CHECK, work } = verification;
  return { verdict: 'passed', ...passed, changes: work?.changes, held: heldFor(verification) };
}

/** A report of failure counts even if git cannot read the worktree. */
async function verifyFailure(verification: Verification): Promise<VerdictWithWork> {
  try {
    const { changes } = await retryOnShortage(verification.signal, () => candidateOf(verification));
    return { verdict: 'passed', ...NO_CHECK, changes };
  } catch (error) {
    return { verdict: 'passed', ...NO_CHECK, reason: `No snapshot could be taken. ${messageOf(error)}` };
  }
}

export class Judge {
  readonly #ctx: Context;
  readonly #checkouts: Checkouts;
  readonly #semaphore = new Semaphore();
  /** The verifications in progress, by submission id. */
  readonly #running = new Map<string, AbortController>();

  constructor(ctx: Context, checkouts: Checkouts) {
    const { notices, store } = ctx;
    this.#ctx = ctx;
    this.#checkouts = checkouts;
    notices.on('claimed', (_worker, { claim: submission }) => this.#verify(submission));
    notices.on('judged', (_worker, { claim: submission }) => this.#running.get(submission)?.abort());
    notices.on('stopping', (_worker, id) => this.#stop(store.dispatches.get(id)));
    notices.on('settled', (_worker, id) => {
      const dispatch = store.dispatches.find(id);
      if (dispatch && takesSubmissions(ctx, dispatch))
        for (const submission of store.submissions.of(id)) this.#running.get(submission.id)?.abort();
    });
  }

  resume(): void {
    for (const { id } of this.#ctx.store.submissions.allOpen()) this.#verify(id);
  }

  /** Aborts the check of a dispatch that is being stopped. A report that waits only for its candidate was made in time, and counts. */
  #stop(dispatch: DispatchRow): void {
    const submission = openSubmissionOf(this.#ctx, dispatch);
    if (submission && isChecked(dispatch, submission)) this.#running.get(submission.id)?.abort();
  }

  async #verify(submissionId: string): Promise<void> {
    const ctx = this.#ctx;
    const { submissions, dispatches, workers } = ctx.store;
    const submission = submissions.get(submissionId);
    const dispatch = dispatches.get(submission.dispatchId);
    if (submission.state !== 'open' || whereIs(workers.get(dispatch.workerId)).is === 'far') return;
    const controller = new AbortController();
    const { signal } = controller;
    this.#running.set(submissionId, controller);
    const verification = {
      ctx,
      checkouts: this.#checkouts,
      semaphore: this.#semaphore,
      signal,
      dispatch,
      submission,
      report: reportView(ctx, submission),
      options: workOptionsOf(ctx, dispatch),
    };
    const result = await (submission.outcome === 'succeeded' ? verifySuccess(verification) : verifyFailure(verification));
    this.#running.delete(submissionId);
    const ended = { verdict: 'ended', exit: null, tail: result.tail, reason: STOPPED } as const;
    commitWithRetry(ctx, () => recordVerdict(ctx, submissionId, signal.aborted ? ended : result));
  }
}
