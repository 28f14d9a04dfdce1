import pLimit from 'p-limit';
import type { ChangeOf } from '../../../protocol/changes.ts';
import { LIMITS } from '../../../protocol/limits.ts';
import type { Exit } from '../../../protocol/objects.ts';
import { ExitWatcher } from '../../identity/exits.ts';
import { lastLines } from '../../process/plain-text.ts';
import type { WorkerRow } from '../../store/workers.ts';
import { salvageText } from '../../text/salvage.ts';
import type { Undelivered } from '../access/undelivered.ts';
import { type Context, DAEMON } from '../context.ts';
import { record } from '../ledger/record.ts';
import { commitWithRetry } from '../ledger/transactions.ts';
import { waitUntil } from '../ledger/waiters.ts';
import { describeCancelledRuns } from '../views/spending.ts';
import { settleTicket } from './launching.ts';
import { loggedScreen, paneOf, saveScreen } from './output.ts';
import type { Stops } from './stopping.ts';
import type { Trees } from './trees.ts';

type ExitDetails = Omit<ChangeOf<'exited'>, 'type'>;

const TAIL_LINES = 20;
const TAIL_BYTES = 4000;
/** The longest that an unresponsive terminal can delay the recording of an exit. */
const PANE_READ_MS = 1500;
const RECORDING_MS = 3000;
const PANES_AT_ONCE = 4;

/** If the worker's process is dead, waits until its exit is recorded, so that the next decision sees the exit. */
export async function awaitExitRecord(
  ctx: Context,
  worker: WorkerRow | undefined,
  timeoutMs: number = RECORDING_MS,
): Promise<void> {
  if (!worker) return;
  const { id, pid, incarnation, presence } = worker;
  if (presence !== 'present' || pid === null || incarnation === null || ctx.processes.isAlive(pid, incarnation)) return;
  await waitUntil(ctx, { topics: [id], timeoutMs }, (isLast) => {
    const now = ctx.store.workers.find(id);
    return now?.presence !== 'present' || now.incarnation !== incarnation || isLast || undefined;
  });
}

/** Watches the pinned process of each local worker, and records its exit with its status and last output. */
export class Exits {
  readonly #ctx: Context;
  readonly #trees: Trees;
  readonly #watcher: ExitWatcher;
  /** The incarnation that is watched, by worker. */
  readonly #watched = new Map<string, string>();
  readonly #limitPaneReads = pLimit(PANES_AT_ONCE);

  constructor(ctx: Context, trees: Trees, stops: Stops, undelivered: Undelivered) {
    const { store, notices } = ctx;
    this.#ctx = ctx;
    this.#trees = trees;
    const write = (incarnation: string, details: ExitDetails, aliveAt?: number): void => {
      commitWithRetry(ctx, () => {
        const worker = store.workers.pinnedTo(incarnation);
        if (worker?.presence !== 'present') return;
        if (aliveAt !== undefined) store.workers.update(worker.id, { aliveAt });
        stops.recordPendingStop(worker.id);
        record(ctx, DAEMON, worker.id, { type: 'exited', ...details });
      });
      // Collect any report that the worker could not deliver, so that it is shown with the exit.
      undelivered.collectNotes();
    };
    this.#watcher = new ExitWatcher(ctx.processes, (incarnation, seen) => {
      const aliveAt = seen && ctx.processes.kernel.clock();
      const worker = store.workers.pinnedTo(incarnation);
      if (!worker || !(worker.launched || worker.paneServer || store.agents.of(worker.id)?.transcript)) write(incarnation, {});
      else
        this.#collectDetails({ ...worker, aliveAt: aliveAt ?? worker.aliveAt }, seen?.exit ?? null).then((details) =>
          write(incarnation, details, aliveAt),
        );
    });
    for (const change of ['pinned', 'released', 'exited', 'closed'] as const)
      notices.on(change, ({ id }: WorkerRow) => this.follow(store.workers.get(id)));
    notices.on('exited', ({ id }) => settleTicket(ctx, id));
  }

  /** Watches the worker's current process, and stops watching any previous one. */
  follow({ id, pid, incarnation, presence }: WorkerRow): void {
    const before = this.#watched.get(id);
    const now = presence === 'present' ? incarnation : null;
    if (before && before !== now) this.#watcher.unwatch(before);
    if (pid === null || now === null) this.#watched.delete(id);
    else {
      this.#watched.set(id, now);
      this.#watcher.watch(pid, now);
    }
  }

  /** Collects the exit status, surviving processes and last output. Never rejects, because the exit must be recorded anyway. */
  async #collectDetails(worker: WorkerRow, seen: Exit | null): Promise<ExitDetails> {
    const state = this.#ctx.store.dispatches.activeOf(worker.id)?.state;
    const isStopped = worker.launched === 1 && (state === 'stopping' || state === 'stop_unknown');
    // `stopped` means that the whole tree has ended. If a daemon restart interrupted the stop, finish it here.
    const survivors = await (this.#trees.inProgress(worker) ?? (isStopped ? this.#trees.end(worker, 0) : undefined));
    const remarks = [isStopped && describeCancelledRuns(this.#ctx, worker.id), survivors].filter(Boolean).join(' ');
    const details: ExitDetails = {
      exit: worker.launched ? seen : null,
      survivors: salvageText(remarks, LIMITS.labelBytes) || undefined,
    };
    await this.#ctx.meters.finish(worker.id);
    const read = (): Promise<void> =>
      new Promise((resolve) => {
        const timer = setTimeout(resolve, PANE_READ_MS);
        this.#readFinalOutput(worker, details)
          .catch((err) => this.#ctx.log.warn({ err }, "a worker's final output could not be read"))
          .finally(() => {
            clearTimeout(timer);
            resolve();
          });
      });
    await (worker.paneServer ? this.#limitPaneReads(read) : read());
    return { ...details };
  }

  async #readFinalOutput(worker: WorkerRow, details: ExitDetails): Promise<void> {
    const { terminal, pane } = paneOf(this.#ctx, worker) ?? {};
    const paneExit = pane && worker.launched ? await terminal?.exitOf(pane).catch(() => null) : null;
    details.exit ??= paneExit ?? null;
    // The pane can close while it is being read.
    const text = (await saveScreen(this.#ctx, worker).catch(() => undefined)) ?? loggedScreen(this.#ctx, worker, TAIL_LINES);
    details.tail = lastLines(text?.split('\n') ?? [], TAIL_LINES, TAIL_BYTES);
  }
}
