// Ends the process tree of a launched worker, a check or a set-up: SIGTERM, a grace period, then SIGKILL. Two kinds of orphan
// cannot be found: one that left the session and cleared its environment, and one that only cleared its environment but whose
// worker died while no daemon ran.

import { LIMITS } from '../../../protocol/limits.ts';
import { markedScript } from '../../home/hints.ts';
import { Census } from '../../identity/census.ts';
import { pidIn } from '../../identity/kernel.ts';
import { Tree, type TreeBounds } from '../../identity/tree.ts';
import { matchSharedHost } from '../../rules/shared-hosts.ts';
import type { ScriptRow } from '../../store/scripts.ts';
import type { WorkerRow } from '../../store/workers.ts';
import { salvageText } from '../../text/salvage.ts';
import { isFromOtherServer, workerMarkedBy } from '../access/attribution.ts';
import { lineageOf } from '../access/lineage.ts';
import type { Context } from '../context.ts';

const TICK_MS = 20;
/** While no process exits, the tree is scanned for new members only this often. */
const TICKS_PER_SURVEY = 25;
const KILL_TIMEOUT_MS = 3000;
const FREEZING_ROUNDS = 5;

/** The root process of a tree, and how to recognise the other members by their environment. */
interface Root extends Pick<TreeBounds, 'holder' | 'aliveAt' | 'isMarked'> {
  pid: number;
  incarnation: string;
  serverPid: number;
  isForeign(environment: Record<string, string>): boolean;
}

function rootOfWorker(ctx: Context, worker: WorkerRow): Root {
  const { launched, paneRoot, incarnation } = worker;
  const isHeld = launched && paneRoot && paneRoot !== incarnation && ctx.processes.isAlive(pidIn(paneRoot), paneRoot);
  return {
    holder: isHeld ? pidIn(paneRoot) : undefined,
    pid: worker.pid as number,
    incarnation: worker.incarnation as string,
    aliveAt: worker.aliveAt,
    serverPid: worker.paneServerPid ?? process.pid,
    isMarked: (environment) => workerMarkedBy(ctx, environment)?.id === worker.id,
    // Spares the panes of a terminal server that the worker started. A worker that is a subreaper inherits their orphans.
    isForeign: (environment) => isFromOtherServer(ctx, environment, worker),
  };
}

function rootOfScript({ home }: Context, script: ScriptRow): Root {
  return {
    ...script,
    serverPid: process.pid,
    isMarked: (environment) => markedScript(home, environment) === script.id,
    isForeign: () => false,
  };
}

function boundsOf(ctx: Context, root: Root): TreeBounds {
  const { processes, store } = ctx;
  const sharedHosts = ctx.sharedHosts();
  const below = [process.pid, root.serverPid, ...(processes.isAlive(root.pid, root.incarnation) ? [root.pid] : [])];
  const above = [...new Set(below)].flatMap((pid) => lineageOf(ctx, pid).slice(1));
  // The ancestors that may have inherited the tree's orphans. Shared hosts are left out, because their children belong to others.
  // The exception is systemd, which inherits the orphans of a whole login.
  const reapers = above.filter((each) => (matchSharedHost(each, sharedHosts)?.name ?? 'systemd').startsWith('systemd'));
  return {
    root,
    holder: root.holder,
    aliveAt: root.incarnation.startsWith(processes.kernel.host.boot) ? root.aliveAt : null,
    reapers: [...new Set([1, ...reapers.map(({ pid }) => pid)])],
    isMarked: root.isMarked,
    isSpared(state, incarnation) {
      const pins = store.pins.of(incarnation);
      if (pins.worker !== null || pins.runs.length > 0 || matchSharedHost(state, sharedHosts) !== null) return true;
      return root.isForeign(processes.kernel.environment(state.pid));
    },
  };
}

function describeSurvivors(tree: Tree): string | undefined {
  const { running, spared } = tree.remainder();
  const parts = [
    running.length > 0 && `SIGKILL did not end ${running.join(', ')}.`,
    spared.length > 0 && `Spared, with their descendants, as shared hosts or other parties: ${spared.join(', ')}.`,
  ];
  return salvageText(parts.filter(Boolean).join(' '), LIMITS.labelBytes) || undefined;
}

/** Repeats `round` until it returns true or the time is up. Resolves to whether it returned true. */
async function repeatUntil(ms: number, round: () => Promise<boolean>): Promise<boolean> {
  let isOver = ms === 0;
  const timer = setTimeout(() => (isOver = true), ms);
  try {
    while (!isOver) if (await round()) return true;
    return false;
  } finally {
    clearTimeout(timer);
  }
}

export class Trees {
  readonly #ctx: Context;
  /** By the incarnation of the root. */
  readonly #ending = new Map<string, Promise<string | undefined>>();
  #nextTick: Promise<() => Census> | undefined;

  constructor(ctx: Context) {
    this.#ctx = ctx;
  }

  /** Undefined if that worker's tree is not being ended. */
  inProgress({ incarnation }: WorkerRow): Promise<string | undefined> | undefined {
    return this.#ending.get(incarnation ?? '');
  }

  /** Resolves to a warning about any surviving processes. While the root is alive, `isWanted` can cancel the SIGKILL. */
  end(worker: WorkerRow, graceMs: number, isWanted: () => boolean = () => true): Promise<string | undefined> {
    return this.#track(rootOfWorker(this.#ctx, worker), graceMs, isWanted);
  }

  endScript(script: ScriptRow, graceMs: number): Promise<string | undefined> {
    return this.#track(rootOfScript(this.#ctx, script), graceMs, () => true);
  }

  /** Kills at once, for a daemon that cannot wait. The next daemon ends whatever this misses. */
  killScript(script: ScriptRow): void {
    const { processes } = this.#ctx;
    const tree = new Tree(processes, boundsOf(this.#ctx, rootOfScript(this.#ctx, script)));
    tree.survey(new Census(processes.kernel));
    tree.signal('SIGKILL');
    tree.close();
  }

  #track(root: Root, graceMs: number, isWanted: () => boolean): Promise<string | undefined> {
    const key = root.incarnation;
    const ending = this.#end(root, graceMs, isWanted)
      .catch((err) => {
        this.#ctx.log.error({ err }, "a worker's processes could not be ended");
        return `Its processes could not all be inspected, and some may survive. See ${this.#ctx.home.log}`;
      })
      .finally(() => this.#ending.get(key) === ending && this.#ending.delete(key));
    this.#ending.set(key, ending);
    return ending;
  }

  /** All trees that are being ended share one timer, and one scan of the process table per tick. */
  #tick(): Promise<() => Census> {
    this.#nextTick ??= new Promise((resolve) => {
      setTimeout(() => {
        let census: Census | undefined;
        this.#nextTick = undefined;
        resolve(() => (census ??= new Census(this.#ctx.processes.kernel)));
      }, TICK_MS);
    });
    return this.#nextTick;
  }

  async #end(root: Root, graceMs: number, isWanted: () => boolean): Promise<string | undefined> {
    const { processes } = this.#ctx;
    const bounds = boundsOf(this.#ctx, root);
    const isCancelled = (): boolean => !isWanted() && processes.isAlive(bounds.root.pid, bounds.root.incarnation);
    const tree = new Tree(processes, bounds);
    try {
      tree.survey(this.#ending.size === 0 ? new Census(processes.kernel) : (await this.#tick())());
      // SIGCONT follows, because a suspended process does not act on SIGTERM until it is continued.
      for (const signal of ['SIGTERM', 'SIGCONT'] as const) tree.signal(signal);
      let ticks = 0;
      const hasEnded = await repeatUntil(graceMs, async () => {
        const census = await this.#tick();
        if (++ticks % TICKS_PER_SURVEY === 0 || tree.hasChanged()) {
          // Signal only new orphans, which have no parent to end them. Any other new child may be part of its parent's clean-up.
          for (const { life, isOrphan } of tree.survey(census())) if (isOrphan) life.signal('SIGTERM');
        }
        return tree.size === 0 || isCancelled();
      });
      if (isCancelled()) return undefined;
      if (!hasEnded) await repeatUntil(KILL_TIMEOUT_MS, () => this.#kill(tree));
      return describeSurvivors(tree);
    } finally {
      tree.close();
    }
  }

  /** Freezes the tree first, because a child forked just as its parent is killed would escape. */
  async #kill(tree: Tree): Promise<boolean> {
    try {
      for (let round = 0; round < FREEZING_ROUNDS; round++) {
        tree.signal('SIGSTOP');
        if (tree.survey((await this.#tick())()).length === 0) break;
      }
    } finally {
      tree.signal('SIGKILL');
    }
    tree.survey((await this.#tick())());
    return tree.size === 0;
  }
}
