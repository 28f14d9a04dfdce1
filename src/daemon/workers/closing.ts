// Closes workers. The request is stored first and the worker's host carries it out, so a crash or a dropped link only delays it.

import pLimit from 'p-limit';
import { DEFAULTS, LIMITS, LONGEST_TIMER_MS } from '../../../protocol/limits.ts';
import type { WorktreeBackup } from '../../../protocol/proof.ts';
import { admitsCalls } from '../../rules/states.ts';
import type { DispatchRow } from '../../store/dispatches.ts';
import { type WorkerRow, whereIs } from '../../store/workers.ts';
import { salvageText } from '../../text/salvage.ts';
import { type Actor, type Context, DAEMON } from '../context.ts';
import { record } from '../ledger/record.ts';
import { commitWithRetry } from '../ledger/transactions.ts';
import { waitUntil } from '../ledger/waiters.ts';
import { worktreeView } from '../views/rows.ts';
import { describeCancelledRuns } from '../views/spending.ts';
import { workerErrors } from '../wording/workers.ts';
import { describeKept, removeWorktree } from '../worktrees/removing.ts';
import { releasePane } from './dead-panes.ts';
import { abandon, askToStop } from './ending.ts';
import { awaitExitRecord } from './exits.ts';
import { saveScreen } from './output.ts';
import type { Trees } from './trees.ts';

const SCRIPT_WAIT_MS = 30_000;
const LEFTOVER_GRACE_MS = 2000;
/** Exited workers are closed in batches at this interval, to share a transaction and one scan of the process table. */
const CLOSE_INTERVAL_MS = 250;

interface EndOptions {
  graceMs?: number | undefined;
  /** Given when the daemon ends the work by itself. */
  reason?: string | undefined;
}

export function isClosed({ closure, presence }: WorkerRow): boolean {
  return closure === 'closed' || presence === 'released';
}

/** Whether an exited worker still has its worktree. If so, a closed worker can be closed again to remove it. */
function hasWorktreeLeft(worker: WorkerRow): boolean {
  return worker.presence === 'exited' && worker.worktree !== null && worktreeView(worker)?.keptAt === undefined;
}

export function isFinished({ store }: Context, worker: WorkerRow): boolean {
  return (store.dispatches.newestOf(worker.id)?.endedAt ?? null) !== null;
}

/** `choice` is the arguments with which the command selected its workers, for the error's advice. */
export function requireClosable({ store }: Context, actor: Actor, worker: WorkerRow, choice = [worker.name]): void {
  const active = store.dispatches.activeOf(worker.id);
  if (active) throw workerErrors.busyToClose(actor, worker, active, choice);
}

/** With `force`, ends the active dispatch first. An explicit `graceMs` can shorten a close that is in progress. */
export function askToClose(
  ctx: Context,
  actor: Actor,
  worker: WorkerRow,
  { force, ...options }: EndOptions & { force?: boolean | undefined } = {},
): void {
  const [active, { graceMs }] = [ctx.store.dispatches.activeOf(worker.id), options];
  if (!force) requireClosable(ctx, actor, worker);
  if (active) endDispatch(ctx, actor, active, options);
  if ((isClosed(worker) && !hasWorktreeLeft(worker)) || (worker.closure === 'closing' && graceMs === undefined)) return;
  const where = whereIs(worker);
  // With its link removed, no host is left to carry out the order.
  if (where.is === 'far' && !ctx.store.remotes.find(where.linkId)) record(ctx, actor, worker.id, { type: 'released' });
  else record(ctx, actor, worker.id, { type: 'close_asked', graceMs: graceMs ?? DEFAULTS.stopGraceMs });
}

export function abandonUnstopped(ctx: Context, actor: Actor, dispatch: DispatchRow, reason = 'its worker was closed'): void {
  if (dispatch.endedAt === null && dispatch.state !== 'stopping') abandon(ctx, actor, dispatch, reason);
}

/** Stops a dispatch whose process can be signalled, and abandons any other. */
export function endDispatch(
  ctx: Context,
  actor: Actor,
  dispatch: DispatchRow,
  { graceMs, reason }: EndOptions,
  abandonedFor?: string,
): void {
  if (admitsCalls(dispatch.state) || dispatch.limitMet) askToStop(ctx, actor, dispatch, graceMs, reason);
  abandonUnstopped(ctx, actor, ctx.store.dispatches.get(dispatch.id), reason ?? abandonedFor);
}

/** Carries out the closes of the workers on this host. */
export class Closer {
  readonly #ctx: Context;
  readonly #trees: Trees;
  readonly #closing = new Set<string>();
  readonly #closeTimers = new Map<string, NodeJS.Timeout>();
  readonly #limitScreenReads = pLimit(4);

  constructor(ctx: Context, trees: Trees) {
    this.#ctx = ctx;
    this.#trees = trees;
    ctx.notices.on('close_asked', (worker, { graceMs }) => this.#close(worker, graceMs));
    for (const change of ['settled', 'exited'] as const) ctx.notices.on(change, ({ id }: WorkerRow) => this.#closeIfDone(id));
    ctx.notices.on('exited', (worker) => this.#endLeftovers(worker));
  }

  /** Resumes the closes that the previous daemon left unfinished. */
  resume(): void {
    for (const worker of this.#ctx.store.workers.dueToClose()) {
      if (worker.closure === 'closing') this.#close(worker, DEFAULTS.stopGraceMs);
      else this.#closeIfDone(worker.id);
    }
    const { dispatches, workers } = this.#ctx.store;
    for (const { state, workerId } of dispatches.active()) if (state === 'exited') this.#endLeftovers(workers.get(workerId));
  }

  /**
   * Ends the processes left by a planned task's worker. A worker that exits without a report is not closed, because its dispatch
   * can still be rebound.
   */
  #endLeftovers({ id, incarnation, launched }: WorkerRow): void {
    const { launches, workers } = this.#ctx.store;
    if (!launched || incarnation === null || !launches.of(id)?.isTask) return;
    setTimeout(() => {
      const now = workers.find(id);
      if (now?.incarnation === incarnation && now.presence === 'exited' && now.closure === null)
        this.#trees.end(now, LEFTOVER_GRACE_MS);
    }, DEFAULTS.lingerMs);
  }

  #closeIfDone(id: string): void {
    const ctx = this.#ctx;
    const { workers, launches, dispatches, assignments } = ctx.store;
    const worker = workers.find(id);
    if (!worker?.launched || !isFinished(ctx, worker) || !launches.of(id)?.closeOnDone) return;
    // The worker was restarted after its last task, and is waiting for another.
    if (worker.presence === 'present' && !assignments.hasHadAny(worker.incarnation as string)) return;
    const dispatchId = dispatches.newestOf(id)?.id;
    const close = (): void => {
      this.#closeTimers.delete(id);
      commitWithRetry(ctx, () => {
        const now = workers.find(id);
        // The worker has been restarted or given a new task meanwhile.
        if (now?.incarnation !== worker.incarnation || dispatches.newestOf(id)?.id !== dispatchId) return;
        if (!isClosed(now) && ctx.store.runs.find(now.runId)) askToClose(ctx, DAEMON, now);
      });
    };
    clearTimeout(this.#closeTimers.get(id));
    const delayMs = worker.presence === 'present' ? DEFAULTS.lingerMs : CLOSE_INTERVAL_MS - (Date.now() % CLOSE_INTERVAL_MS);
    this.#closeTimers.set(id, setTimeout(close, delayMs));
  }

  /** Waits for any check or set-up in the worker's worktree to end. Then removes the worktree, or says why it is kept. */
  async #clearWorktree(id: string): Promise<{ remains?: WorktreeBackup | undefined; kept?: string | undefined }> {
    const ctx = this.#ctx;
    const { dispatches, scripts, worktrees } = ctx.store;
    const isBusy = (): boolean =>
      scripts.all().some(({ workerId }) => workerId === id) ||
      ctx.store.submissions.openOf(dispatches.activeOf(id)?.id ?? '') !== undefined;
    if (isBusy())
      await waitUntil(ctx, { topics: [id], timeoutMs: SCRIPT_WAIT_MS }, (isLast) => isLast || !isBusy() || undefined).catch(
        () => {},
      );
    const worktree = worktrees.find(id);
    if (!worktree) return {};
    const mayBeRetried = ctx.store.launches.of(id)?.isTask && dispatches.newestOf(id)?.state !== 'succeeded';
    if (mayBeRetried && worktree.kind === 'own' && worktree.stage === 'ready')
      return {
        kept: describeKept(worktree.path, 'its task has not succeeded, and a retry would continue there. prune removes it.'),
      };
    const { remains, reason, remark } = await removeWorktree(ctx, id);
    return reason ? { kept: describeKept(worktree.path, reason) } : { remains, kept: remark };
  }

  async #close({ id }: WorkerRow, graceMs: number): Promise<void> {
    const ctx = this.#ctx;
    const worker = ctx.store.workers.find(id);
    if (!worker || whereIs(worker).is === 'far') return;
    if (this.#closing.has(id)) {
      if (this.#trees.inProgress(worker)) await this.#trees.end(worker, graceMs);
      return;
    }
    this.#closing.add(id);
    const warn = (err: unknown): void => ctx.log.warn({ err }, 'a step of a close failed');
    if (worker.presence === 'present') await this.#limitScreenReads(() => saveScreen(ctx, worker)).catch(warn);
    const survivors = worker.launched && worker.incarnation ? await this.#trees.end(worker, graceMs) : undefined;
    // No timeout: when many workers close at once, their panes are queued to be read.
    await awaitExitRecord(ctx, worker, LONGEST_TIMER_MS).catch(warn);
    const paneWarning = await releasePane(ctx, worker, 'close');
    const { remains, kept } = await this.#clearWorktree(id);
    this.#closing.delete(id);
    commitWithRetry(ctx, () => {
      if (ctx.store.workers.find(id)?.closure !== 'closing') return;
      const dispatch = ctx.store.dispatches.activeOf(id);
      if (dispatch?.state === 'stopping') record(ctx, DAEMON, id, { type: 'stop_unproven', dispatch: dispatch.id });
      const left = salvageText(
        [describeCancelledRuns(ctx, id), paneWarning, survivors, kept].filter(Boolean).join(' '),
        LIMITS.labelBytes,
      );
      record(ctx, DAEMON, id, {
        type: 'closed',
        survivors: left || undefined,
        isPaneLeft: paneWarning !== undefined,
        ...remains,
      });
    });
  }
}
