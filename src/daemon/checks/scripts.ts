// Runs the shell lines of checks, set-ups and teardowns. Each is on disk before it runs, and its whole tree ends with it.

import { rmSync } from 'node:fs';
import { ownProgram } from '../../home/programs.ts';
import { afterWakingTime, keepAwakeWhile } from '../../process/awake.ts';
import { type Keeper, keeperCommand, startKeeper } from '../../process/keeper.ts';
import { logFiles } from '../../process/log-file.ts';
import { scriptTicketFor } from '../../process/ticket-for.ts';
import { Tickets } from '../../process/tickets.ts';
import { newId } from '../../store/ids.ts';
import { lineageOf } from '../access/lineage.ts';
import type { Context, Script, ScriptResult, Scripts } from '../context.ts';
import { publish } from '../ledger/subscribers.ts';
import { commit, commitWithRetry } from '../ledger/transactions.ts';
import { processErrors } from '../wording/workers.ts';
import { logPath } from '../workers/output.ts';
import type { Trees } from '../workers/trees.ts';

const GRACE_MS = 2000;

function outcomeOf(keeper: Keeper, timeoutMs: number, signal?: AbortSignal): Promise<Omit<ScriptResult, 'tail'>> {
  let cancelTimer = (): void => {};
  return new Promise<Omit<ScriptResult, 'tail'>>((resolve) => {
    const cutShort = (reason: string): void => resolve({ exit: null, reason });
    cancelTimer = afterWakingTime(timeoutMs, () => cutShort(`It timed out after ${timeoutMs / 1000} s.`));
    signal?.addEventListener('abort', () => cutShort('It was ended.'), { once: true });
    if (signal?.aborted) cutShort('It was ended.');
    keeper.exit.then((exit) => resolve({ exit, reason: null }));
  }).finally(() => cancelTimer());
}

export class ScriptRunner implements Scripts {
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

  async run({ workerId = '', line, timeoutMs, logFile, ...caller }: Script, signal?: AbortSignal): Promise<ScriptResult> {
    const ctx = this.#ctx;
    const { home, store, processes } = ctx;
    const [id, tickets] = [newId(), new Tickets(home.tickets)];
    await this.#leftovers;
    try {
      const stem = tickets.issue(id, scriptTicketFor(home, id, { ...caller, command: keeperCommand(line) }));
      for (const file of logFile ? logFiles(logFile) : []) rmSync(file, { force: true });
      const keeper = await startKeeper(logFile ?? logPath(home, id), [...ownProgram('gate'), stem]);
      const [root] = lineageOf(ctx, keeper.pid);
      if (!root) throw processErrors.endedAtOnce();
      const script = { id, workerId, pid: root.pid, incarnation: root.incarnation, aliveAt: processes.kernel.clock() };
      await commit(ctx, () => store.scripts.add(script));
      tickets.open(id, script.pid);
      keepAwakeWhile(script.pid);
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
