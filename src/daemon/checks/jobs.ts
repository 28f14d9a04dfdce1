// Runs the shell lines of checks and set-ups. Each is on disk before it runs, and its whole tree ends with it.

import { rmSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf, SaidsoError, systemCode } from '../../../protocol/errors.ts';
import type { Exit } from '../../../protocol/objects.ts';
import { ownProgram } from '../../home/programs.ts';
import type { Keeper } from '../../panes/keeper.ts';
import { keeperCommand, startKeeper } from '../../panes/keeper.ts';
import { logFiles } from '../../panes/log-file.ts';
import { jobTicketFor } from '../../panes/ticket-for.ts';
import { Tickets } from '../../panes/tickets.ts';
import { newId } from '../../store/ids.ts';
import { lineageOf } from '../access/lineage.ts';
import type { Context } from '../context.ts';
import type { JobSurroundings } from '../dispatches/check-surroundings.ts';
import { publish } from '../ledger/subscribers.ts';
import { commit, commitWithRetry } from '../ledger/transactions.ts';
import { logPath } from '../workers/output.ts';
import type { Trees } from '../workers/trees.ts';

export interface Job extends JobSurroundings {
  workerId: string;
  line: string;
  timeoutMs: number;
}

export interface JobResult {
  exit: Exit | null;
  tail: string;
  /** Why it has no exit. */
  reason: string | null;
}

const GRACE_MS = 2000;
const RETRY_MS = 1000;
const SHORTAGES = ['storage_failed', 'ENOSPC', 'EDQUOT', 'EROFS', 'EMFILE', 'ENFILE', 'EAGAIN', 'ENOMEM'];

/** A shortage of disk, memory or descriptors is the machine's fault, and must cost no worker an attempt. */
export function isShortage(error: unknown): boolean {
  return SHORTAGES.includes(systemCode(error)) || /No space left on device/.test(messageOf(error));
}

export async function retryOnShortage<T>(signal: AbortSignal, work: () => Promise<T>): Promise<T> {
  for (; ; await sleep(RETRY_MS)) {
    try {
      return await work();
    } catch (error) {
      if (signal.aborted || !isShortage(error)) throw error;
    }
  }
}

function outcomeOf(keeper: Keeper, timeoutMs: number, signal: AbortSignal): Promise<Omit<JobResult, 'tail'>> {
  let timer: NodeJS.Timeout | undefined;
  return new Promise<Omit<JobResult, 'tail'>>((resolve) => {
    const cutShort = (reason: string): void => resolve({ exit: null, reason });
    timer = setTimeout(cutShort, timeoutMs, `It timed out after ${timeoutMs / 1000} s.`);
    signal.addEventListener('abort', () => cutShort('It was ended.'), { once: true });
    if (signal.aborted) cutShort('It was ended.');
    keeper.exit.then((exit) => resolve({ exit, reason: null }));
  }).finally(() => clearTimeout(timer));
}

export class JobRunner {
  readonly #ctx: Context;
  readonly #trees: Trees;
  #leftovers: Promise<unknown> = Promise.resolve();
  #isClosed = false;

  constructor(ctx: Context, trees: Trees) {
    this.#ctx = ctx;
    this.#trees = trees;
  }

  /** Ends what the last daemon left running. Nothing new runs until that is over. */
  recover(): void {
    this.#leftovers = Promise.allSettled(
      this.#ctx.store.jobs.all().map((job) => this.#trees.endJob(job, GRACE_MS).then(() => this.#forget(job.id))),
    );
  }

  /** The jobs that this cuts short never resolve, and the next daemon runs them again. */
  close(): void {
    this.#isClosed = true;
    for (const job of this.#ctx.store.jobs.all()) this.#trees.killJob(job);
  }

  whenRecovered(): Promise<unknown> {
    return this.#leftovers;
  }

  async run({ workerId, line, timeoutMs, ...surroundings }: Job, signal: AbortSignal): Promise<JobResult> {
    const ctx = this.#ctx;
    const { home, store, processes } = ctx;
    const [id, tickets] = [newId(), new Tickets(home.tickets)];
    await this.#leftovers;
    try {
      const stem = tickets.issue(id, jobTicketFor(home, id, { ...surroundings, command: keeperCommand(line) }));
      const keeper = await startKeeper(logPath(home, id), [...ownProgram('gate'), stem]);
      const [root] = lineageOf(ctx, keeper.pid);
      if (!root) throw new SaidsoError('launch_failed', 'Its process ended before it could begin.', 'saidso daemon restart');
      const job = { id, workerId, pid: root.pid, incarnation: root.incarnation, aliveAt: processes.kernel.clock() };
      await commit(ctx, () => store.jobs.add(job));
      tickets.open(id, job.pid);
      const outcome = await outcomeOf(keeper, timeoutMs, signal);
      if (this.#isClosed) return await new Promise(() => {});
      // The keeper goes on holding orphans until the line itself has ended.
      if (!outcome.exit) keeper.exit.then(keeper.dismiss);
      await this.#trees.endJob(job, GRACE_MS);
      return { ...outcome, tail: await keeper.lastWords() };
    } finally {
      this.#forget(id);
    }
  }

  #forget(id: string): void {
    const ctx = this.#ctx;
    commitWithRetry(ctx, () => {
      const job = ctx.store.jobs.all().find((each) => each.id === id);
      ctx.store.jobs.remove(id);
      if (job) publish(ctx, 'news', job.workerId);
    });
    new Tickets(ctx.home.tickets).revoke(id);
    for (const file of logFiles(logPath(ctx.home, id))) rmSync(file, { force: true });
  }
}
