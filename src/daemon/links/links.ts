import { existsSync } from 'node:fs';
import { SaidsoError } from '../../../protocol/errors.ts';
import type { Link } from '../../../protocol/objects.ts';
import type { Home } from '../../home/paths.ts';
import type { LinkStream, Route } from '../../relay/stream.ts';
import type { PeerRow } from '../../store/peers.ts';
import { didYouMean } from '../../text/suggest.ts';
import type { Daemon } from '../daemon.ts';
import { lineageOf, workersAmong } from '../lineage.ts';
import type { Session } from '../session.ts';
import { LinkEnvironments } from './environments.ts';
import { Uplink } from './uplink.ts';

/** The links that this home keeps open to far hosts. */
export class Links {
  readonly environments: LinkEnvironments;
  readonly #daemon: Daemon;
  readonly #byId = new Map<string, Uplink>();

  constructor(daemon: Daemon, home: Home) {
    this.#daemon = daemon;
    this.environments = new LinkEnvironments(home);
  }

  /** A caller from a new login brings a new ssh-agent, which may be all that a link is waiting for. */
  meetCaller({ peerPid }: Session): void {
    if (this.#byId.size === 0) return;
    const agent = this.#daemon.processes.kernel.environment(peerPid).SSH_AUTH_SOCK;
    if (!agent || agent === this.environments.latestAgent || !existsSync(agent)) return;
    if (workersAmong(this.#daemon, lineageOf(this.#daemon, peerPid)).length > 0) return;
    this.environments.latestAgent = agent;
    for (const link of this.#byId.values()) link.retryNow();
  }

  open(peer: PeerRow, attached?: LinkStream): void {
    this.#byId.set(peer.id, new Uplink(this.#daemon, peer, attached));
  }

  close(id: string): void {
    this.#byId.get(id)?.close();
    this.#byId.delete(id);
  }

  closeAll(): void {
    for (const id of this.#byId.keys()) this.close(id);
  }

  find(id: string | null): Uplink | undefined {
    return id === null ? undefined : this.#byId.get(id);
  }

  isUp(id: string | null): boolean {
    return this.find(id)?.isUp ?? false;
  }

  named(name: string): PeerRow {
    const links = this.#daemon.store.peers.links();
    const link = links.find((each) => each.name === name);
    if (link) return link;
    const suggestion = didYouMean(
      name,
      links.map((each) => each.name as string),
    );
    throw new SaidsoError(
      'not_found',
      `There is no link ${name}.${suggestion}`,
      'See `saidso link list`, or add it with `saidso link add`.',
    );
  }

  view(peer: PeerRow): Link {
    const failure = this.find(peer.id)?.lastFailure;
    return {
      name: peer.name as string,
      state: this.isUp(peer.id) ? 'up' : 'down',
      command: (JSON.parse(peer.route as string) as Route).command,
      lastError: failure ? { message: failure.message, next: failure.next } : null,
      queued: peer.sent - peer.acknowledged,
      queuedBytes: peer.queuedBytes,
      workers: this.#daemon.store.workers.presentAt(peer.id).length,
    };
  }
}
