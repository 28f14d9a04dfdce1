import { existsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { SaidsoError } from '../../../../protocol/errors.ts';
import type { Method, Params, Result } from '../../../../protocol/methods.ts';
import type { DownItem } from '../../../../protocol/relay.ts';
import { FEATURES } from '../../../../protocol/traits.ts';
import type { RemoteRow } from '../../../store/remotes.ts';
import type { Context } from '../../context.ts';
import { commit, commitWithRetry } from '../../ledger/transactions.ts';
import { linkFailure } from '../failure.ts';
import { NEEDS_A_PERSON } from './diagnose.ts';
import type { LinkEnvironments } from './environments.ts';
import { announceLink, takeObservation, takeSign } from './observations.ts';
import { LinkStream, PULL_MS, type Route } from './stream.ts';

type History = Omit<Params<'relay_attach'>, 'homeId' | 'link' | 'otherLinks'>;

const FIRST_RETRY_MS = 100;
const LONGEST_RETRY_MS = 10_000;
const LONGEST_RETRY_FOR_A_PERSON_MS = 300_000;
/** A link that stood this long, or carried something, starts its back-off afresh. */
const STEADY_MS = 1000;

/** Opens a link, and has the far host check that it is the one we left. */
export async function attach(
  ctx: Context,
  link: string,
  route: Route,
  history: History,
): Promise<{ stream: LinkStream; farHomeId: string; features: string }> {
  const stream = await LinkStream.open({ ...route, cwd: existsSync(route.cwd) ? route.cwd : '/' });
  try {
    const { remotes } = ctx.store;
    const home = await commit(ctx, () => ({ homeId: remotes.ownHomeId(), otherLinks: remotes.links().map(({ id }) => id) }));
    const { farHomeId, features = [] } = await stream.request('relay_attach', {
      link,
      ...home,
      ...history,
      features: [...FEATURES],
    });
    return { stream, farHomeId, features: JSON.stringify(features) };
  } catch (error) {
    stream.close();
    throw error;
  }
}

/** Keeps one link open for as long as it exists: pushes orders, pulls observations, and comes back after every failure. */
export class Uplink {
  isUp = false;
  lastFailure: SaidsoError | undefined;
  readonly #ctx: Context;
  readonly #environments: LinkEnvironments;
  readonly #id: string;
  readonly #name: string;
  readonly #route: Route;
  #stream: LinkStream | undefined;
  #wakePusher: () => void = () => {};
  /** Ends the pause before the next try. */
  #hurry = new AbortController();
  #hasCarried = false;
  #isClosed = false;

  constructor(ctx: Context, environments: LinkEnvironments, remote: RemoteRow, attached: LinkStream | undefined) {
    this.#ctx = ctx;
    this.#environments = environments;
    this.#id = remote.id;
    this.#name = remote.name as string;
    this.#route = JSON.parse(remote.route as string);
    this.#keepOpen(attached);
  }

  push(): void {
    this.#wakePusher();
  }

  retryNow(): void {
    this.#hurry.abort();
  }

  /** For what needs the far host now, and cannot be queued. */
  request<M extends Method>(method: M, params: Params<M>): Promise<Result<M>> {
    if (this.isUp && this.#stream) return this.#stream.request(method, params);
    const { message = 'It is being opened.', next = 'saidso link list' } = this.lastFailure ?? {};
    return Promise.reject(linkFailure(`The link ${this.#name} is down. ${message}`, next));
  }

  close(): void {
    this.#isClosed = true;
    this.isUp = false;
    this.#stream?.close();
  }

  async #keepOpen(attached: LinkStream | undefined): Promise<void> {
    for (let [stream, failures] = [attached, 0]; !this.#isClosed; stream = undefined) {
      let openedAt = Number.POSITIVE_INFINITY;
      this.#hurry = new AbortController();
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
      failures = this.#hasCarried || performance.now() - openedAt > STEADY_MS ? 0 : failures + 1;
      this.#hasCarried = false;
      const needsPerson = this.lastFailure !== undefined && NEEDS_A_PERSON.has(this.lastFailure);
      const delayMs = Math.min(FIRST_RETRY_MS * 2 ** failures, needsPerson ? LONGEST_RETRY_FOR_A_PERSON_MS : LONGEST_RETRY_MS);
      await sleep(delayMs * (0.5 + Math.random() / 2), undefined, { signal: this.#hurry.signal }).catch(() => {});
    }
  }

  async #reattach(): Promise<LinkStream> {
    const { otherHomeId: farHomeId, sent, acknowledged, received, lastReceivedId } = await this.#withRemote((remote) => remote);
    const route = { ...this.#route, env: await this.#environments.current(this.#id, this.#route) };
    const { stream, features } = await attach(this.#ctx, this.#id, route, {
      farHomeId,
      sent,
      acknowledged,
      received,
      lastReceivedId,
    });
    // From here on, a failure closes it.
    this.#stream = stream;
    await this.#withRemote((remote) => remote.features === features || this.#ctx.store.remotes.update(remote.id, { features }));
    return stream;
  }

  /** Resolves once what `body` saw and did is on disk. Only then may the far host hear of it. */
  #withRemote<T>(body: (remote: RemoteRow) => T): Promise<T> {
    return commit(this.#ctx, () => {
      const remote = this.#ctx.store.remotes.find(this.#id);
      if (!remote) throw linkFailure('The link was removed.', 'saidso link list');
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
          if (item.seq !== received + 1)
            throw linkFailure(`The host skipped from change ${received} to ${item.seq}.`, 'Remove the link and add it again.');
          takeObservation(this.#ctx, remote, item);
          [received, lastReceivedId] = [item.seq, item.id];
        }
        if (received > remote.received) this.#ctx.store.remotes.update(remote.id, { received, lastReceivedId });
        for (const sign of signs) takeSign(this.#ctx, remote, sign);
        return received;
      });
      this.#hasCarried ||= after > before;
      // Up only once we have caught up, or a worker that died meanwhile would show as alive.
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
        if (received !== items.at(-1)?.seq)
          throw linkFailure('The host did not take what it was sent.', 'See the log of its daemon.');
        await this.#withRemote((remote) => store.remotes.acknowledge(remote, received));
        waiters.wake(this.#id);
      }
    }
  }

  #goDown(err: unknown): void {
    const { log, home } = this.#ctx;
    if (!(err instanceof SaidsoError)) log.error({ err, link: this.#name }, 'a link failed');
    this.lastFailure = err instanceof SaidsoError ? err : linkFailure('The daemon met an internal error.', `See ${home.log}`);
    this.#setIsUp(false);
  }

  #setIsUp(isUp: boolean): void {
    const ctx = this.#ctx;
    if (isUp !== this.isUp) ctx.log.info({ link: this.#name }, isUp ? 'link up' : 'link down');
    this.isUp = isUp;
    commitWithRetry(ctx, () => announceLink(ctx, this.#id, this.isUp ? undefined : this.lastFailure));
    ctx.waiters.wake(this.#id);
    if (isUp) ctx.notices.emit('links');
  }
}
