import type { Change } from '../../../protocol/changes.ts';
import type { Actor } from '../../../protocol/objects.ts';
import type { Daemon } from '../daemon.ts';
import { forward } from '../links/outbox.ts';
import { agentAppliers } from './agents.ts';
import { dispatchAppliers } from './dispatches.ts';
import { type Appliers, Entry } from './entry.ts';
import { reportAppliers } from './reports.ts';
import { talkAppliers } from './talk.ts';
import { workerAppliers } from './workers.ts';

const APPLIERS: Appliers<Change['type']> = {
  ...agentAppliers,
  ...dispatchAppliers,
  ...reportAppliers,
  ...talkAppliers,
  ...workerAppliers,
};

/** Writes a change that has been decided, with its events and audit trail. Every change to a worker passes here. */
export function record(daemon: Daemon, workerId: string, change: Change, actor: Actor | null): void {
  const entry = new Entry(daemon, daemon.store.workers.get(workerId), actor);
  (APPLIERS[change.type] as (entry: Entry, change: Change) => void)(entry, change);
  forward(daemon, entry.worker, change, actor);
  daemon.store.db.afterCommit(() => daemon.waiters.wake(workerId));
}
