// A process's lineage is its whole ancestry, which does not stop at shared hosts. A lineage grants no rights. It only shows which
// ancestors could inherit the process's orphans.

import { markedScript } from '../../home/hints.ts';
import { Ancestry, chainOf } from '../../identity/ancestry.ts';
import type { Chain } from '../../rules/process.ts';
import type { WorkerRow } from '../../store/workers.ts';
import type { Context } from '../context.ts';

/** Caches the daemon's own ancestry, which every launch and every close asks for. */
const ownAncestries = new WeakMap<Context, Ancestry>();

export function lineageOf(ctx: Context, pid: number): Chain {
  const { processes } = ctx;
  if (pid !== process.pid) return chainOf(processes, pid, []);
  const own = ownAncestries.get(ctx) ?? new Ancestry(processes, processes.hold(pid), []);
  ownAncestries.set(ctx, own);
  return own.chain;
}

/** The workers that are pinned to one of these processes, nearest first. */
export function workersAmong({ store }: Context, lineage: Chain): WorkerRow[] {
  return lineage.flatMap(({ incarnation }) => store.workers.pinnedTo(incarnation) ?? []);
}

/** Whether a process descends from a check or a set-up, or is the orphan of one. Both run code that an agent wrote. */
export function isUnderScript(ctx: Context, pid: number): boolean {
  const scripts = ctx.store.scripts.all();
  if (scripts.length === 0) return false;
  const lineage = new Set(lineageOf(ctx, pid).map(({ incarnation }) => incarnation));
  const marked = markedScript(ctx.home, ctx.processes.kernel.environment(pid));
  return scripts.some(({ id, incarnation }) => id === marked || lineage.has(incarnation));
}
