// Gives each submission on this host its verdict. It acts from what is stored, so a crash only makes it begin again.

import pLimit from 'p-limit';
import { messageOf } from '../../../protocol/errors.ts';
import { LIMITS } from '../../../protocol/limits.ts';
import type { Changes, CheckTerms } from '../../../protocol/proof.ts';
import { nameSome } from '../../git/paths.ts';
import { withoutGitLocation } from '../../git/run.ts';
import { type CallerEnvironment, savedEnvironment } from '../../process/environments.ts';
import type { DispatchRow } from '../../store/dispatches.ts';
import type { SubmissionRow } from '../../store/submissions.ts';
import { type WorkerRow, whereIs } from '../../store/workers.ts';
import { salvageText } from '../../text/salvage.ts';
import { type Context, DAEMON } from '../context.ts';
import { noteSignOfLife } from '../dispatches/calls.ts';
import { record } from '../ledger/record.ts';
import { commitWithRetry } from '../ledger/transactions.ts';
import type { Verdict } from '../ledger/verdicts.ts';
import { checkTermsOf } from '../views/proof.ts';
import { reportView } from '../views/rows.ts';
import { isChecked, openSubmissionOf } from '../views/submissions.ts';
import { taskErrors } from '../wording/tasks.ts';
import { alteredSince, keepSnapshot, snapshotAndKeep, snapshotWork, unresolvedIn } from '../worktrees/snapshots.ts';
import { retryOnShortage, type ScriptRunner } from './scripts.ts';

interface Ruling extends Verdict {
  changes?: Changes | undefined;
}

const NO_CHECK = { exit: null, tail: '' };

function isAlive({ processes }: Context, { pid, incarnation, presence }: WorkerRow): boolean {
  return presence === 'present' && pid !== null && incarnation !== null && processes.isAlive(pid, incarnation);
}

/** That of whoever gave or retried the task, in the directory in which the report was made. */
function environmentOfCheck(
  { home, store }: Context,
  worker: WorkerRow,
  { taskId }: DispatchRow,
  { directory }: SubmissionRow,
): CallerEnvironment {
  const task = store.tasks.get(taskId);
  const saved = savedEnvironment(home, task.environment);
  if (!saved) throw taskErrors.noEnvironment();
  const { extraEnv = store.launches.of(worker.id)?.extraEnv } = store.tasks.optionsOf(task);
  // The check is to judge the worker's files, and no repository that the coordinator's variables point to.
  return {
    ...saved,
    cwd: directory ?? '',
    env: { ...(worker.worktree ? withoutGitLocation(saved.env) : saved.env), ...extraEnv },
  };
}

function recordVerdict(ctx: Context, submissionId: string, { changes, ...ruling }: Ruling): void {
  const { submissions, dispatches, workers } = ctx.store;
  const submission = submissions.find(submissionId);
  if (submission?.state !== 'open') return;
  const dispatch = dispatches.get(submission.dispatchId);
  const { id, workerId, taskDigest, checkAttempts } = dispatch;
  const isLast =
    ruling.verdict === 'failed' &&
    (submissions.count(id, 'failed') + 1 >= (checkAttempts as number) || !isAlive(ctx, workers.get(workerId)));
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
    });
  } else if (!isLast) noteSignOfLife(ctx, dispatch);
}

export class Judge {
  readonly #ctx: Context;
  readonly #scripts: ScriptRunner;
  /** By submission. */
  readonly #hearings = new Map<string, AbortController>();
  readonly #fewAtOnce = pLimit(LIMITS.checksAtOnce);

  constructor(ctx: Context, scripts: ScriptRunner) {
    const { notices, store } = ctx;
    this.#ctx = ctx;
    this.#scripts = scripts;
    notices.on('claimed', (_worker, { claim: submission }) => this.#hear(submission));
    notices.on('judged', (_worker, { claim: submission }) => this.#hearings.get(submission)?.abort());
    notices.on('stopping', (_worker, id) => this.#stop(store.dispatches.get(id)));
    notices.on('settled', (_worker, id) => {
      if (store.dispatches.find(id)?.checkCommand === null) return;
      for (const submission of store.submissions.of(id)) this.#hearings.get(submission.id)?.abort();
    });
  }

  resume(): void {
    for (const { id } of this.#ctx.store.submissions.allOpen()) this.#hear(id);
  }

  /** Aborts the check of a dispatch that is being stopped. A report that waits only for its snapshot was made in time, and counts. */
  #stop(dispatch: DispatchRow): void {
    const submission = openSubmissionOf(this.#ctx, dispatch);
    if (submission && isChecked(dispatch, submission)) this.#hearings.get(submission.id)?.abort();
  }

  async #hear(submissionId: string): Promise<void> {
    const ctx = this.#ctx;
    const submission = ctx.store.submissions.get(submissionId);
    const dispatch = ctx.store.dispatches.get(submission.dispatchId);
    const worker = ctx.store.workers.get(dispatch.workerId);
    if (submission.state !== 'open' || whereIs(worker).is === 'far') return;
    const controller = new AbortController();
    const { signal } = controller;
    this.#hearings.set(submissionId, controller);
    const ruling = isChecked(dispatch, submission)
      ? await this.#checkInTurn(worker, dispatch, submission, signal)
      : await this.#snapshotOnly(worker, submission, signal);
    this.#hearings.delete(submissionId);
    const ended = {
      ...ruling,
      verdict: 'ended',
      exit: null,
      reason: 'The dispatch was stopped before this had its verdict.',
    } as const;
    commitWithRetry(ctx, () => recordVerdict(ctx, submissionId, signal.aborted ? ended : ruling));
  }

  /** The report passes even if no snapshot can be taken, so that a worktree that git cannot read does not lose it. */
  async #snapshotOnly(worker: WorkerRow, submission: SubmissionRow, signal: AbortSignal): Promise<Ruling> {
    const ctx = this.#ctx;
    try {
      const take = (): Promise<Changes> => snapshotAndKeep(ctx, worker, reportView(ctx, submission), submission.cwd);
      return { verdict: 'passed', ...NO_CHECK, reason: null, changes: await retryOnShortage(signal, take) };
    } catch (error) {
      return { verdict: 'passed', ...NO_CHECK, reason: `No snapshot could be taken. ${messageOf(error)}` };
    }
  }

  /** Only a few checks run at once. One that is aborted while it waits its turn ends at once. */
  #checkInTurn(worker: WorkerRow, dispatch: DispatchRow, submission: SubmissionRow, signal: AbortSignal): Promise<Ruling> {
    return new Promise((resolve) => {
      const leaveQueue = (): void => resolve({ verdict: 'ended', ...NO_CHECK, reason: null });
      signal.addEventListener('abort', leaveQueue);
      this.#fewAtOnce(async () => {
        signal.removeEventListener('abort', leaveQueue);
        if (signal.aborted) return;
        const ruling = retryOnShortage(signal, () => this.#check(worker, dispatch, submission, signal));
        resolve(
          await ruling.catch(
            (error): Ruling => ({ verdict: 'failed', ...NO_CHECK, reason: `It could not be run. ${messageOf(error)}` }),
          ),
        );
      });
    });
  }

  /** What is merged is what was checked, so a pass counts only if the snapshot's files have not changed meanwhile. */
  async #check(worker: WorkerRow, dispatch: DispatchRow, submission: SubmissionRow, signal: AbortSignal): Promise<Ruling> {
    const ctx = this.#ctx;
    const { command: line, timeoutMs } = checkTermsOf(ctx, dispatch) as CheckTerms;
    const script = { ...environmentOfCheck(ctx, worker, dispatch, submission), workerId: worker.id, line, timeoutMs };
    await this.#scripts.whenRecovered();
    for (let isRerun = false; ; isRerun = true) {
      const changes = worker.worktree ? await snapshotWork(ctx, worker, reportView(ctx, submission), submission.cwd) : undefined;
      const marked = changes && dispatch.markedAt ? await unresolvedIn(ctx, worker.id, dispatch.markedAt, changes.commit) : [];
      if (changes && marked.length > 0) {
        const reason = `Conflict markers are left in ${nameSome(marked)}.`;
        return { verdict: 'failed', ...NO_CHECK, reason, changes: await keepSnapshot(ctx, worker.id, changes) };
      }
      const result = await this.#scripts.run(script, signal);
      const hasPassed = result.exit?.code === 0;
      const altered = changes && hasPassed ? await alteredSince(ctx, worker.id, changes.commit) : [];
      if (altered.length > 0 && !isRerun && !signal.aborted) continue;
      const reason =
        altered.length > 0
          ? `It passed twice, and each time these files changed while it ran: ${nameSome(altered)}. If the check itself writes them, delete them or have git ignore them, and report again.`
          : result.reason;
      const verdict = hasPassed && altered.length === 0 ? 'passed' : 'failed';
      return { ...result, verdict, reason, changes: changes && (await keepSnapshot(ctx, worker.id, changes)) };
    }
  }
}
