// A worker with a set-up is pinned at once, and waits at its gate until the set-up has passed.

import pLimit from 'p-limit';
import type { ErrorData } from '../../../protocol/errors.ts';
import { messageOf, SaidsoError } from '../../../protocol/errors.ts';
import { DEFAULTS, LIMITS } from '../../../protocol/limits.ts';
import type { Worker } from '../../../protocol/objects.ts';
import { Tickets } from '../../panes/tickets.ts';
import type { WorkerRow } from '../../store/workers.ts';
import type { Context } from '../context.ts';
import { DAEMON } from '../context.ts';
import { record } from '../ledger/record.ts';
import { commitWithRetry } from '../ledger/transactions.ts';
import { workerView } from '../ledger/views.ts';
import { waitUntil } from '../ledger/waiters.ts';
import { settleTicket } from '../workers/launching.ts';
import type { JobResult } from './jobs.ts';
import { type JobRunner, retryOnShortage } from './jobs.ts';

function failureOf({ name }: WorkerRow, { exit, tail, reason }: JobResult): ErrorData | null {
  if (exit?.code === 0) return null;
  const how = exit ? ` with ${exit.signal ?? `status ${exit.code}`}` : '';
  const message = [
    `The set-up of ${name} failed${how}, so its command never ran.`,
    reason,
    tail && `The end of its output:\n${tail}`,
  ]
    .filter(Boolean)
    .join(' ');
  return { code: 'launch_failed', message, next: 'Mend that, and launch it again.' };
}

export class Setups {
  readonly #ctx: Context;
  readonly #jobs: JobRunner;
  /** By worker. */
  readonly #running = new Map<string, { incarnation: string | null; controller: AbortController }>();
  readonly #fewAtOnce = pLimit(LIMITS.setupsAtOnce);

  constructor(ctx: Context, jobs: JobRunner) {
    this.#ctx = ctx;
    this.#jobs = jobs;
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
    const run = async (): Promise<JobResult | undefined> => {
      const ticket = signal.aborted ? undefined : new Tickets(ctx.home.tickets).holdForSetup(id);
      const { setup, setupTimeoutMs: timeoutMs = DEFAULTS.setupTimeoutMs } = ctx.store.launches.of(id) ?? {};
      return ticket && this.#jobs.run({ ...ticket, workerId: id, line: setup as string, timeoutMs }, signal);
    };
    const result = await retryOnShortage(signal, run).catch((error) => ({ exit: null, tail: '', reason: messageOf(error) }));
    if (!result || signal.aborted) return;
    this.#running.delete(id);
    commitWithRetry(ctx, () => {
      const now = ctx.store.workers.find(id);
      if (now?.presence === 'present' && now.incarnation === incarnation)
        record(ctx, DAEMON, id, { type: 'set_up', error: failureOf(worker, result) });
    });
  }
}

/** A set-up that fails soon fails the launch. A slower one is left to run, and its failure is an event. */
export async function afterSetup<T extends { worker: Worker; warning?: string | undefined }>(
  ctx: Context,
  result: T,
): Promise<T> {
  const { id } = result.worker;
  const first = ctx.store.workers.get(id);
  if (first.setup === null && !result.worker.settingUp) return result;
  return waitUntil(ctx, { topics: [id], timeoutMs: DEFAULTS.setupWaitMs }, (isLast) => {
    const worker = ctx.store.workers.get(id);
    if (worker.setup !== null && worker.presence === 'present' && !isLast) return undefined;
    if (worker.setup === 'failed') throw SaidsoError.from(JSON.parse(worker.placementError as string));
    return { ...result, worker: workerView(ctx, worker) };
  });
}
