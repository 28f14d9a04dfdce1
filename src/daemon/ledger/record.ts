import type { Change } from '../../../protocol/changes.ts';
import { type Actor, type Context, DAEMON, type Notices } from '../context.ts';
import { agentAppliers } from './agents.ts';
import { claimAppliers } from './claims.ts';
import { dispatchAppliers } from './dispatches.ts';
import { type Appliers, Entry } from './entry.ts';
import { forward } from './outbox.ts';
import { reportAppliers } from './reports.ts';
import { publish } from './subscribers.ts';
import { talkAppliers } from './talk.ts';
import { followAttempt } from './tasks.ts';
import { workerAppliers } from './workers.ts';

const APPLIERS: Appliers<Change['type']> = {
  ...agentAppliers,
  ...claimAppliers,
  ...dispatchAppliers,
  ...reportAppliers,
  ...talkAppliers,
  ...workerAppliers,
};

/** Writes a change to a worker that has been decided, with its events and audit trail. */
export function record(ctx: Context, actor: Actor, workerId: string, change: Change): void {
  const worker = ctx.store.workers.get(workerId);
  (APPLIERS[change.type] as (entry: Entry, change: Change) => void)(new Entry(ctx, actor, worker), change);
  forward(ctx, actor, worker, change);
  publish(ctx, change.type, ...([worker, change] as Notices[Change['type']]));
  publish(ctx, 'news', workerId);
  const sequel = worker.taskId === null ? undefined : followAttempt(ctx, workerId, change);
  if (sequel) record(ctx, DAEMON, workerId, sequel);
}
