import { setTimeout as sleep } from 'node:timers/promises';
import { LONGEST_TIMER_MS } from '../../../protocol/limits.ts';
import { sendSignal } from '../../identity/signals.ts';
import { type WorkerRow, whereIs } from '../../store/workers.ts';
import { type Actor, type Context, DAEMON } from '../context.ts';
import { record } from '../ledger/record.ts';
import { commitWithRetry } from '../ledger/transactions.ts';

const PROOF_AFTER_KILL_MS = 3000;
const PROOF_FROM_AFAR_MS = 20_000;
const LOOK_EVERY_MS = 25;

/** Signals the workers that are being stopped. Their exits supply the proof, if there is to be one. */
export class Stops {
  readonly #ctx: Context;
  /** By worker: writes a stop that was signalled while the disk was full. */
  readonly #unrecorded = new Map<string, () => void>();

  constructor(ctx: Context) {
    this.#ctx = ctx;
    ctx.notices.on('stopping', (worker, dispatchId, graceMs) => this.#signal(worker, dispatchId, graceMs));
  }

  /** No proof will come of a stop in flight, if this dispatch has one. */
  giveUp(id: string): void {
    commitWithRetry(this.#ctx, () => {
      const dispatch = this.#ctx.store.dispatches.find(id);
      if (dispatch?.state === 'stopping') record(this.#ctx, DAEMON, dispatch.workerId, { type: 'stop_unproven', dispatch: id });
    });
  }

  /** Comes before the worker's exit in the same change, so that the exit counts as the proof. */
  recordOverdue(workerId: string): void {
    this.#unrecorded.get(workerId)?.();
  }

  /**
   * Stops a worker while nothing can be stored, since it may be the one that fills the disk. The stop is recorded once there is
   * room. Resolves to whether the process has gone.
   */
  async stopUnrecorded(actor: Actor, worker: WorkerRow, dispatch: string, graceMs: number): Promise<boolean> {
    const { store } = this.#ctx;
    const isOpen = (): boolean => store.dispatches.find(dispatch)?.endedAt === null;
    const write = (): void => {
      if (isOpen()) record(this.#ctx, actor, worker.id, { type: 'stop_asked', dispatch, graceMs });
      store.db.afterCommit(() => this.#unrecorded.delete(worker.id));
    };
    this.#unrecorded.set(worker.id, write);
    for (const [signal, waitMs] of [
      ['SIGTERM', graceMs],
      ['SIGKILL', PROOF_AFTER_KILL_MS],
    ] as const) {
      if (isOpen()) this.#signalGroup(worker, signal);
      for (const start = performance.now(); this.#isAlive(worker) && performance.now() - start < waitMs; )
        await sleep(LOOK_EVERY_MS);
    }
    commitWithRetry(this.#ctx, write);
    return !this.#isAlive(worker);
  }

  #isAlive({ pid, incarnation }: WorkerRow): boolean {
    return pid !== null && incarnation !== null && this.#ctx.processes.isAlive(pid, incarnation);
  }

  /** A launched worker leads its own process group, and while it lives no other group can have that number. */
  #signalGroup(worker: WorkerRow, signal: NodeJS.Signals): boolean {
    if (!this.#isAlive(worker)) return false;
    if (!sendSignal(-(worker.pid as number), signal))
      this.#ctx.log.warn({ worker: worker.pid, signal }, 'a worker could not be signalled');
    return true;
  }

  #signal(worker: WorkerRow, dispatch: string, graceMs: number): void {
    // Its own host signals it. This only bounds the wait for that host's word.
    if (whereIs(worker).is === 'far')
      setTimeout(() => this.giveUp(dispatch), Math.min(graceMs + PROOF_FROM_AFAR_MS, LONGEST_TIMER_MS));
    if (!this.#signalGroup(worker, 'SIGTERM')) return;
    setTimeout(() => {
      // If the dispatch was ended another way, the worker may be at its next task.
      if (this.#ctx.store.dispatches.find(dispatch)?.state !== 'stopping') return;
      if (this.#signalGroup(worker, 'SIGKILL')) setTimeout(() => this.giveUp(dispatch), PROOF_AFTER_KILL_MS);
    }, graceMs);
  }
}
