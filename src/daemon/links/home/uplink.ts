import { existsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { SaidsoError } from '../../../../protocol/errors.ts';
import type { Method, Params, Result } from '../../../../protocol/methods.ts';
import type { DownItem } from '../../../../protocol/relay.ts';
import { savedEnvironment } from '../../../process/environments.ts';
import type { RemoteRow } from '../../../store/remotes.ts';
import { dial } from '../../../transport/socket.ts';
import type { Context } from '../../context.ts';
import { commit, commitWithRetry } from '../../ledger/transactions.ts';
import { linkErrors, NEEDS_A_PERSON } from '../../wording/links.ts';
import { requestErrors } from '../../wording/requests.ts';
import { announceLink, applySignOfLife, takeObservation } from './observations.ts';
import { LinkStream, PULL_MS, type Route } from './stream.ts';

type History = Omit<Params<'relay_attach'>, 'homeId' | 'link' | 'otherLinks'>;

const FIRST_RETRY_MS = 100;
const LONGEST_RETRY_MS = 10_000;
const LONGEST_RETRY_FOR_A_PERSON_MS = 300_000;
/** The backoff resets after a connection that lasted this long, or that delivered an observation. */
const STABLE_MS = 1000;

/** Opens a connection. The remote host checks that its identity and sequence numbers match `history`. */
export async function attachLink(
  ctx: Context,
  link: string,
  route: Route,
  history: History,
): Promise<{ stream: LinkStream; farHomeId: string }> {
  const stream = await LinkStream.open({ ...route, cwd: existsSync(route.cwd) ? route.cwd : '/' });
  try {
    const { remotes } = ctx.store;
    const home = await commit(ctx, () => ({ homeId: remotes.ownHomeId(), otherLinks: remotes.links().map(({ id }) => id) }));
    const { farHomeId } = await stream.request('relay_attach', { link, ...home, ...history });
    return { stream, farHomeId };
  } catch (error) {
    stream.close();
    throw error;
  }
}

/** Keeps one link open: pushes orders, pulls observations, and reconnects after every failure. */
export class Uplink {
  readonly id: string;
  readonly name: string;
  isUp = false;
  lastFailure: SaidsoError | undefined;
  readonly #ctx: Context;
  readonly #latestAgent: () => string | undefined;
  readonly #route: Route;
  #stream: LinkStream | undefined;
  #wakePusher: () => void = () => {};
  /** Ends the pause before the next try. */
  #backoff = new AbortController();
  #hasDelivered = false;
  #isClosed = false;

  constructor(ctx: Context, latestAgent: () => string | undefined, remote: RemoteRow, attached: LinkStream | undefined) {
    this.#ctx = ctx;
    this.#latestAgent = latestAgent;
    this.id = remote.id;
    this.name = remote.name as string;
    this.#route = JSON.parse(remote.route as string);
    this.#keepOpen(attached);
  }

  push(): void {
    this.#wakePusher();
  }

  retryNow(): void {
    this.#backoff.abort();
  }

  /** For requests that cannot be queued. Fails at once if the link is down. */
  request<M extends Method>(method: M, params: Params<M>): Promise<Result<M>> {
    if (this.isUp && this.#stream) return this.#stream.request(method, params);
    return Promise.reject(linkErrors.down(this.name, this.lastFailure));
  }

  close(): void {
    this.#isClosed = true;
    this.isUp = false;
    this.#stream?.close();
  }

  async #keepOpen(attached: LinkStream | undefined): Promise<void> {
    for (let [stream, failures] = [attached, 0]; !this.#isClosed; stream = undefined) {
      let openedAt = Number.POSITIVE_INFINITY;
      this.#backoff = new AbortController();
      try {
        this.#stream = stream ?? (await this.#reattach());
        openedAt = performance.now();
        if (!this.#isClosed) await Promise.all([this.#pullAll(this.#stream), this.#pushAll(this.#stream)]);
      } catch (error) {
        if (!this.#isClosed) this.#goDown(error);
      }
      this.#stream?.close();
      this.#stream = undefined;
      this.#wakePusher();
      failures = this.#hasDelivered || performance.now() - openedAt > STABLE_MS ? 0 : failures + 1;
      this.#hasDelivered = false;
      const needsPerson = this.lastFailure !== undefined && NEEDS_A_PERSON.has(this.lastFailure);
      const delayMs = Math.min(FIRST_RETRY_MS * 2 ** failures, needsPerson ? LONGEST_RETRY_FOR_A_PERSON_MS : LONGEST_RETRY_MS);
      await sleep(delayMs * (0.5 + Math.random() / 2), undefined, { signal: this.#backoff.signal }).catch(() => {});
    }
  }

  async #reattach(): Promise<LinkStream> {
    const { otherHomeId: farHomeId, sent, acknowledged, received, lastReceivedId } = await this.#withRemote((remote) => remote);
    const history = { farHomeId, sent, acknowledged, received, lastReceivedId };
    return (await attachLink(this.#ctx, this.id, { ...this.#route, env: await this.#environment() }, history)).stream;
  }

  /** The environment of `link add`. If its ssh-agent has ended, the most recent caller's agent is used. */
  async #environment(): Promise<Route['env']> {
    // A link that was added under database format 1 has no file, and keeps a few variables in its route.
    const env = savedEnvironment(this.#ctx.home, this.id)?.env ?? { ...(process.env as Route['env']), ...this.#route.env };
    const agent = this.#latestAgent();
    if (!agent || !env.SSH_AUTH_SOCK) return env;
    const connection = await dial(env.SSH_AUTH_SOCK).catch(() => null);
    connection?.destroy();
    return connection ? env : { ...env, SSH_AUTH_SOCK: agent };
  }

  /** Resolves once everything that `body` read and wrote is on disk. Only then may the remote host be told of it. */
  #withRemote<T>(body: (remote: RemoteRow) => T): Promise<T> {
    return commit(this.#ctx, () => {
      const remote = this.#ctx.store.remotes.find(this.id);
      if (!remote) throw linkErrors.closed();
      return body(remote);
    });
  }

  async #pullAll(stream: LinkStream): Promise<void> {
    for (let after = await this.#withRemote((remote) => remote.received); this.#stream === stream; ) {
      const before = after;
      const { items, signs, more } = await stream.request('relay_pull', { after, timeoutMs: this.isUp ? PULL_MS : 0 });
      after = await this.#withRemote((remote) => {
        let { received, lastReceivedId } = remote;
        for (const item of items.filter(({ seq }) => seq > remote.received)) {
          if (item.seq !== received + 1) throw linkErrors.skipped(received, item.seq);
          takeObservation(this.#ctx, remote, item);
          [received, lastReceivedId] = [item.seq, item.id];
        }
        if (received > remote.received) this.#ctx.store.remotes.update(remote.id, { received, lastReceivedId });
        for (const sign of signs) applySignOfLife(this.#ctx, remote, sign);
        return received;
      });
      this.#hasDelivered ||= after > before;
      // The link is up only once the backlog is applied. Otherwise a worker that died meanwhile would show as alive.
      if (!this.isUp && !more && this.#stream === stream) this.#setIsUp(true);
    }
  }

  async #pushAll(stream: LinkStream): Promise<void> {
    const { store, waiters } = this.#ctx;
    while (this.#stream === stream) {
      const woken = new Promise<void>((resolve) => {
        this.#wakePusher = resolve;
      });
      const items = await this.#withRemote((remote) => store.remotes.queued<DownItem>(remote.id, remote.acknowledged));
      if (items.length === 0) await woken;
      else {
        const { received } = await stream.request('relay_push', { items });
        if (received !== items.at(-1)?.seq) throw linkErrors.notTaken();
        await this.#withRemote((remote) => store.remotes.acknowledge(remote, received));
        waiters.wake(this.id);
      }
    }
  }

  #goDown(err: unknown): void {
    const { log, home } = this.#ctx;
    if (!(err instanceof SaidsoError)) log.error({ err, link: this.name }, 'a link failed');
    this.lastFailure = err instanceof SaidsoError ? err : requestErrors.internal(home);
    this.#setIsUp(false);
  }

  #setIsUp(isUp: boolean): void {
    const ctx = this.#ctx;
    if (isUp !== this.isUp) ctx.log.info({ link: this.name }, isUp ? 'link up' : 'link down');
    this.isUp = isUp;
    commitWithRetry(ctx, () => announceLink(ctx, this.id, this.isUp ? undefined : this.lastFailure));
    ctx.waiters.wake(this.id);
    if (isUp) ctx.notices.emit('links');
  }
}
