// Ancestry that does not stop at shared hosts. It grants nothing, and says only whose orphans a process could inherit.

import { chainOf } from '../../identity/ancestry.ts';
import type { Chain } from '../../rules/process.ts';
import type { WorkerRow } from '../../store/workers.ts';
import type { Context } from '../context.ts';

export function lineageOf({ processes }: Context, pid: number): Chain {
  return chainOf(processes, pid, []);
}

/** The workers that are pinned to one of these processes, nearest first. */
export function workersAmong({ store }: Context, lineage: Chain): WorkerRow[] {
  return lineage.flatMap(({ incarnation }) => store.workers.pinnedTo(incarnation) ?? []);
}
