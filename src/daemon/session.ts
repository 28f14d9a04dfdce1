import type { Actor } from '../../protocol/objects.ts';
import { Ancestry } from '../identity/ancestry.ts';
import type { Peer } from '../identity/kernel.ts';
import { actorOf, type Caller, identify } from '../rules/caller.ts';
import { type Chain, type SharedHost, tmuxServer } from '../rules/process.ts';
import type { Daemon } from './daemon.ts';
import { tmuxPanesOf } from './terminals.ts';

export interface Identity {
  caller: Caller;
  actor: Actor;
}

/** Who is at the other end of one connection. */
export class Session {
  readonly peerPid: number;
  readonly #daemon: Daemon;
  readonly #ancestry: Ancestry;
  #known: (Identity & { pinsVersion: number; isBroken(): boolean }) | undefined;
  #tmuxPane: { root: string; server: string; id: string } | undefined;
  #paneLookup: Promise<void> | 'done' | undefined;
  #isClosed = false;

  constructor(daemon: Daemon, peer: Peer, sharedHosts: readonly SharedHost[]) {
    this.#daemon = daemon;
    this.peerPid = peer.pid;
    this.#ancestry = new Ancestry(daemon.processes, peer.life && daemon.processes.share(peer.life), sharedHosts);
  }

  get isClosed(): boolean {
    return this.#isClosed;
  }

  /** Asks the kernel whether the chain still stands up to the process that decided. What is above that changes no role. */
  identify(): Identity {
    const { pins } = this.#daemon.store;
    if (this.#known?.pinsVersion === pins.version && !this.#known.isBroken()) return this.#known;
    this.#known = undefined;
    const pane = this.#tmuxPane;
    const caller = identify(this.#ancestry.chain, ({ incarnation }) =>
      pins.of(incarnation, pane?.root === incarnation ? pane : undefined),
    );
    const isBroken = this.#ancestry.exitProbe(caller.decidedBy);
    this.#known = { caller, actor: actorOf(caller, this.peerPid), pinsVersion: pins.version, isBroken };
    return this.#known;
  }

  /** Only tmux knows that a new root sits in a worker's respawned pane. Asking is slow, so it is done once, and only for a stranger. */
  lookUpPane({ role, chain }: Caller): Promise<void> | undefined {
    if (this.#paneLookup) return this.#paneLookup === 'done' ? undefined : this.#paneLookup;
    const server = role === 'stranger' && tmuxServer(chain);
    if (!server || !this.#daemon.store.pins.hasWorkersIn(server.incarnation)) return undefined;
    this.#paneLookup = this.#askTmux(chain, server.incarnation);
    return this.#paneLookup;
  }

  close(): void {
    this.#isClosed = true;
    this.#known = undefined;
    this.#ancestry.close();
  }

  async #askTmux(chain: Chain, server: string): Promise<void> {
    const pane = (await tmuxPanesOf(this.#daemon, chain))?.panes[0];
    this.#tmuxPane = pane && { root: chain.at(-2)?.incarnation as string, server, id: pane.id };
    this.#known = undefined;
    this.#paneLookup = 'done';
  }
}
