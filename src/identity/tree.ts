// All that one launched process has started. Each member is held, so a signal can never reach a later owner of its pid.
import { type ProcessState, programName } from '../rules/process.ts';
import type { Census } from './census.ts';
import type { Life, Relations } from './kernel.ts';
import type { Processes } from './processes.ts';

export interface Bounds {
  /** It leads a session of its own, so whatever is in that session descends from it. It may be gone already. */
  root: { pid: number; incarnation: string };
  /** The live process that leads that session in the root's place, only to keep its pane open. */
  holder?: number | undefined;
  /** When the root was last known to live, by the kernel's clock. An orphan that is older proves that the session is the same. */
  aliveAt: number | null;
  /** The pids that can have inherited its orphans. */
  heirs: number[];
  /** Recognises an orphan that has also left the session, by the variables that it inherited. */
  isMarked(environment: Record<string, string>): boolean;
  /** Such a process is no member, and nor is anything below it. */
  isSpared(state: ProcessState, incarnation: string): boolean;
}

interface Member {
  life: Life;
  state: ProcessState;
}

export class Tree {
  readonly #processes: Processes;
  readonly #bounds: Bounds;
  #members = new Map<number, Member>();
  /** Remembered between surveys, because a spared process may not be found again once its parent has exited. */
  readonly #spared = new Map<number, { state: ProcessState; incarnation: string }>();

  constructor(processes: Processes, bounds: Bounds) {
    this.#processes = processes;
    this.#bounds = bounds;
    const life = processes.holdExactly(bounds.root.pid, bounds.root.incarnation);
    const state = life && processes.kernel.state(life.pid);
    if (life && state) this.#members.set(life.pid, { life, state });
    else if (life) processes.release(life);
  }

  /** As of the latest survey. */
  get size(): number {
    return this.#members.size;
  }

  hasChanged(): boolean {
    return [...this.#members.values()].some(({ life }) => life.hasExited());
  }

  /** Lets go of the members that have exited, and takes in new ones. Returns those, and whether each is an orphan. */
  survey(census: Census): { life: Life; isOrphan: boolean }[] {
    const before = this.#members;
    this.#members = new Map();
    try {
      // A member that has left its parent is known by our hold on it. Parents come before their children here.
      for (const { life } of before.values()) if (!life.hasExited()) this.#visit(census, life.pid, () => !life.hasExited());
      for (let size = -1; size !== this.#members.size; ) {
        size = this.#members.size;
        this.#visitOrphans(census, before);
      }
    } finally {
      for (const { life } of before.values()) this.#processes.release(life);
    }
    return [...this.#members.values()]
      .filter(({ life }) => before.get(life.pid)?.life.incarnation !== life.incarnation)
      .map(({ life, state }) => ({ life, isOrphan: !this.#members.has(state.parent) }));
  }

  signal(signal: NodeJS.Signals): void {
    for (const { life } of this.#members.values()) life.signal(signal);
  }

  /** The members that still run, and the topmost of those that were spared. */
  remainder(): { running: string[]; spared: string[] } {
    const describe = ({ state }: { state: ProcessState }): string => `${programName(state)} (pid ${state.pid})`;
    const running = [...this.#members.values()].filter(({ life }) => !life.hasExited());
    const spared = [...this.#spared.values()].filter(({ state, incarnation }) => this.#processes.isAlive(state.pid, incarnation));
    return { running: running.map(describe), spared: spared.map(describe) };
  }

  close(): void {
    for (const { life } of this.#members.values()) this.#processes.release(life);
    this.#members.clear();
  }

  #visitOrphans(census: Census, before: Map<number, Member>): void {
    const { heirs, isMarked, root, holder, aliveAt } = this.#bounds;
    const orphans = heirs.flatMap((heir) => census.childrenOf(heir));
    const elders = orphans.filter(({ session, startedAt }) => session === root.pid && aliveAt !== null && startedAt <= aliveAt);
    const known = [...[...before.values(), ...this.#members.values()].map(({ state }) => state), ...elders];
    // A session's number is its leader's pid. If a stranger has that pid now, the session is that stranger's.
    const isForeign = (session: number): boolean =>
      session !== holder && !this.#members.has(session) && this.#isRunning(census, session);
    const sessions = new Set(known.map(({ session }) => session).filter((session) => !isForeign(session)));
    if (holder) sessions.add(holder);
    const isOurs = ({ pid, session }: Relations): boolean =>
      sessions.has(session) || (isMarked(census.environment(pid)) && (session === pid || !isForeign(session)));
    for (const { pid, parent } of orphans.filter((orphan) => orphan.pid !== holder && isOurs(orphan))) {
      this.#visit(census, pid, (state) => state.parent === parent && (sessions.has(state.session) || this.#isMarkedNow(pid)));
    }
  }

  #isRunning(census: Census, pid: number): boolean {
    const life = census.has(pid) ? this.#processes.hold(pid) : null;
    if (life) this.#processes.release(life);
    return life !== null;
  }

  #isMarkedNow(pid: number): boolean {
    return this.#bounds.isMarked(this.#processes.kernel.environment(pid));
  }

  /** Admits a process and its descendants. The census may be out of date, so `belongs` is asked once the process is held. */
  #visit(census: Census, first: number, belongs: (state: ProcessState) => boolean): void {
    const pending = [{ pid: first, belongs }];
    for (const next of pending) {
      const life = this.#admit(next.pid, next.belongs);
      if (!life) continue;
      const isChild = ({ parent }: ProcessState): boolean => parent === life.pid && !life.hasExited();
      for (const { pid } of census.childrenOf(life.pid)) pending.push({ pid, belongs: isChild });
    }
  }

  #admit(pid: number, belongs: (state: ProcessState) => boolean): Life | undefined {
    const { root, isSpared } = this.#bounds;
    const life = this.#members.has(pid) ? null : this.#processes.hold(pid);
    if (!life) return undefined;
    const state = this.#processes.kernel.state(pid);
    // Still alive after those reads, so they were of the process that we hold.
    if (state && !this.#spared.has(state.parent) && belongs(state) && !life.hasExited()) {
      if (life.incarnation === root.incarnation || !isSpared(state, life.incarnation)) {
        this.#members.set(pid, { life, state });
        return life;
      }
      this.#spared.set(pid, { state, incarnation: life.incarnation });
    }
    this.#processes.release(life);
    return undefined;
  }
}
