// Gives each submission on this host its verdict. It acts from what is stored, so a crash only makes it begin again.

import { messageOf } from '../../../protocol/errors.ts';
import { LIMITS } from '../../../protocol/limits.ts';
import type { Changes, Held } from '../../../protocol/proof.ts';
import { againAfterSleep } from '../../process/awake.ts';
import type { DispatchRow } from '../../store/dispatches.ts';
import { type WorkerRow, whereIs } from '../../store/workers.ts';
import { salvageText } from '../../text/salvage.ts';
import { joinWarnings } from '../../text/warning.ts';
import type { Checkouts } from '../checks/checkouts.ts';
import { Turns } from '../checks/turns.ts';
import { type Context, DAEMON } from '../context.ts';
import { noteSignOfLife } from '../dispatches/calls.ts';
import { record } from '../ledger/record.ts';
import { commitWithRetry } from '../ledger/transactions.ts';
import type { Verdict } from '../ledger/verdicts.ts';
import { retryOnShortage } from '../shortages.ts';
import { workOptionsOf } from '../views/proof.ts';
import { reportView } from '../views/rows.ts';
import { attemptsOf, isChecked, openSubmissionOf, takesSubmissions } from '../views/submissions.ts';
import { objections } from '../wording/verdicts.ts';
import { labelsOf } from '../worktrees/labels.ts';
import { candidateOf } from './steps/candidate.ts';
import type { Failure, Hearing } from './steps/hearing.ts';
import { STEPS } from './steps/index.ts';
import { heldFor } from './steps/reasons.ts';

interface Ruling extends Verdict {
  changes?: Changes | undefined;
  held?: Held | undefined;
}

const NO_CHECK = { exit: null, tail: '', reason: null };
const STOPPED = 'The dispatch was stopped before this had its verdict.';

function isAlive({ processes }: Context, { pid, incarnation, presence }: WorkerRow): boolean {
  return presence === 'present' && pid !== null && incarnation !== null && processes.isAlive(pid, incarnation);
}

function recordVerdict(ctx: Context, submissionId: string, { changes, held, ...ruling }: Ruling): void {
  const { submissions, dispatches, workers } = ctx.store;
  const submission = submissions.find(submissionId);
  if (submission?.state !== 'open') return;
  const dispatch = dispatches.get(submission.dispatchId);
  const { id, workerId, taskDigest } = dispatch;
  const isLast =
    ruling.verdict === 'failed' &&
    (submissions.count(id, 'failed') + 1 >= attemptsOf(dispatch) || !isAlive(ctx, workers.get(workerId)));
  const reason = ruling.reason && salvageText(ruling.reason, LIMITS.labelBytes);
  record(ctx, DAEMON, workerId, {
    type: 'judged',
    dispatch: id,
    claim: submissionId,
    ...ruling,
    reason,
    ...(isLast && { isLast, changes }),
  });
  if (ruling.verdict === 'passed') {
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

function failed({ work }: Hearing, { reason, exit = null, tail = '', paths, next, ...rest }: Failure): Ruling {
  const objection = {
    ...rest,
    paths: paths?.length ? labelsOf(paths) : undefined,
    next: next && salvageText(next, LIMITS.labelBytes),
  };
  const why = joinWarnings(reason ?? undefined, work?.isAside && objections.aside(work.changes.base));
  return { verdict: 'failed', reason: why ?? null, exit, tail, objection, changes: work?.changes };
}

async function hearSuccess(hearing: Hearing): Promise<Ruling> {
  for (const step of STEPS) {
    const failure = await againAfterSleep(() =>
      retryOnShortage(hearing.signal, () => step(hearing)).catch(objections.unreadable),
    );
    if (failure) return failed(hearing, failure);
  }
  const { passed = NO_CHECK, work } = hearing;
  return { verdict: 'passed', ...passed, changes: work?.changes, held: heldFor(hearing) };
}

/** A report of failure counts even if git cannot read the worktree. */
async function hearFailure(hearing: Hearing): Promise<Ruling> {
  try {
    const { changes } = await retryOnShortage(hearing.signal, () => candidateOf(hearing));
    return { verdict: 'passed', ...NO_CHECK, changes };
  } catch (error) {
    return { verdict: 'passed', ...NO_CHECK, reason: `No snapshot could be taken. ${messageOf(error)}` };
  }
}

export class Judge {
  readonly #ctx: Context;
  readonly #checkouts: Checkouts;
  readonly #turns = new Turns();
  /** By submission. */
  readonly #hearings = new Map<string, AbortController>();

  constructor(ctx: Context, checkouts: Checkouts) {
    const { notices, store } = ctx;
    this.#ctx = ctx;
    this.#checkouts = checkouts;
    notices.on('claimed', (_worker, { claim: submission }) => this.#hear(submission));
    notices.on('judged', (_worker, { claim: submission }) => this.#hearings.get(submission)?.abort());
    notices.on('stopping', (_worker, id) => this.#stop(store.dispatches.get(id)));
    notices.on('settled', (_worker, id) => {
      const dispatch = store.dispatches.find(id);
      if (dispatch && takesSubmissions(ctx, dispatch))
        for (const submission of store.submissions.of(id)) this.#hearings.get(submission.id)?.abort();
    });
  }

  resume(): void {
    for (const { id } of this.#ctx.store.submissions.allOpen()) this.#hear(id);
  }

  /** Aborts the check of a dispatch that is being stopped. A report that waits only for its candidate was made in time, and counts. */
  #stop(dispatch: DispatchRow): void {
    const submission = openSubmissionOf(this.#ctx, dispatch);
    if (submission && isChecked(dispatch, submission)) this.#hearings.get(submission.id)?.abort();
  }

  async #hear(submissionId: string): Promise<void> {
    const ctx = this.#ctx;
    const { submissions, dispatches, workers } = ctx.store;
    const submission = submissions.get(submissionId);
    const dispatch = dispatches.get(submission.dispatchId);
    if (submission.state !== 'open' || whereIs(workers.get(dispatch.workerId)).is === 'far') return;
    const controller = new AbortController();
    const { signal } = controller;
    this.#hearings.set(submissionId, controller);
    const hearing = {
      ctx,
      checkouts: this.#checkouts,
      turns: this.#turns,
      signal,
      dispatch,
      submission,
      report: reportView(ctx, submission),
      options: workOptionsOf(ctx, dispatch),
    };
    const ruling = await (submission.outcome === 'succeeded' ? hearSuccess(hearing) : hearFailure(hearing));
    this.#hearings.delete(submissionId);
    const ended = { verdict: 'ended', exit: null, tail: ruling.tail, reason: STOPPED } as const;
    commitWithRetry(ctx, () => recordVerdict(ctx, submissionId, signal.aborted ? ended : ruling));
  }
}
