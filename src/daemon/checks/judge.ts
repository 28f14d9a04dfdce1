// Gives each claim on this host its verdict. It acts from what is stored, so a crash only makes it begin again.

import pLimit from 'p-limit';
import { messageOf } from '../../../protocol/errors.ts';
import { LIMITS } from '../../../protocol/limits.ts';
import type { Changes, CheckTerms } from '../../../protocol/proof.ts';
import { nameSome } from '../../git/paths.ts';
import type { ClaimRow } from '../../store/claims.ts';
import type { DispatchRow } from '../../store/dispatches.ts';
import type { WorkerRow } from '../../store/workers.ts';
import { whereIs } from '../../store/workers.ts';
import { salvageText } from '../../text/salvage.ts';
import type { Context } from '../context.ts';
import { DAEMON } from '../context.ts';
import { noteSignOfLife } from '../dispatches/calls.ts';
import { forgetSurroundings, savedSurroundings } from '../dispatches/check-surroundings.ts';
import type { Verdict } from '../ledger/claim-rows.ts';
import { isChecked, openClaimOf } from '../ledger/claim-rows.ts';
import { checkTermsOf } from '../ledger/proof-views.ts';
import { record } from '../ledger/record.ts';
import { commitWithRetry } from '../ledger/transactions.ts';
import { reportView } from '../ledger/views.ts';
import { alteredSince, keepSnapshot, snapshotAndKeep, snapshotWork, unresolvedIn } from '../worktrees/snapshots.ts';
import { type JobRunner, retryOnShortage } from './jobs.ts';

interface Ruling extends Verdict {
  changes?: Changes | undefined;
}

const NO_CHECK = { exit: null, tail: '' };

function isAlive({ processes }: Context, { pid, incarnation, presence }: WorkerRow): boolean {
  return presence === 'present' && pid !== null && incarnation !== null && processes.isAlive(pid, incarnation);
}

function pronounce(ctx: Context, claimId: string, { changes, ...ruling }: Ruling): void {
  const { claims, dispatches, workers } = ctx.store;
  const claim = claims.find(claimId);
  if (claim?.state !== 'open') return;
  const dispatch = dispatches.get(claim.dispatchId);
  const { id, workerId, taskDigest, checkAttempts } = dispatch;
  const isLast =
    ruling.verdict === 'failed' &&
    (claims.count(id, 'failed') + 1 >= (checkAttempts as number) || !isAlive(ctx, workers.get(workerId)));
  const reason = ruling.reason && salvageText(ruling.reason, LIMITS.labelBytes);
  record(ctx, DAEMON, workerId, {
    type: 'judged',
    dispatch: id,
    claim: claimId,
    ...ruling,
    reason,
    ...(isLast && { isLast, changes }),
  });
  if (ruling.verdict === 'passed') {
    record(ctx, { signature: JSON.parse(claim.caller) }, workerId, {
      type: 'reported',
      dispatch: id,
      report: reportView(ctx, claim),
      taskDigest,
      changes,
    });
  } else if (!isLast) noteSignOfLife(ctx, dispatch);
}

export class Judge {
  readonly #ctx: Context;
  readonly #jobs: JobRunner;
  /** By claim. */
  readonly #hearings = new Map<string, AbortController>();
  readonly #fewAtOnce = pLimit(LIMITS.checksAtOnce);

  constructor(ctx: Context, jobs: JobRunner) {
    const { notices, store } = ctx;
    this.#ctx = ctx;
    this.#jobs = jobs;
    notices.on('claimed', (_worker, { claim }) => this.#hear(claim));
    notices.on('judged', (_worker, { claim }) => this.#hearings.get(claim)?.abort());
    notices.on('stopping', (_worker, id) => this.#stop(store.dispatches.get(id)));
    notices.on('settled', (_worker, id) => {
      if (store.dispatches.find(id)?.checkCommand === null) return;
      for (const claim of store.claims.of(id)) this.#hearings.get(claim.id)?.abort();
      forgetSurroundings(ctx, id);
    });
  }

  resume(): void {
    for (const { id } of this.#ctx.store.claims.allOpen()) this.#hear(id);
  }

  /** Aborts the check of a dispatch that is being stopped. A report that waits only for its snapshot was made in time, and counts. */
  #stop(dispatch: DispatchRow): void {
    const claim = openClaimOf(this.#ctx, dispatch);
    if (claim && isChecked(dispatch, claim)) this.#hearings.get(claim.id)?.abort();
  }

  async #hear(claimId: string): Promise<void> {
    const ctx = this.#ctx;
    const claim = ctx.store.claims.get(claimId);
    const dispatch = ctx.store.dispatches.get(claim.dispatchId);
    const worker = ctx.store.workers.get(dispatch.workerId);
    if (claim.state !== 'open' || whereIs(worker).is === 'far') return;
    const controller = new AbortController();
    const { signal } = controller;
    this.#hearings.set(claimId, controller);
    const ruling = isChecked(dispatch, claim)
      ? await this.#checkInTurn(worker, dispatch, claim, signal)
      : await this.#snapshotOnly(worker, claim, signal);
    this.#hearings.delete(claimId);
    const ended = {
      ...ruling,
      verdict: 'ended',
      exit: null,
      reason: 'The dispatch was stopped before this had its verdict.',
    } as const;
    commitWithRetry(ctx, () => pronounce(ctx, claimId, signal.aborted ? ended : ruling));
  }

  /** The report passes even if no snapshot can be taken, so that a worktree that git cannot read does not lose it. */
  async #snapshotOnly(worker: WorkerRow, claim: ClaimRow, signal: AbortSignal): Promise<Ruling> {
    const ctx = this.#ctx;
    try {
      const take = (): Promise<Changes> => snapshotAndKeep(ctx, worker, reportView(ctx, claim), claim.cwd);
      return { verdict: 'passed', ...NO_CHECK, reason: null, changes: await retryOnShortage(signal, take) };
    } catch (error) {
      return { verdict: 'passed', ...NO_CHECK, reason: `No snapshot could be taken. ${messageOf(error)}` };
    }
  }

  /** Only a few checks run at once. One that is aborted while it waits its turn ends at once. */
  #checkInTurn(worker: WorkerRow, dispatch: DispatchRow, claim: ClaimRow, signal: AbortSignal): Promise<Ruling> {
    return new Promise((resolve) => {
      const leaveQueue = (): void => resolve({ verdict: 'ended', ...NO_CHECK, reason: null });
      signal.addEventListener('abort', leaveQueue);
      this.#fewAtOnce(async () => {
        signal.removeEventListener('abort', leaveQueue);
        if (signal.aborted) return;
        const ruling = retryOnShortage(signal, () => this.#check(worker, dispatch, claim, signal));
        resolve(
          await ruling.catch(
            (error): Ruling => ({ verdict: 'failed', ...NO_CHECK, reason: `It could not be run. ${messageOf(error)}` }),
          ),
        );
      });
    });
  }

  /** What is merged is what was checked, so a pass counts only if the snapshot's files have not changed meanwhile. */
  async #check(worker: WorkerRow, dispatch: DispatchRow, claim: ClaimRow, signal: AbortSignal): Promise<Ruling> {
    const ctx = this.#ctx;
    const { command: line, timeoutMs } = checkTermsOf(ctx, dispatch) as CheckTerms;
    const job = { ...savedSurroundings(ctx, claim), workerId: worker.id, line, timeoutMs };
    await this.#jobs.whenRecovered();
    for (let isRerun = false; ; isRerun = true) {
      const changes = worker.worktree ? await snapshotWork(ctx, worker, reportView(ctx, claim), claim.cwd) : undefined;
      const marked = changes && dispatch.markedAt ? await unresolvedIn(ctx, worker.id, dispatch.markedAt, changes.commit) : [];
      if (changes && marked.length > 0) {
        const reason = `Conflict markers are left in ${nameSome(marked)}.`;
        return { verdict: 'failed', ...NO_CHECK, reason, changes: await keepSnapshot(ctx, worker.id, changes) };
      }
      const result = await this.#jobs.run(job, signal);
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
