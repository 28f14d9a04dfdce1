import type { Params } from '../../../../protocol/methods.ts';
import type { RelayedActivity } from '../../../../protocol/relay.ts';
import type { DispatchRow } from '../../../store/dispatches.ts';
import { whereIs } from '../../../store/workers.ts';
import type { Context } from '../../context.ts';
import { linkErrors } from '../../wording/links.ts';

/** The connection of a relay. */
interface RelayConnection {
  readonly isClosed: boolean;
}

export interface Attachment {
  homeId: string;
  connection: RelayConnection;
  /** Dispatches with a sign of life that the home has not pulled. Only the newest heartbeat of each is sent. */
  touched: Set<string>;
}

/** The homes that have opened a link to this host. Each is known by the id of its link. */
export class InboundLinks {
  /** The environment that each relay reported when it connected. */
  readonly environments = new WeakMap<RelayConnection, Params<'relay_open'>>();
  readonly #ctx: Context;
  readonly #byHome = new Map<string, Attachment>();
  readonly #byConnection = new WeakMap<RelayConnection, Attachment>();

  constructor(ctx: Context) {
    this.#ctx = ctx;
    ctx.notices.on('heartbeat', (dispatch) => this.#touch(dispatch));
    ctx.notices.on('queued', (id) => this.#byHome.has(id) && ctx.waiters.wake(id));
  }

  /** Replaces the link's previous connection, which may be half open. */
  attach(homeId: string, connection: RelayConnection): void {
    const { store, waiters } = this.#ctx;
    const touched = new Set(store.workers.presentAt(homeId).flatMap(({ id }) => store.dispatches.newestOf(id)?.id ?? []));
    const attachment = { homeId, connection, touched };
    this.#byHome.set(homeId, attachment);
    this.#byConnection.set(connection, attachment);
    waiters.wake(homeId);
  }

  of(connection: RelayConnection): Attachment {
    const attachment = this.#byConnection.get(connection);
    if (attachment && this.#byHome.get(attachment.homeId) === attachment) return attachment;
    throw linkErrors.notAttached();
  }

  isAttached(homeId: string): boolean {
    return this.#byHome.get(homeId)?.connection.isClosed === false;
  }

  takeSignsOfLife({ touched }: Attachment): RelayedActivity[] {
    const { store, heartbeats } = this.#ctx;
    const ageOf = (at: number | null): number | null => (at === null ? null : Math.max(0, Date.now() - at));
    const dispatches = [...touched].flatMap((id) => store.dispatches.find(id) ?? []);
    touched.clear();
    return dispatches.map((dispatch) => {
      const { phase, lastCallAt, lastHeartbeatAt } = heartbeats.of(dispatch);
      return {
        dispatch: dispatch.id,
        phase,
        callAgeMs: ageOf(lastCallAt),
        heartbeatAgeMs: ageOf(lastHeartbeatAt),
        silent: heartbeats.isSilent(dispatch),
      };
    });
  }

  #touch(dispatch: DispatchRow): void {
    if (this.#byHome.size === 0) return;
    const where = whereIs(this.#ctx.store.workers.get(dispatch.workerId));
    const attachment = where.is === 'guest' && this.#byHome.get(where.homeId);
    if (!attachment) return;
    attachment.touched.add(dispatch.id);
    this.#ctx.waiters.wake(attachment.homeId);
  }
}
