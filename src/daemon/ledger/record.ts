import type { Change } from '../../../protocol/changes.ts';
import { EVERY_AGENT } from '../../rules/pauses.ts';
import { type Actor, type Context, DAEMON, type Notices } from '../context.ts';
import { agentAppliers } from './agents.ts';
import { dispatchAppliers } from './dispatches.ts';
import { type Appliers, Entry } from './entry.ts';
import { followAttemptClock, limitAppliers } from './limits.ts';
import { forward } from './outbox.ts';
import { endPause, hasCalledIn } from './pauses.ts';
import { reportAppliers } from './reports.ts';
import { submissionAppliers } from './submissions.ts';
import { publish } from './subscribers.ts';
import { talkAppliers } from './talk.ts';
import { followAttempt } from './tasks.ts';
import { workerAppliers } from './workers.ts';

const APPLIERS: Appliers<Change['type']> = {
  ...agentAppliers,
  ...submissionAppliers,
  ...dispatchAppliers,
  ...limitAppliers,
  ...reportAppliers,
  ...talkAppliers,
  ...workerAppliers,
};

const SIGNS_OF_WORK: Change['type'][] = ['called', 'used', 'claimed', 'reported'];

/** Writes a change to a worker that has been decided, with its events and audit trail. */
export function record(ctx: Context, actor: Actor, workerId: string, change: Change): void {
  const { workers, dispatches } = ctx.store;
  const [worker, dispatch] = [workers.get(workerId), dispatches.newestOf(workerId)];
  (APPLIERS[change.type] as (entry: Entry, change: Change) => void)(new Entry(ctx, actor, worker), change);
  forward(ctx, actor, worker, change);
  publish(ctx, change.type, ...([worker, change] as Notices[Change['type']]));
  publish(ctx, 'news', workerId);
  const newest = dispatches.newestOf(workerId);
  if (newest?.timeLimitMs) followAttemptClock(ctx, newest);
  if (newest && worker.taskId !== null && SIGNS_OF_WORK.includes(change.type) && hasCalledIn(ctx, newest))
    endPause(ctx, worker.runId, EVERY_AGENT);
  // Rows are cached until they are written, so most changes cost their task no query.
  if (newest !== dispatch || worker.placing) updateTask(ctx, workerId);
}

/** Brings a task up to date with the newest dispatch of its worker. */
export function updateTask(ctx: Context, workerId: string): void {
  const sequel = followAttempt(ctx, workerId);
  if (sequel) record(ctx, DAEMON, workerId, sequel);
}
