// Finds every process that a launched process has started: its descendants, orphans that are still in one of the tree's sessions,
// and orphans that still have its marker variable. Each member has an open handle, so PID reuse cannot misdirect a signal.
// Two kinds of orphan cannot be found: one that has left the session and cleared its environment, and one that has only cleared
// its environment, if the root died while no daemon ran.
import { type ProcessState, programName } from '../rules/process.ts';
import type { Census } from './census.ts';
import type { ProcessEntry, ProcessHandle } from './kernel.ts';
import type { Processes } from './processes.ts';

export interface TreeBounds {
  /** The launched process, which may have exited. It leads its own session, so every process in that session descends from it. */
  root: { pid: number; incarnation: string };
  /** In herdr, the live shell that keeps the pane open. That shell leads the session instead of the root. */
  holder?: number | undefined;
  /** When the root was last known to be alive, by `Kernel.clock`. An older orphan proves that the session id was not reused. */
  aliveAt: number | null;
  /** The pids that may have inherited the tree's orphans: init and possible subreapers. */
  reapers: number[];
  /** Recognises an orphan that has also left the session, by its inherited environment. */
  isMarked(environment: Record<string, string>): boolean;
  /** Excludes a process and all its descendants from the tree. */
  isSpared(state: ProcessState, incarnation: string): boolean;
}

interface Member {
  life: ProcessHandle;
  state: ProcessState;
}

export class Tree {
  readonly #processes: Processes;
  readonly #bounds: TreeBounds;
  #members = new Map<number, Member>();
  /** Kept between surveys, because a spared process may not be found again once its parent has exited. */
  readonly #spared = new Map<number, { state: ProcessState; incarnation: string }>();

  constructor(processes: Processes, bounds: TreeBounds) {
    this.#processes = processes;
    this.#bounds = bounds;
    const life = processes.holdExactly(bounds.root.pid, bounds.root.incarnation);
    const state = life && processes.kernel.state(life.pid);
    if (life && state) this.#members.set(life.pid, { life, state });
    else if (life) processes.release(life);
  }

  /** The number of members at the last `survey`. */
  get size(): number {
    return this.#members.size;
  }

  hasChanged(): boolean {
    return [...this.#members.values()].some(({ life }) => life.hasExited());
  }

  /** Drops the members that have exited, and adds new ones. Returns the new members. */
  survey(census: Census): { life: ProcessHandle; isOrphan: boolean }[] {
    const before = this.#members;
    this.#members = new Map();
    try {
      // Revisit every known member, even one that has been reparented. The map lists parents before their children.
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

  /** Describes the members that are still running, and the topmost spared processes. */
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
    const { reapers, isMarked, root, holder, aliveAt } = this.#bounds;
    const orphans = reapers.flatMap((heir) => census.childrenOf(heir));
    const olderOrphans = orphans.filter(
      ({ session, startedAt }) => session === root.pid && aliveAt !== null && startedAt <= aliveAt,
    );
    const known = [...[...before.values(), ...this.#members.values()].map(({ state }) => state), ...olderOrphans];
    // A session's id is its leader's pid. If a live process outside the tree has that pid, the session is not the tree's.
    const isForeign = (session: number): boolean =>
      session !== holder && !this.#members.has(session) && this.#isRunning(census, session);
    const sessions = new Set(known.map(({ session }) => session).filter((session) => !isForeign(session)));
    if (holder) sessions.add(holder);
    const isOurs = ({ pid, session }: ProcessEntry): boolean =>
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

  /** Adds a process and its descendants. The census may be stale, so `belongs` is checked after each handle is opened. */
  #visit(census: Census, first: number, belongs: (state: ProcessState) => boolean): void {
    const pending = [{ pid: first, belongs }];
    for (const next of pending) {
      const life = this.#admit(next.pid, next.belongs);
      if (!life) continue;
      const isChild = ({ parent }: ProcessState): boolean => parent === life.pid && !life.hasExited();
      for (const { pid } of census.childrenOf(life.pid)) pending.push({ pid, belongs: isChild });
    }
  }

  #admit(pid: number, belongs: (state: ProcessState) => boolean): ProcessHandle | undefined {
    const { root, isSpared } = this.#bounds;
    const life = this.#members.has(pid) ? null : this.#processes.hold(pid);
    if (!life) return undefined;
    const state = this.#processes.kernel.state(pid);
    // If the process is still alive after these reads, its pid was not reused during them.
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
