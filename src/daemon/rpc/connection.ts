import { Ancestry } from '../../identity/ancestry.ts';
import type { Peer } from '../../identity/kernel.ts';
import { type Caller, identify } from '../../rules/caller.ts';
import { type Chain, paneServer, type SharedHost } from '../../rules/process.ts';
import { requesterOf } from '../access/ownership.ts';
import type { Context, Requester } from '../context.ts';

/** Identifies the process at the other end of one connection. */
export class Connection {
  readonly pid: number;
  readonly #ctx: Context;
  readonly #ancestry: Ancestry;
  #cached: { actor: Requester; pinsVersion: number; isBroken(): boolean } | undefined;
  #pane: { root: string; server: string; id: string } | undefined;
  #paneLookup: Promise<void> | 'done' | undefined;
  #isClosed = false;

  constructor(ctx: Context, peer: Peer, sharedHosts: readonly SharedHost[]) {
    this.#ctx = ctx;
    this.pid = peer.pid;
    this.#ancestry = new Ancestry(ctx.processes, peer.life && ctx.processes.share(peer.life), sharedHosts);
  }

  get isClosed(): boolean {
    return this.#isClosed;
  }

  /** Reuses the last answer until a pin changes, or a process exits between the caller and the ancestor that decided its role. */
  identify(): Requester {
    const { pins } = this.#ctx.store;
    if (this.#cached?.pinsVersion === pins.version && !this.#cached.isBroken()) return this.#cached.actor;
    this.#cached = undefined;
    const pane = this.#pane;
    const caller = identify(this.#ancestry.chain, ({ incarnation }) =>
      pins.of(incarnation, pane?.root === incarnation ? pane : undefined),
    );
    const isBroken = this.#ancestry.exitProbe(caller.decidedBy);
    this.#cached = { actor: requesterOf(caller, this.pid), pinsVersion: pins.version, isBroken };
    return this.#cached.actor;
  }

  /**
   * Asks tmux which pane a stranger is in, because only tmux knows that a new root process is in a worker's respawned pane.
   * Asking is slow, so it is done once per connection.
   */
  lookUpPane({ role, chain }: Caller): Promise<void> | undefined {
    if (this.#paneLookup) return this.#paneLookup === 'done' ? undefined : this.#paneLookup;
    const server = role === 'stranger' && paneServer(chain, 'tmux');
    if (!server || !this.#ctx.store.pins.hasWorkersIn(server.incarnation)) return undefined;
    this.#paneLookup = this.#askTerminal(chain, server.incarnation);
    return this.#paneLookup;
  }

  close(): void {
    this.#isClosed = true;
    this.#cached = undefined;
    this.#ancestry.close();
  }

  async #askTerminal(chain: Chain, server: string): Promise<void> {
    const id = (await this.#ctx.terminals.windows.locate(chain).catch(() => undefined))?.id;
    this.#pane = id ? { root: chain.at(-2)?.incarnation as string, server, id } : undefined;
    this.#cached = undefined;
    this.#paneLookup = 'done';
  }
}
