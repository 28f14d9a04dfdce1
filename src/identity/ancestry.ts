import { isDeepStrictEqual } from 'node:util';
import { LIMITS } from '../../protocol/limits.ts';
import type { Ancestor, Chain, SharedHost } from '../rules/process.ts';
import { matchSharedHost } from '../rules/shared-hosts.ts';
import type { Life } from './kernel.ts';
import type { Processes } from './processes.ts';

const ATTEMPTS = 8;

const lastSeen = new WeakMap<Life, Ancestor>();

/** Reuses the last record of a process if nothing has changed, so that many callers under one shell share one copy. */
function intern(life: Life, fresh: Ancestor): Ancestor {
  const known = lastSeen.get(life);
  if (known && isDeepStrictEqual(known, fresh)) return known;
  lastSeen.set(life, fresh);
  return fresh;
}

/** The chain above one process, walked once and walked again only when a member has exited. */
export class Ancestry {
  readonly #processes: Processes;
  readonly #start: Life | null;
  readonly #sharedHosts: readonly SharedHost[];
  #parents: Life[] = [];
  #chain: Chain = [];
  #isBroken: () => boolean = () => false;

  /** Takes over the caller's hold on `start`. */
  constructor(processes: Processes, start: Life | null, sharedHosts: readonly SharedHost[]) {
    this.#processes = processes;
    this.#start = start;
    this.#sharedHosts = sharedHosts;
    if (start) this.#isBroken = () => true;
  }

  /** Returns the same array until a member exits. Empty once the process itself is gone. */
  get chain(): Chain {
    if (this.#isBroken()) this.#refresh(this.#start as Life);
    return this.#chain;
  }

  /** Whether a member of the present chain, up to and including `top`, has exited. Valid until `chain` is next read. */
  exitProbe(top: Ancestor | undefined): () => boolean {
    if (!top) return () => false;
    return this.#processes.kernel.exitProbe([this.#start as Life, ...this.#parents.slice(0, this.#chain.indexOf(top))]);
  }

  close(): void {
    this.#forget();
    if (this.#start) this.#processes.release(this.#start);
  }

  #releaseParents(): void {
    for (const life of this.#parents.splice(0)) this.#processes.release(life);
  }

  #forget(): void {
    this.#releaseParents();
    this.#chain = [];
    this.#isBroken = () => false;
  }

  #refresh(start: Life): void {
    // Until a walk succeeds, the old probe would poll descriptors that have been closed.
    this.#isBroken = () => true;
    for (let attempt = 0; attempt < ATTEMPTS && !start.hasExited(); attempt++) {
      this.#releaseParents();
      const chain = this.#walk(start);
      const isBroken = this.#processes.kernel.exitProbe([start, ...this.#parents]);
      // Gather, then check: if every member is still alive, each fact was read from the process that we hold.
      if (chain && !isBroken()) {
        this.#chain = chain;
        this.#isBroken = isBroken;
        return;
      }
    }
    this.#forget();
  }

  /** Null when the tree changed under the walk. */
  #walk(start: Life): Chain | null {
    const { kernel } = this.#processes;
    const chain: Ancestor[] = [];
    for (let life: Life | null = start; life && chain.length < LIMITS.ancestryDepth; ) {
      const state = kernel.state(life.pid);
      if (!state) return null;
      const sharedHost = matchSharedHost(state, this.#sharedHosts);
      chain.push(intern(life, { ...state, incarnation: life.incarnation, sharedHost }));
      if (sharedHost || state.parent === 0) break;
      life = this.#processes.hold(state.parent);
      if (life) this.#parents.push(life);
      // The parent may have exited, and its pid been reused, before we took hold. The child would have a new parent then.
      if (kernel.parentOf(state.pid) !== state.parent) return null;
    }
    return chain;
  }
}

/** The chain above a pid at this moment; empty if there is no such process. */
export function chainOf(processes: Processes, pid: number, sharedHosts: readonly SharedHost[]): Chain {
  const ancestry = new Ancestry(processes, processes.hold(pid), sharedHosts);
  try {
    return ancestry.chain;
  } finally {
    ancestry.close();
  }
}
