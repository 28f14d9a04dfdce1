// Reads the time and tokens of each attempt on this host once a second, and stops an attempt that has reached a limit. This runs
// on the worker's host, so limits still apply while a link is down.

import { setImmediate as nextTurn } from 'node:timers/promises';
import { SLEEP_THRESHOLD_MS } from '../../process/awake.ts';
import { countedTokens, elapsedOn, limitPassed, sumOf } from '../../rules/spending.ts';
import { admitsCalls } from '../../rules/states.ts';
import type { DispatchRow } from '../../store/dispatches.ts';
import { usageOf } from '../../store/readings.ts';
import type { WorkerRow } from '../../store/workers.ts';
import { whereIs } from '../../store/workers.ts';
import { meterOf, readUsage, TRAILING_USAGE_MS, usageLimitOf } from '../agents/usage.ts';
import { type Context, DAEMON, type Meters } from '../context.ts';
import { sendMail } from '../dispatches/mail.ts';
import { updateAttemptClock } from '../ledger/limits.ts';
import { record } from '../ledger/record.ts';
import { commit, commitWithRetry } from '../ledger/transactions.ts';
import { stopMailText } from '../ledger/workers.ts';
import { openSubmissionOf } from '../views/submissions.ts';
import { limitReasons } from '../wording/limits.ts';

const TICK_MS = 1000;

/** Includes the directly preceding attempts that a usage limit ended, because a resumed attempt gets only what they had left. */
function spentBy({ store }: Context, dispatch: DispatchRow): [ms: number, tokens: number] {
  const earlier =
    dispatch.attempt === 1 ? [] : store.dispatches.attemptsAt(dispatch.firstAttempt).filter(({ id }) => id !== dispatch.id);
  const parts = [...earlier.slice(earlier.findLastIndex(({ limitMet }) => limitMet !== 'usage') + 1), dispatch];
  return [parts.reduce((sum, part) => sum + elapsedOn(part, Date.now()), 0), countedTokens(sumOf(parts.map(usageOf)))];
}

/** Skips a dispatch whose report is waiting for its verdict, because that report was made in time. */
function enforceLimits(ctx: Context, workerId: string, { hasExited, hasMore }: { hasExited: boolean; hasMore: boolean }): void {
  const { dispatches, workers, launches, agents } = ctx.store;
  const timed = dispatches.activeOf(workerId);
  if (timed?.timeLimitMs) updateAttemptClock(ctx, timed);
  const dispatch = dispatches.activeOf(workerId);
  if (!dispatch || !admitsCalls(dispatch.state) || dispatch.limitMet || openSubmissionOf(ctx, dispatch)) return;
  const { launched } = workers.get(workerId);
  const limit = limitPassed(dispatch, ...spentBy(ctx, dispatch));
  const met = { type: 'limit_met', dispatch: dispatch.id } as const;
  if (limit) {
    if (!launched) sendMail(ctx, DAEMON, workerId, stopMailText(dispatch.id));
    record(ctx, DAEMON, workerId, { ...met, limit, reason: limitReasons.ofAttempt(limit, dispatch), isStopped: true });
    return;
  }
  // While lines are unread, a later one may show that the agent got past the usage limit.
  const usageLimit = hasMore ? undefined : usageLimitOf(ctx, dispatch, hasExited);
  if (!usageLimit) return;
  const { resetsAt } = usageLimit;
  const reason = limitReasons.ofAccount(agents.of(workerId)?.name ?? '', resetsAt);
  const isStopped = launched === 1 && launches.of(workerId)?.isTask === true;
  if (isStopped || reason !== dispatch.lastCause)
    record(ctx, DAEMON, workerId, { ...met, limit: 'usage', reason, resetsAt, isStopped });
}

export class AttemptLimits implements Meters {
  readonly #ctx: Context;
  /** By worker: the usage read that is in progress, if any. */
  readonly #followed = new Map<string, Promise<void> | undefined>();
  /** By dispatch: how many of its calls are blocked in `ask`, and when the last one ended. */
  readonly #asking = new Map<string, { calls: number; endedAt: number }>();
  #timer: NodeJS.Timeout | undefined;
  #tickDueAt = 0;

  constructor(ctx: Context) {
    this.#ctx = ctx;
    for (const change of ['dispatched', 'pinned', 'agent_seen'] as const)
      ctx.notices.on(change, ({ id }: WorkerRow) => this.#follow(id));
    for (const change of ['settled', 'exited'] as const) ctx.notices.on(change, ({ id }: WorkerRow) => this.#sendTotal(id));
    ctx.notices.on('settled', (_worker, dispatchId) => this.#asking.delete(dispatchId));
  }

  /** Resumes watching the stored workers, and repeats any stop that the previous daemon did not finish. */
  begin(): void {
    const ctx = this.#ctx;
    const { workers, dispatches, texts } = ctx.store;
    for (const worker of workers.present()) {
      this.#follow(worker.id);
      const { id, limitMet: limit, reason = null } = dispatches.activeOf(worker.id) ?? {};
      if (!id || !limit || whereIs(worker).is === 'far') continue;
      const change = { type: 'limit_met', dispatch: id, limit, reason: texts.read(reason) ?? '', isStopped: true } as const;
      commitWithRetry(ctx, () => record(ctx, DAEMON, worker.id, change));
    }
  }

  async finish(workerId: string): Promise<void> {
    if (this.#needsMeasuring(workerId, true)) await this.#measure(workerId, true);
  }

  whileAsking<T>(dispatchId: string, waiting: Promise<T>): Promise<T> {
    const asking = this.#asking.get(dispatchId) ?? { calls: 0, endedAt: 0 };
    this.#asking.set(dispatchId, asking);
    asking.calls++;
    return waiting.finally(() => Object.assign(asking, { calls: asking.calls - 1, endedAt: Date.now() }));
  }

  lastAskingAt(dispatchId: string): number {
    const { calls = 0, endedAt = 0 } = this.#asking.get(dispatchId) ?? {};
    return calls > 0 ? Date.now() : endedAt;
  }

  /** Sends the home a worker's final usage, because the outbox drops interim totals during a long outage. */
  #sendTotal(workerId: string): void {
    const ctx = this.#ctx;
    const [worker, dispatch] = [ctx.store.workers.find(workerId), ctx.store.dispatches.newestOf(workerId)];
    if (!worker || !dispatch?.usage || whereIs(worker).is !== 'guest') return;
    commitWithRetry(ctx, () => {
      const usage = usageOf(ctx.store.dispatches.find(dispatch.id) ?? { usage: null });
      if (usage) record(ctx, DAEMON, workerId, { type: 'used', dispatch: dispatch.id, usage });
    });
  }

  /**
   * `hasExited` allows a read however old the dispatch is, because an agent may have written its last lines while no daemon ran.
   */
  #needsMeasuring(workerId: string, hasExited = false): boolean {
    const { workers, dispatches, agents } = this.#ctx.store;
    const [worker, dispatch] = [workers.find(workerId), dispatches.newestOf(workerId)];
    if (!dispatch || worker?.presence !== 'present' || whereIs(worker).is === 'far') return false;
    if (dispatch.endedAt === null && dispatch.timeLimitMs !== null) return true;
    const isRecent = hasExited || dispatch.endedAt === null || Date.now() < dispatch.endedAt + TRAILING_USAGE_MS;
    return isRecent && meterOf(agents.of(workerId)?.name) !== undefined;
  }

  #follow(workerId: string): void {
    if (!this.#followed.has(workerId) && this.#needsMeasuring(workerId)) this.#followed.set(workerId, undefined);
    if (this.#followed.size === 0 || this.#timer) return;
    this.#tickDueAt = Date.now() + TICK_MS;
    this.#timer = setTimeout(() => this.#tick(), TICK_MS);
  }

  #tick(): void {
    this.#timer = undefined;
    this.#discountSleep();
    // Reads one worker per turn of the event loop, so that a large fleet does not block other callers.
    let turn: Promise<unknown> = Promise.resolve();
    for (const [workerId, reading] of this.#followed) {
      if (reading) continue;
      if (!this.#needsMeasuring(workerId)) {
        this.#followed.delete(workerId);
        continue;
      }
      turn = turn.then(() => nextTurn());
      const measuring = turn.then(() => this.#measure(workerId, false)).then(() => void this.#followed.set(workerId, undefined));
      this.#followed.set(workerId, measuring);
    }
    const [any] = this.#followed.keys();
    if (any) this.#follow(any);
  }

  /** Takes the time that the machine slept off the clock of each attempt. An overdue tick is the sign of a sleep. */
  #discountSleep(): void {
    const { dispatches } = this.#ctx.store;
    const sleptMs = Date.now() - this.#tickDueAt;
    if (sleptMs <= SLEEP_THRESHOLD_MS) return;
    this.#tickDueAt = Date.now();
    commitWithRetry(this.#ctx, () => {
      for (const workerId of this.#followed.keys()) {
        const { id, workingSince } = dispatches.activeOf(workerId) ?? {};
        if (id && workingSince) dispatches.update(id, { workingSince: Math.min(workingSince + sleptMs, Date.now()) });
      }
    });
  }

  /** Reads new usage and enforces the limits. After a failure, as on a full disk, the next tick reads the rest. */
  async #measure(workerId: string, hasExited: boolean): Promise<void> {
    const ctx = this.#ctx;
    const readSlice = (): boolean => {
      if (ctx.store.workers.find(workerId)?.presence !== 'present') return false;
      const hasMore = readUsage(ctx, workerId);
      enforceLimits(ctx, workerId, { hasExited, hasMore });
      return hasMore;
    };
    const measureSlice = (): Promise<boolean> => {
      // The machine may have slept since the last tick.
      this.#discountSleep();
      return commit(ctx, readSlice);
    };
    try {
      while (await measureSlice()) await nextTurn();
    } catch (err) {
      ctx.log.warn({ err }, "a worker's usage could not be stored");
    }
  }
}
