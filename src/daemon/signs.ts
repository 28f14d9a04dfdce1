import type { DispatchRow } from '../store/dispatches.ts';
import { insist } from './background.ts';
import type { Daemon } from './daemon.ts';

export type Sign = Pick<DispatchRow, 'lastCallAt' | 'lastHeartbeatAt' | 'phase'>;

const FLUSH_MS = 500;

/** Heartbeats are state, not events: the newest is kept in memory, and reaches the disk within a second. */
export class SignsOfLife {
  readonly #daemon: Daemon;
  readonly #unsaved = new Map<string, Sign>();
  #timer: NodeJS.Timeout | undefined;

  constructor(daemon: Daemon) {
    this.#daemon = daemon;
  }

  noteCall(dispatch: DispatchRow): void {
    const { lastHeartbeatAt, phase } = this.of(dispatch);
    this.set(dispatch, { lastCallAt: Date.now(), lastHeartbeatAt, phase });
  }

  noteHeartbeat(dispatch: DispatchRow, phase: string | undefined): void {
    const now = Date.now();
    this.set(dispatch, { lastCallAt: now, lastHeartbeatAt: now, phase: phase ?? this.of(dispatch).phase });
  }

  set(dispatch: DispatchRow, sign: Sign): void {
    this.#unsaved.set(dispatch.id, sign);
    this.#daemon.homes.touch(dispatch);
    this.#timer ??= setTimeout(() => this.flush(), FLUSH_MS);
  }

  of(dispatch: DispatchRow): Sign {
    return this.#unsaved.get(dispatch.id) ?? dispatch;
  }

  /** Silence ends with the next call, before that is on disk. */
  isSilent(dispatch: DispatchRow): boolean {
    return (
      dispatch.state === 'ready' && dispatch.silentSince !== null && dispatch.silentSince >= (this.of(dispatch).lastCallAt ?? 0)
    );
  }

  flush(): void {
    const { store, deadlines } = this.#daemon;
    clearTimeout(this.#timer);
    insist(this.#daemon, () => {
      const saved = [...this.#unsaved];
      for (const [id, sign] of saved) store.dispatches.update(id, sign);
      store.db.afterCommit(() => {
        this.#timer = undefined;
        for (const [id, sign] of saved) {
          if (this.#unsaved.get(id) === sign) this.#unsaved.delete(id);
          const dispatch = store.dispatches.find(id);
          if (dispatch) deadlines.watch(dispatch);
        }
        if (this.#unsaved.size > 0) this.#timer = setTimeout(() => this.flush(), FLUSH_MS);
      });
    });
  }
}
