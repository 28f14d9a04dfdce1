import type { Params } from '../../../protocol/methods.ts';
import type { RelayedSign } from '../../../protocol/relay.ts';
import { linkFailure } from '../../relay/diagnose.ts';
import type { DispatchRow } from '../../store/dispatches.ts';
import type { Daemon } from '../daemon.ts';
import type { Session } from '../session.ts';

export interface Attachment {
  peerId: string;
  session: Session;
  /** Dispatches with a sign of life that the home has not had. However many heartbeats come, each is here once. */
  touched: Set<string>;
}

/** The homes that have opened a link to this host. */
export class Homes {
  readonly surroundings = new WeakMap<Session, Params<'relay_open'>>();
  readonly #daemon: Daemon;
  readonly #byPeer = new Map<string, Attachment>();
  readonly #bySession = new WeakMap<Session, Attachment>();
  readonly #turns = new Map<string, Promise<unknown>>();

  constructor(daemon: Daemon) {
    this.#daemon = daemon;
  }

  /** The link's former connection may be half open, and is served no more. */
  attach(peerId: string, session: Session): void {
    const { store, waiters } = this.#daemon;
    const touched = new Set(store.workers.presentAt(peerId).flatMap(({ id }) => store.dispatches.newestOf(id)?.id ?? []));
    const attachment = { peerId, session, touched };
    this.#byPeer.set(peerId, attachment);
    this.#bySession.set(session, attachment);
    waiters.wake(peerId);
  }

  of(session: Session): Attachment {
    const attachment = this.#bySession.get(session);
    if (attachment && this.#byPeer.get(attachment.peerId) === attachment) return attachment;
    throw linkFailure('This connection is not the current one of any link.', 'Call relay_attach first.');
  }

  isAttached(peerId: string): boolean {
    return this.#byPeer.get(peerId)?.session.isClosed === false;
  }

  /** Orders are applied one at a time, also when a new connection overlaps an old one. */
  inTurn<T>(peerId: string, work: () => Promise<T>): Promise<T> {
    const result = (this.#turns.get(peerId) ?? Promise.resolve()).then(work);
    this.#turns.set(
      peerId,
      result.catch(() => {}),
    );
    return result;
  }

  touch(dispatch: DispatchRow): void {
    if (this.#byPeer.size === 0) return;
    const attachment = this.#byPeer.get(this.#daemon.store.workers.get(dispatch.workerId).peerId ?? '');
    if (!attachment) return;
    attachment.touched.add(dispatch.id);
    this.#daemon.waiters.wake(attachment.peerId);
  }

  takeSigns({ touched }: Attachment): RelayedSign[] {
    const { store, signs } = this.#daemon;
    const ageOf = (at: number | null): number | null => (at === null ? null : Math.max(0, Date.now() - at));
    const dispatches = [...touched].flatMap((id) => store.dispatches.find(id) ?? []);
    touched.clear();
    return dispatches.map((dispatch) => {
      const { phase, lastCallAt, lastHeartbeatAt } = signs.of(dispatch);
      return {
        dispatch: dispatch.id,
        phase,
        callAgeMs: ageOf(lastCallAt),
        heartbeatAgeMs: ageOf(lastHeartbeatAt),
        silent: signs.isSilent(dispatch),
      };
    });
  }
}
