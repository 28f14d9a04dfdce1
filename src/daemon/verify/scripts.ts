// Runs the shell lines of checks and set-ups. Each is on disk before it runs, and its whole tree ends with it.

import { rmSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf, systemCode } from '../../../protocol/errors.ts';
import type { Exit } from '../../../protocol/objects.ts';
import { ownProgram } from '../../home/programs.ts';
import type { CallerEnvironment } from '../../process/environments.ts';
import { type Keeper, keeperCommand, startKeeper } from '../../process/keeper.ts';
import { logFiles } from '../../process/log-file.ts';
import { scriptTicketFor } from '../../process/ticket-for.ts';
import { Tickets } from '../../process/tickets.ts';
import { newId } from '../../store/ids.ts';
import { lineageOf } from '../access/lineage.ts';
import type { Context } from '../context.ts';
import { publish } from '../ledger/subscribers.ts';
import { commit, commitWithRetry } from '../ledger/transactions.ts';
import { processErrors } from '../wording/workers.ts';
import { logPath } from '../workers/output.ts';
import type { Trees } from '../workers/trees.ts';

export interface Script extends Omit<CallerEnvironment, 'chain'> {
  workerId: string;
  line: string;
  timeoutMs: number;
}

export interface ScriptResult {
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

function outcomeOf(keeper: Keeper, timeoutMs: number, signal: AbortSignal): Promise<Omit<ScriptResult, 'tail'>> {
  let timer: NodeJS.Timeout | undefined;
  return new Promise<Omit<ScriptResult, 'tail'>>((resolve) => {
    const cutShort = (reason: string): void => resolve({ exit: null, reason });
    timer = setTimeout(cutShort, timeoutMs, `It timed out after ${timeoutMs / 1000} s.`);
    signal.addEventListener('abort', () => cutShort('It was ended.'), { once: true });
    if (signal.aborted) cutShort('It was ended.');
    keeper.exit.then((exit) => resolve({ exit, reason: null }));
  }).finally(() => clearTimeout(timer));
}

export class ScriptRunner {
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
      this.#ctx.store.scripts.all().map((script) => this.#trees.endScript(script, GRACE_MS).then(() => this.#forget(script.id))),
    );
  }

  /** The scripts that this cuts short never resolve, and the next daemon runs them again. */
  close(): void {
    this.#isClosed = true;
    for (const script of this.#ctx.store.scripts.all()) this.#trees.killScript(script);
  }

  whenRecovered(): Promise<unknown> {
    return this.#leftovers;
  }

  async run({ workerId, line, timeoutMs, ...caller }: Script, signal: AbortSignal): Promise<ScriptResult> {
    const ctx = this.#ctx;
    const { home, store, processes } = ctx;
    const [id, tickets] = [newId(), new Tickets(home.tickets)];
    await this.#leftovers;
    try {
      const stem = tickets.issue(id, scriptTicketFor(home, id, { ...caller, command: keeperCommand(line) }));
      const keeper = await startKeeper(logPath(home, id), [...ownProgram('gate'), stem]);
      const [root] = lineageOf(ctx, keeper.pid);
      if (!root) throw processErrors.endedAtOnce();
      const script = { id, workerId, pid: root.pid, incarnation: root.incarnation, aliveAt: processes.kernel.clock() };
      await commit(ctx, () => store.scripts.add(script));
      tickets.open(id, script.pid);
      const outcome = await outcomeOf(keeper, timeoutMs, signal);
      if (this.#isClosed) return await new Promise(() => {});
      // The keeper goes on holding orphans until the line itself has ended.
      if (!outcome.exit) keeper.exit.then(keeper.dismiss);
      await this.#trees.endScript(script, GRACE_MS);
      return { ...outcome, tail: await keeper.lastWords() };
    } finally {
      this.#forget(id);
    }
  }

  #forget(id: string): void {
    const ctx = this.#ctx;
    commitWithRetry(ctx, () => {
      const script = ctx.store.scripts.all().find((each) => each.id === id);
      ctx.store.scripts.remove(id);
      if (script) publish(ctx, 'news', script.workerId);
    });
    new Tickets(ctx.home.tickets).revoke(id);
    for (const file of logFiles(logPath(ctx.home, id))) rmSync(file, { force: true });
  }
}
