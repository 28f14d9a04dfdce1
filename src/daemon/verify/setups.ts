// A worker with a set-up is pinned at once, and waits at its latch until the set-up has passed.

import pLimit from 'p-limit';
import { messageOf, SaidsoError } from '../../../protocol/errors.ts';
import { DEFAULTS, LIMITS } from '../../../protocol/limits.ts';
import { TERMS } from '../../../protocol/terms.ts';
import { Tickets } from '../../process/tickets.ts';
import type { WorkerRow } from '../../store/workers.ts';
import { type Context, DAEMON } from '../context.ts';
import { record } from '../ledger/record.ts';
import { commitWithRetry } from '../ledger/transactions.ts';
import { waitUntil } from '../ledger/waiters.ts';
import { processErrors } from '../wording/workers.ts';
import { settleTicket } from '../workers/launching.ts';
import { retryOnShortage, type ScriptResult, type ScriptRunner } from './scripts.ts';

export class Setups {
  readonly #ctx: Context;
  readonly #scripts: ScriptRunner;
  /** By worker. */
  readonly #running = new Map<string, { incarnation: string | null; controller: AbortController }>();
  readonly #fewAtOnce = pLimit(LIMITS.setupsAtOnce);

  constructor(ctx: Context, scripts: ScriptRunner) {
    this.#ctx = ctx;
    this.#scripts = scripts;
    for (const change of ['pinned', 'exited', 'released'] as const)
      ctx.notices.on(change, ({ id }: WorkerRow) => this.follow(ctx.store.workers.get(id)));
    ctx.notices.on('set_up', ({ id }) => settleTicket(ctx, id));
  }

  /** Runs the set-up that the worker's present process waits for, and ends any other. */
  follow(worker: WorkerRow): void {
    const { id, incarnation } = worker;
    const isWanted = worker.setup === 'running' && worker.presence === 'present' && incarnation !== null;
    const running = this.#running.get(id);
    if (running && isWanted && running.incarnation === incarnation) return;
    if (running) {
      running.controller.abort();
      this.#running.delete(id);
      settleTicket(this.#ctx, id);
    }
    if (!isWanted) return;
    const controller = new AbortController();
    this.#running.set(id, { incarnation, controller });
    this.#fewAtOnce(() => this.#run(worker, controller.signal));
  }

  async #run(worker: WorkerRow, signal: AbortSignal): Promise<void> {
    const ctx = this.#ctx;
    const { id, incarnation } = worker;
    const run = async (): Promise<ScriptResult | undefined> => {
      const ticket = signal.aborted ? undefined : new Tickets(ctx.home.tickets).holdForSetup(id);
      const { setup, setupTimeoutMs: timeoutMs = TERMS.setupTimeoutMs.default } = ctx.store.launches.of(id) ?? {};
      return ticket && this.#scripts.run({ ...ticket, workerId: id, line: setup as string, timeoutMs }, signal);
    };
    const result = await retryOnShortage(signal, run).catch((error) => ({ exit: null, tail: '', reason: messageOf(error) }));
    if (!result || signal.aborted) return;
    this.#running.delete(id);
    commitWithRetry(ctx, () => {
      const now = ctx.store.workers.find(id);
      if (now?.presence === 'present' && now.incarnation === incarnation)
        record(ctx, DAEMON, id, {
          type: 'set_up',
          error: result.exit?.code === 0 ? null : processErrors.setupFailed(worker, result).toJSON(),
        });
    });
  }
}

/** A set-up that fails soon fails the launch. A slower one is left to run, and its failure is an event. */
export async function awaitSetup(ctx: Context, workerId: string): Promise<void> {
  await waitUntil(ctx, { topics: [workerId], timeoutMs: DEFAULTS.setupWaitMs }, (isLast) => {
    const worker = ctx.store.workers.get(workerId);
    if (worker.setup !== null && worker.presence === 'present' && !isLast) return undefined;
    if (worker.setup === 'failed') throw SaidsoError.from(JSON.parse(worker.placementError as string));
    return true;
  });
}
