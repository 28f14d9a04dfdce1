// Runs workers' set-ups. A worker with a set-up is pinned at once, and waits at its latch until the set-up has passed.
import { statSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import pLimit from 'p-limit';
import { messageOf, SaidsoError } from '../../../protocol/errors.ts';
import { DEFAULTS, LIMITS } from '../../../protocol/limits.ts';
import { TERMS } from '../../../protocol/terms.ts';
import { withOwnSearchPaths } from '../../conventions/search-paths.ts';
import { noteAfterSetup } from '../../git/prepared.ts';
import { commitAt } from '../../git/run.ts';
import { deleteFolders } from '../../git/scratch.ts';
import { makeThrowawayRepository } from '../../git/throwaway.ts';
import { realPathOf } from '../../home/paths.ts';
import { Tickets } from '../../process/tickets.ts';
import { newId } from '../../store/ids.ts';
import type { WorkerRow } from '../../store/workers.ts';
import type { WorktreeRow } from '../../store/worktrees.ts';
import type { Script } from '../context.ts';
import { type Context, DAEMON, type ScriptResult } from '../context.ts';
import { record } from '../ledger/record.ts';
import { commitWithRetry } from '../ledger/transactions.ts';
import { waitUntil } from '../ledger/waiters.ts';
import { retryOnShortage } from '../shortages.ts';
import { processErrors } from '../wording/workers.ts';
import { settleTicket } from '../workers/launching.ts';
import { confinementOfSetup } from '../worktrees/confinement.ts';
import { checkoutOf, withWorktree } from '../worktrees/rows.ts';

/**
 * Many installs add git hooks or settings. A confined set-up gets a throwaway repository for that, since the user's is read-only.
 */
async function runInWorktree(ctx: Context, row: WorktreeRow, script: Script, signal: AbortSignal): Promise<ScriptResult> {
  const [{ confinement }, dotGit] = [script, join(row.path, '.git')];
  if (!confinement?.readable.includes(dotGit) || !statSync(dotGit).isFile()) return ctx.scripts.run(script, signal);
  const [checkout, folder] = [
    checkoutOf(ctx, row),
    join(realPathOf(ctx.home.directory) as string, basename(ctx.home.scratch), newId()),
  ];
  try {
    const pointer = await makeThrowawayRepository(checkout, folder, (await commitAt(checkout, 'HEAD')) ?? row.base);
    // Make fetching a submodule fail, because the submodule would break when the throwaway repository is deleted.
    writeFileSync(join(folder, 'modules'), '');
    return await ctx.scripts.run(
      { ...script, confinement: { ...confinement, writable: [...confinement.writable, folder], standIn: [dotGit, pointer] } },
      signal,
    );
  } finally {
    await deleteFolders(folder);
  }
}

/**
 * In a worktree, also records what the set-up made, and points the worker's search paths at it. Undefined if the latch has gone.
 */
async function runSetup(ctx: Context, workerId: string, signal: AbortSignal): Promise<ScriptResult | undefined> {
  const tickets = new Tickets(ctx.home.tickets);
  const ticket = signal.aborted ? undefined : tickets.holdForSetup(workerId);
  if (!ticket) return undefined;
  const { setup, install, setupTimeoutMs: timeoutMs = TERMS.setupTimeoutMs.default } = ctx.store.launches.of(workerId) ?? {};
  const script = {
    ...ticket,
    workerId,
    line: (setup ?? install) as string,
    timeoutMs,
    confinement: confinementOfSetup(ctx, workerId, ticket.cwd),
  };
  const worktree = ctx.store.worktrees.find(workerId);
  if (!worktree) return ctx.scripts.run(script, signal);
  const checkouts = { user: worktree.origin, own: worktree.path };
  const result = await runInWorktree(
    ctx,
    worktree,
    { ...script, env: withOwnSearchPaths(ticket.env, checkouts, { isBeforeSetup: true }) },
    signal,
  );
  await retryOnShortage(signal, () => withWorktree(ctx, workerId, (row) => noteAfterSetup(checkoutOf(ctx, row), row.base)));
  if (!signal.aborted) tickets.replace(workerId, { ...ticket, env: withOwnSearchPaths(ticket.env, checkouts) });
  return result;
}

export class Setups {
  readonly #ctx: Context;
  /** By worker. */
  readonly #running = new Map<string, { incarnation: string | null; controller: AbortController }>();
  readonly #fewAtOnce = pLimit(LIMITS.setupsAtOnce);

  constructor(ctx: Context) {
    this.#ctx = ctx;
    for (const change of ['pinned', 'exited', 'released'] as const)
      ctx.notices.on(change, ({ id }: WorkerRow) => this.follow(ctx.store.workers.get(id)));
    ctx.notices.on('set_up', ({ id }) => settleTicket(ctx, id));
  }

  /** Starts the set-up that the worker's current process waits for, and aborts any set-up of an earlier process. */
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
    const result = await retryOnShortage(signal, () => runSetup(ctx, id, signal)).catch((error) => ({
      exit: null,
      tail: '',
      reason: messageOf(error),
    }));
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

/**
 * Waits briefly, so that a set-up that fails quickly fails the launch. A slower set-up runs on, and its failure raises an event.
 */
export async function awaitSetup(ctx: Context, workerId: string): Promise<void> {
  await waitUntil(ctx, { topics: [workerId], timeoutMs: DEFAULTS.setupWaitMs }, (isLast) => {
    const worker = ctx.store.workers.get(workerId);
    if (worker.setup !== null && worker.presence === 'present' && !isLast) return undefined;
    if (worker.setup === 'failed') throw SaidsoError.from(JSON.parse(worker.placementError as string));
    return true;
  });
}
