import { existsSync } from 'node:fs';
import type { Link } from '../../../../protocol/objects.ts';
import type { RemoteRow } from '../../../store/remotes.ts';
import { lineageOf, workersAmong } from '../../access/lineage.ts';
import type { Context } from '../../context.ts';
import { waitUntil } from '../../ledger/waiters.ts';
import { linkErrors } from '../../wording/links.ts';
import type { LinkStream, Route } from './stream.ts';
import { Uplink } from './uplink.ts';

const OPENING_MS = 10_000;

/** The links that this home keeps open to far hosts. */
export class OutboundLinks {
  /** The ssh-agent socket of the most recent caller that had one and was not a worker. */
  #latestAgent: string | undefined;
  readonly #ctx: Context;
  readonly #byId = new Map<string, Uplink>();

  constructor(ctx: Context) {
    this.#ctx = ctx;

    ctx.notices.on('queued', (id) => this.find(id)?.push());
  }

  /** Remembers the caller's ssh-agent. If it is new, retries the links at once, because they may be down for lack of one. */
  noteCallerSshAgent(pid: number): void {
    if (this.#byId.size === 0) return;
    const agent = this.#ctx.processes.kernel.environment(pid).SSH_AUTH_SOCK;
    if (!agent || agent === this.#latestAgent || !existsSync(agent)) return;
    if (workersAmong(this.#ctx, lineageOf(this.#ctx, pid)).length > 0) return;
    this.#latestAgent = agent;
    for (const link of this.#byId.values()) link.retryNow();
  }

  open(remote: RemoteRow, attached?: LinkStream): void {
    this.#byId.set(remote.id, new Uplink(this.#ctx, () => this.#latestAgent, remote, attached));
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

  /** Waits for a link's first connection attempt to end, as after a restart. The link that it returns may be down. */
  async opened(id: string): Promise<Uplink> {
    const link = this.find(id);
    if (!link) throw linkErrors.removed();
    return waitUntil(this.#ctx, { topics: [id], timeoutMs: OPENING_MS }, (isLast) =>
      link.isUp || link.lastFailure || isLast ? link : undefined,
    );
  }

  isUp(id: string | null): boolean {
    return this.find(id)?.isUp ?? false;
  }

  named(name: string): RemoteRow {
    const links = this.#ctx.store.remotes.links();
    const link = links.find((each) => each.name === name);
    if (link) return link;
    throw linkErrors.unknown(
      name,
      links.map((each) => each.name as string),
    );
  }

  view(remote: RemoteRow): Link {
    const failure = this.find(remote.id)?.lastFailure;
    return {
      name: remote.name as string,
      state: this.isUp(remote.id) ? 'up' : 'down',
      command: (JSON.parse(remote.route as string) as Route).command,
      lastError: failure ? { code: failure.code, message: failure.message, next: failure.next } : null,
      queued: remote.sent - remote.acknowledged,
      queuedBytes: remote.queuedBytes,
      workers: this.#ctx.store.workers.presentAt(remote.id).length,
    };
  }
}
