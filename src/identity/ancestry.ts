import { isDeepStrictEqual } from 'node:util';
import { LIMITS } from '../../protocol/limits.ts';
import type { Ancestor, Chain, SharedHost } from '../rules/process.ts';
import { matchSharedHost } from '../rules/shared-hosts.ts';
import type { ProcessHandle } from './kernel.ts';
import type { Processes } from './processes.ts';

const ATTEMPTS = 8;

const lastSeen = new WeakMap<ProcessHandle, Ancestor>();

/** Returns the cached record of a process if nothing has changed, so that many callers under one shell share one copy. */
function intern(life: ProcessHandle, fresh: Ancestor): Ancestor {
  const known = lastSeen.get(life);
  if (known && isDeepStrictEqual(known, fresh)) return known;
  lastSeen.set(life, fresh);
  return fresh;
}

/** A process and its ancestors. The chain is cached until one of its members exits. */
export class Ancestry {
  readonly #processes: Processes;
  readonly #start: ProcessHandle | null;
  readonly #sharedHosts: readonly SharedHost[];
  #parents: ProcessHandle[] = [];
  #chain: Chain = [];
  #isStale: () => boolean = () => false;

  /** Takes ownership of the caller's reference to `start`. */
  constructor(processes: Processes, start: ProcessHandle | null, sharedHosts: readonly SharedHost[]) {
    this.#processes = processes;
    this.#start = start;
    this.#sharedHosts = sharedHosts;
    if (start) this.#isStale = () => true;
  }

  /** Returns the same array until a member exits. Empty once the starting process has exited. */
  get chain(): Chain {
    if (this.#isStale()) this.#refresh(this.#start as ProcessHandle);
    return this.#chain;
  }

  /** Returns a function that says whether any member up to and including `top` has exited. Valid until `chain` is next read. */
  exitProbe(top: Ancestor | undefined): () => boolean {
    if (!top) return () => false;
    return this.#processes.kernel.exitProbe([this.#start as ProcessHandle, ...this.#parents.slice(0, this.#chain.indexOf(top))]);
  }

  close(): void {
    this.#reset();
    if (this.#start) this.#processes.release(this.#start);
  }

  #releaseParents(): void {
    for (const life of this.#parents.splice(0)) this.#processes.release(life);
  }

  #reset(): void {
    this.#releaseParents();
    this.#chain = [];
    this.#isStale = () => false;
  }

  #refresh(start: ProcessHandle): void {
    // Replace the old probe first: the loop closes the descriptors that it polls, and a walk may throw.
    this.#isStale = () => true;
    for (let attempt = 0; attempt < ATTEMPTS && !start.hasExited(); attempt++) {
      this.#releaseParents();
      const chain = this.#walk(start);
      const isStale = this.#processes.kernel.exitProbe([start, ...this.#parents]);
      // If every member is still alive after the walk, no pid was reused, so all facts came from the right processes.
      if (chain && !isStale()) {
        this.#chain = chain;
        this.#isStale = isStale;
        return;
      }
    }
    this.#reset();
  }

  /** Null if the process tree changed during the walk. */
  #walk(start: ProcessHandle): Chain | null {
    const { kernel } = this.#processes;
    const chain: Ancestor[] = [];
    for (let life: ProcessHandle | null = start; life && chain.length < LIMITS.ancestryDepth; ) {
      const state = kernel.state(life.pid);
      if (!state) return null;
      const sharedHost = matchSharedHost(state, this.#sharedHosts);
      chain.push(intern(life, { ...state, incarnation: life.incarnation, sharedHost }));
      if (sharedHost || state.parent === 0) break;
      life = this.#processes.hold(state.parent);
      if (life) this.#parents.push(life);
      // PID reuse: the parent may have exited before its handle was opened. If so, the child has been reparented.
      if (kernel.parentOf(state.pid) !== state.parent) return null;
    }
    return chain;
  }
}

/** The current chain of a pid. Empty if there is no such process. */
export function chainOf(processes: Processes, pid: number, sharedHosts: readonly SharedHost[]): Chain {
  const ancestry = new Ancestry(processes, processes.hold(pid), sharedHosts);
  try {
    return ancestry.chain;
  } finally {
    ancestry.close();
  }
}
