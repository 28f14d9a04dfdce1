import { existsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { SaidsoError } from '../../../protocol/errors.ts';
import type { Method, Params, Result } from '../../../protocol/methods.ts';
import type { DownItem } from '../../../protocol/relay.ts';
import { linkFailure, NEEDS_A_PERSON } from '../../relay/diagnose.ts';
import { LinkStream, PULL_MS, type Route } from '../../relay/stream.ts';
import type { PeerRow } from '../../store/peers.ts';
import { durably, insist } from '../background.ts';
import type { Daemon } from '../daemon.ts';
import { announceLink, takeObservation, takeSign } from './observations.ts';

type History = Omit<Params<'relay_attach'>, 'homeId' | 'link' | 'otherLinks'>;

const FIRST_RETRY_MS = 100;
const LONGEST_RETRY_MS = 10_000;
const LONGEST_RETRY_FOR_A_PERSON_MS = 300_000;
/** A link that stood this long, or carried something, starts its back-off afresh. */
const STEADY_MS = 1000;

/** Opens a link, and has the far host check that it is the one we left. */
export async function attach(
  daemon: Daemon,
  link: string,
  route: Route,
  history: History,
): Promise<{ stream: LinkStream; farHomeId: string }> {
  const stream = await LinkStream.open({ ...route, cwd: existsSync(route.cwd) ? route.cwd : '/' });
  try {
    const { peers } = daemon.store;
    const home = await durably(daemon, () => ({ homeId: peers.ownHomeId(), otherLinks: peers.links().map(({ id }) => id) }));
    return { stream, ...(await stream.request('relay_attach', { link, ...home, ...history })) };
  } catch (error) {
    stream.close();
    throw error;
  }
}

/** Keeps one link open for as long as it exists: pushes orders, pulls observations, and comes back after every failure. */
export class Uplink {
  isUp = false;
  lastFailure: SaidsoError | undefined;
  readonly #daemon: Daemon;
  readonly #id: string;
  readonly #name: string;
  readonly #route: Route;
  #stream: LinkStream | undefined;
  #wakePusher: () => void = () => {};
  /** Ends the pause before the next try. */
  #hurry = new AbortController();
  #hasCarried = false;
  #isClosed = false;

  constructor(daemon: Daemon, peer: PeerRow, attached: LinkStream | undefined) {
    this.#daemon = daemon;
    this.#id = peer.id;
    this.#name = peer.name as string;
    this.#route = JSON.parse(peer.route as string);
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
    const { otherHomeId: farHomeId, sent, acknowledged, received, lastReceivedId } = await this.#withPeer((peer) => peer);
    const route = { ...this.#route, env: await this.#daemon.links.environments.current(this.#id, this.#route) };
    return (await attach(this.#daemon, this.#id, route, { farHomeId, sent, acknowledged, received, lastReceivedId })).stream;
  }

  /** Resolves once what `body` saw and did is on disk. Only then may the far host hear of it. */
  #withPeer<T>(body: (peer: PeerRow) => T): Promise<T> {
    return durably(this.#daemon, () => {
      const peer = this.#daemon.store.peers.find(this.#id);
      if (!peer) throw linkFailure('The link was removed.', 'saidso link list');
      return body(peer);
    });
  }

  async #pullAll(stream: LinkStream): Promise<void> {
    for (let after = await this.#withPeer((peer) => peer.received); this.#stream === stream; ) {
      const before = after;
      const { items, signs, more } = await stream.request('relay_pull', { after, timeoutMs: this.isUp ? PULL_MS : 0 });
      after = await this.#withPeer((peer) => {
        let { received, lastReceivedId } = peer;
        for (const item of items.filter(({ seq }) => seq > peer.received)) {
          if (item.seq !== received + 1)
            throw linkFailure(`The host skipped from change ${received} to ${item.seq}.`, 'Remove the link and add it again.');
          takeObservation(this.#daemon, peer, item);
          [received, lastReceivedId] = [item.seq, item.id];
        }
        if (received > peer.received) this.#daemon.store.peers.update(peer.id, { received, lastReceivedId });
        for (const sign of signs) takeSign(this.#daemon, peer, sign);
        return received;
      });
      this.#hasCarried ||= after > before;
      // Up only once we have caught up, or a worker that died meanwhile would show as alive.
      if (!this.isUp && !more && this.#stream === stream) this.#setUp(true);
    }
  }

  async #pushAll(stream: LinkStream): Promise<void> {
    const { store, waiters } = this.#daemon;
    while (this.#stream === stream) {
      const woken = new Promise<void>((resolve) => {
        this.#wakePusher = resolve;
      });
      const items = await this.#withPeer((peer) => store.peers.queued<DownItem>(peer.id, peer.acknowledged));
      if (items.length === 0) await woken;
      else {
        const { received } = await stream.request('relay_push', { items });
        if (received !== items.at(-1)?.seq)
          throw linkFailure('The host did not take what it was sent.', 'See the log of its daemon.');
        await this.#withPeer((peer) => store.peers.acknowledge(peer, received));
        waiters.wake(this.#id);
      }
    }
  }

  #goDown(err: unknown): void {
    const { log, home } = this.#daemon;
    if (!(err instanceof SaidsoError)) log.error({ err, link: this.#name }, 'a link failed');
    this.lastFailure = err instanceof SaidsoError ? err : linkFailure('The daemon met an internal error.', `See ${home.log}`);
    this.#setUp(false);
  }

  #setUp(isUp: boolean): void {
    const daemon = this.#daemon;
    if (isUp !== this.isUp) daemon.log.info({ link: this.#name }, isUp ? 'link up' : 'link down');
    this.isUp = isUp;
    insist(daemon, () => announceLink(daemon, this.#id, this.isUp ? undefined : this.lastFailure));
    daemon.waiters.wake(this.#id);
  }
}
