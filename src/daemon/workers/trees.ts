// Ends all that a launched worker, a check or a set-up has started: SIGTERM, the grace, then SIGKILL.

import { LIMITS } from '../../../protocol/limits.ts';
import { markedScript } from '../../home/hints.ts';
import { Census } from '../../identity/census.ts';
import { pidIn } from '../../identity/kernel.ts';
import { type Bounds, Tree } from '../../identity/tree.ts';
import { matchSharedHost } from '../../rules/shared-hosts.ts';
import type { ScriptRow } from '../../store/scripts.ts';
import type { WorkerRow } from '../../store/workers.ts';
import { salvageText } from '../../text/salvage.ts';
import { isFromOtherServer, workerMarkedBy } from '../access/attribution.ts';
import { lineageOf } from '../access/lineage.ts';
import type { Context } from '../context.ts';

const TICK_MS = 20;
/** While nothing exits, new members are looked for this seldom. */
const TICKS_PER_SURVEY = 25;
const PROOF_AFTER_KILL_MS = 3000;
const FREEZING_ROUNDS = 5;

/** The first process of a tree, and how to tell the rest by their variables. */
interface Root extends Pick<Bounds, 'holder' | 'aliveAt' | 'isMarked'> {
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

function boundsOf(ctx: Context, root: Root): Bounds {
  const { processes, store } = ctx;
  const sharedHosts = ctx.sharedHosts();
  const below = [process.pid, root.serverPid, ...(processes.isAlive(root.pid, root.incarnation) ? [root.pid] : [])];
  const above = [...new Set(below)].flatMap((pid) => lineageOf(ctx, pid).slice(1));
  // Orphans are looked for under these ancestors. A shared host is left out, because its children are other people's.
  // systemd is the exception: it inherits the orphans of a whole login.
  const heirs = above.filter((each) => (matchSharedHost(each, sharedHosts)?.name ?? 'systemd').startsWith('systemd'));
  return {
    root,
    holder: root.holder,
    aliveAt: root.incarnation.startsWith(processes.kernel.host.boot) ? root.aliveAt : null,
    heirs: [...new Set([1, ...heirs.map(({ pid }) => pid)])],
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
    spared.length > 0 && `Spared, as a shared host or another party, with all below it: ${spared.join(', ')}.`,
  ];
  return salvageText(parts.filter(Boolean).join(' '), LIMITS.labelBytes) || undefined;
}

/** Runs `round` until it says that it is done, or the time is up. Resolves to whether it was done. */
async function within(ms: number, round: () => Promise<boolean>): Promise<boolean> {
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

  /** Resolves to words about what survives, if anything does. While the root lives, `isWanted` can call off the SIGKILL. */
  end(worker: WorkerRow, graceMs: number, isWanted: () => boolean = () => true): Promise<string | undefined> {
    return this.#track(rootOfWorker(this.#ctx, worker), graceMs, isWanted);
  }

  endScript(script: ScriptRow, graceMs: number): Promise<string | undefined> {
    return this.#track(rootOfScript(this.#ctx, script), graceMs, () => true);
  }

  /** For a daemon that has no time to wait. The next one ends whatever this misses. */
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
        return `Its processes could not all be looked at, and some may survive. See ${this.#ctx.home.log}`;
      })
      .finally(() => this.#ending.get(key) === ending && this.#ending.delete(key));
    this.#ending.set(key, ending);
    return ending;
  }

  /** All the trees that are being ended move in step, and share one reading of the process table. */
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
    const isCalledOff = (): boolean => !isWanted() && processes.isAlive(bounds.root.pid, bounds.root.incarnation);
    const tree = new Tree(processes, bounds);
    try {
      tree.survey(this.#ending.size === 0 ? new Census(processes.kernel) : (await this.#tick())());
      // SIGCONT follows, because a suspended process does not act on SIGTERM until it is continued.
      for (const signal of ['SIGTERM', 'SIGCONT'] as const) tree.signal(signal);
      let ticks = 0;
      const hasEnded = await within(graceMs, async () => {
        const census = await this.#tick();
        if (++ticks % TICKS_PER_SURVEY === 0 || tree.hasChanged()) {
          // A new child may be its parent's way of cleaning up. An orphan has no parent to tell it to end.
          for (const { life, isOrphan } of tree.survey(census())) if (isOrphan) life.signal('SIGTERM');
        }
        return tree.size === 0 || isCalledOff();
      });
      if (isCalledOff()) return undefined;
      if (!hasEnded) await within(PROOF_AFTER_KILL_MS, () => this.#kill(tree));
      return describeSurvivors(tree);
    } finally {
      tree.close();
    }
  }

  /** Freezes the tree first, because a child that is forked as its parent is killed would be nobody's. */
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
