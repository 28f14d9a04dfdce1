import type { DispatchRow } from '../../store/dispatches.ts';
import type { Context, Heartbeats, SignOfLife } from '../context.ts';
import { publish } from '../ledger/publish.ts';
import { commitWithRetry } from '../ledger/transactions.ts';

const FLUSH_MS = 500;

/** Heartbeats are state, not events: the newest is kept in memory, and reaches the disk within a second. */
export class BufferedHeartbeats implements Heartbeats {
  readonly #ctx: Context;
  readonly #unsaved = new Map<string, SignOfLife>();
  #timer: NodeJS.Timeout | undefined;

  constructor(ctx: Context) {
    this.#ctx = ctx;
  }

  set(dispatch: DispatchRow, sign: SignOfLife): void {
    this.#unsaved.set(dispatch.id, sign);
    this.#ctx.notices.emit('heartbeat', dispatch);
    this.#timer ??= setTimeout(() => this.flush(), FLUSH_MS);
  }

  of(dispatch: DispatchRow): SignOfLife {
    return this.#unsaved.get(dispatch.id) ?? dispatch;
  }

  /** A call ends the silence at once, even before the call is on disk. */
  isSilent(dispatch: DispatchRow): boolean {
    return (
      dispatch.state === 'ready' && dispatch.silentSince !== null && dispatch.silentSince >= (this.of(dispatch).lastCallAt ?? 0)
    );
  }

  flush(): void {
    const { store } = this.#ctx;
    clearTimeout(this.#timer);
    commitWithRetry(this.#ctx, () => {
      const saved = [...this.#unsaved];
      for (const [id, sign] of saved) {
        store.dispatches.update(id, sign);
        publish(this.#ctx, 'moved', id);
      }
      store.db.afterCommit(() => {
        for (const [id, sign] of saved) if (this.#unsaved.get(id) === sign) this.#unsaved.delete(id);
        this.#timer = this.#unsaved.size > 0 ? setTimeout(() => this.flush(), FLUSH_MS) : undefined;
      });
    });
  }
}
