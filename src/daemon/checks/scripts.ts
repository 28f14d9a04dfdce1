// Runs "scripts": the shell lines of checks, set-ups and teardowns. A script's pid is stored before it runs, so that the next
// daemon can end it after a crash. When a script ends, so does its whole process tree.

import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { deleteFolders } from '../../git/scratch.ts';
import { ownProgram } from '../../home/programs.ts';
import { keepAwakeWhile, setAwakeTimeout } from '../../process/awake.ts';
import { confined } from '../../process/confinement/confine.ts';
import { policyFor } from '../../process/confinement/policy.ts';
import { type Keeper, keeperCommand, startKeeper } from '../../process/keeper.ts';
import { logFiles } from '../../process/log-file.ts';
import { realDirectory, scriptTicketFor } from '../../process/ticket-for.ts';
import { Tickets } from '../../process/tickets.ts';
import { newId } from '../../store/ids.ts';
import { lineageOf } from '../access/lineage.ts';
import type { Context, Script, ScriptResult, Scripts } from '../context.ts';
import { publish } from '../ledger/publish.ts';
import { commit, commitWithRetry } from '../ledger/transactions.ts';
import { confinementNote } from '../wording/verdicts.ts';
import { processErrors } from '../wording/workers.ts';
import { logPath } from '../workers/output.ts';
import type { Trees } from '../workers/trees.ts';

const GRACE_MS = 2000;
/** How often a sandbox is started, if bubblewrap fails to set up its mounts. */
const MOUNT_TRIES = 3;
/** How long a latch that was started ahead is kept. Well within the time after which a latch gives up by itself. */
const WARM_MS = 30_000;

interface Latch {
  id: string;
  keeper: Promise<Keeper>;
}

function outcomeOf(keeper: Keeper, timeoutMs: number, signal?: AbortSignal): Promise<Omit<ScriptResult, 'tail'>> {
  let cancelTimer = (): void => {};
  return new Promise<Omit<ScriptResult, 'tail'>>((resolve) => {
    const cutShort = (reason: string): void => resolve({ exit: null, reason });
    cancelTimer = setAwakeTimeout(timeoutMs, () => cutShort(`It timed out after ${timeoutMs / 1000} s.`));
    signal?.addEventListener('abort', () => cutShort('It was ended.'), { once: true });
    if (signal?.aborted) cutShort('It was ended.');
    keeper.exit.then((exit) => resolve({ exit, reason: null }));
  }).finally(() => cancelTimer());
}

export class ScriptRunner implements Scripts {
  readonly #ctx: Context;
  readonly #trees: Trees;
  /** Latches that were started ahead of their script, by the script's log file. */
  readonly #warm = new Map<string | undefined, Latch>();
  #leftovers: Promise<unknown> = Promise.resolve();
  #isClosed = false;

  constructor(ctx: Context, trees: Trees) {
    this.#ctx = ctx;
    this.#trees = trees;
  }

  /** Ends the scripts that the last daemon left running. No new script runs until they have ended. */
  recover(): void {
    this.#leftovers = Promise.allSettled(
      this.#ctx.store.scripts.all().map((script) => this.#trees.endScript(script, GRACE_MS).then(() => this.#forget(script.id))),
    );
  }

  /** Kills all scripts. Their promises never resolve, and the next daemon runs them again. */
  close(): void {
    this.#isClosed = true;
    for (const { id } of this.#warm.values()) new Tickets(this.#ctx.home.tickets).revoke(id);
    for (const script of this.#ctx.store.scripts.all()) this.#trees.killScript(script);
  }

  whenRecovered(): Promise<unknown> {
    return this.#leftovers;
  }

  warmUp(logFile: string): void {
    if (this.#warm.has(logFile)) return;
    const latch = this.#startLatch(logFile);
    this.#warm.set(logFile, latch);
    const giveUp = (): void => {
      if (this.#warm.get(logFile) !== latch) return;
      this.#warm.delete(logFile);
      latch.keeper
        .then(
          (keeper) => keeper.kill(),
          () => {},
        )
        .then(() => this.#forget(latch.id));
    };
    latch.keeper.catch(giveUp);
    setTimeout(giveUp, WARM_MS).unref();
  }

  /** A latch reads its ticket only once the ticket is opened, so a blank one will do until the script is known. */
  #startLatch(logFile: string | undefined): Latch {
    const [{ home }, id] = [this.#ctx, newId()];
    const start = async (): Promise<Keeper> => {
      const stem = new Tickets(home.tickets).issue(id, { executable: undefined, argv: [], cwd: '/', env: {} });
      for (const file of logFile ? logFiles(logFile) : []) rmSync(file, { force: true });
      return startKeeper(logFile ?? logPath(home, id), [...ownProgram('gate'), stem]);
    };
    return { id, keeper: start() };
  }

  async run({ confinement, ...script }: Script, signal?: AbortSignal): Promise<ScriptResult> {
    if (!confinement) return this.#run(script, ['/bin/sh', '-c', script.line], signal);
    const { home } = this.#ctx;
    const place = { cwd: realDirectory(script.cwd), env: script.env, folder: join(home.scratch, newId()) };
    try {
      for (let tries = 1; ; tries++) {
        const { command, env } = await confined(policyFor(home, confinement, place, process.platform), script.line);
        const result = await this.#run({ ...script, env }, command, signal);
        if (result.exit?.code === 0 || signal?.aborted) return result;
        // A socket that the sandbox was to hide has vanished, so bubblewrap failed before the line ran.
        if (tries < MOUNT_TRIES && /^bwrap: Can't .*$/.test(result.tail)) continue;
        return { ...result, tail: [result.tail, confinementNote(confinement.hasNetwork)].filter(Boolean).join('\n') };
      }
    } finally {
      await deleteFolders(place.folder).catch(() => {});
    }
  }

  async #run(
    { workerId = '', timeoutMs, logFile, cwd, env, settings }: Script,
    command: string[],
    signal?: AbortSignal,
  ): Promise<ScriptResult> {
    const ctx = this.#ctx;
    const { home, store, processes } = ctx;
    await this.#leftovers;
    const { id, keeper: starting } = this.#warm.get(logFile) ?? this.#startLatch(logFile);
    this.#warm.delete(logFile);
    try {
      const [keeper, tickets] = [await starting, new Tickets(home.tickets)];
      tickets.issue(id, scriptTicketFor(home, id, { cwd, env, settings, command: keeperCommand(command) }));
      const [root] = lineageOf(ctx, keeper.pid);
      if (!root) throw processErrors.endedAtOnce();
      const script = { id, workerId, pid: root.pid, incarnation: root.incarnation, aliveAt: processes.kernel.clock() };
      await commit(ctx, () => store.scripts.add(script));
      tickets.open(id, script.pid);
      keepAwakeWhile(script.pid);
      const outcome = await outcomeOf(keeper, timeoutMs, signal);
      if (this.#isClosed) return await new Promise(() => {});
      // The keeper must go on adopting orphans until the line itself has ended.
      if (!outcome.exit) keeper.exit.then(keeper.dismiss);
      await this.#trees.endScript(script, GRACE_MS);
      return { ...outcome, tail: await keeper.logTail(outcome.exit?.code !== 0) };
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
