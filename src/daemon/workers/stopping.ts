import { LONGEST_TIMER_MS } from '../../../protocol/limits.ts';
import { type WorkerRow, whereIs } from '../../store/workers.ts';
import { type Actor, type Context, DAEMON } from '../context.ts';
import { record } from '../ledger/record.ts';
import { commitWithRetry } from '../ledger/transactions.ts';
import type { Trees } from './trees.ts';

const REMOTE_STOP_TIMEOUT_MS = 20_000;

/** Signals the workers that are being stopped. A stop is proven only when the exit is recorded. */
export class Stops {
  readonly #ctx: Context;
  readonly #trees: Trees;
  /** By worker id: the pending write of a stop that was signalled while the disk was full. */
  readonly #unrecorded = new Map<string, () => void>();

  constructor(ctx: Context, trees: Trees) {
    this.#ctx = ctx;
    this.#trees = trees;
    ctx.notices.on('stopping', (worker, dispatchId, graceMs) => this.#signal(worker, dispatchId, graceMs));
  }

  /** Moves a dispatch that is `stopping` to `stop_unknown`, because no proof of an exit will come. */
  giveUp(id: string, survivors?: string): void {
    commitWithRetry(this.#ctx, () => {
      const dispatch = this.#ctx.store.dispatches.find(id);
      if (dispatch?.state !== 'stopping') return;
      if (survivors) this.#ctx.store.workers.update(dispatch.workerId, { survivors });
      record(this.#ctx, DAEMON, dispatch.workerId, { type: 'stop_unproven', dispatch: id });
    });
  }

  /**
   * Writes a stop that was signalled while the disk was full. Call it just before recording the worker's exit, in the same
   * transaction, so that the exit counts as proof of the stop.
   */
  recordPendingStop(workerId: string): void {
    this.#unrecorded.get(workerId)?.();
  }

  /**
   * Stops a worker even though the disk is full, because that worker may be the one filling it. The stop is recorded once there
   * is room. Resolves to whether the process has exited.
   */
  async stopUnrecorded(actor: Actor, worker: WorkerRow, dispatch: string, graceMs: number): Promise<boolean> {
    const { store } = this.#ctx;
    const isOpen = (): boolean => store.dispatches.find(dispatch)?.endedAt === null;
    const write = (): void => {
      if (isOpen()) record(this.#ctx, actor, worker.id, { type: 'stop_asked', dispatch, graceMs });
      store.db.afterCommit(() => this.#unrecorded.delete(worker.id));
    };
    this.#unrecorded.set(worker.id, write);
    await this.#trees.end(worker, graceMs, isOpen);
    commitWithRetry(this.#ctx, write);
    return !this.#isAlive(worker);
  }

  #isAlive({ pid, incarnation }: WorkerRow): boolean {
    return pid !== null && incarnation !== null && this.#ctx.processes.isAlive(pid, incarnation);
  }

  async #signal(worker: WorkerRow, dispatch: string, graceMs: number): Promise<void> {
    if (whereIs(worker).is === 'far') {
      // The remote host sends the signals. This timer only bounds the wait for its confirmation.
      setTimeout(() => this.giveUp(dispatch), Math.min(graceMs + REMOTE_STOP_TIMEOUT_MS, LONGEST_TIMER_MS));
      return;
    }
    // A close saves the screen first, and then ends the tree itself.
    if (this.#ctx.store.workers.find(worker.id)?.closure === 'closing') return;
    // If the dispatch has ended another way, the worker may be on its next task and must not be killed.
    const isWanted = (): boolean => this.#ctx.store.dispatches.find(dispatch)?.state === 'stopping';
    const survivors = await this.#trees.end(worker, graceMs, isWanted);
    if (this.#isAlive(worker)) this.giveUp(dispatch, survivors);
  }
}
