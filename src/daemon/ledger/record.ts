import type { Change } from '../../../protocol/changes.ts';
import { EVERY_AGENT } from '../../rules/pauses.ts';
import { type Actor, type Context, DAEMON, type Notices } from '../context.ts';
import { agentAppliers } from './agents.ts';
import { dispatchAppliers } from './dispatches.ts';
import { type Appliers, Entry } from './entry.ts';
import { limitAppliers, updateAttemptClock } from './limits.ts';
import { messageAppliers } from './messages.ts';
import { forward } from './outbox.ts';
import { endPause, hasCalledIn } from './pauses.ts';
import { publish } from './publish.ts';
import { reportAppliers } from './reports.ts';
import { submissionAppliers } from './submissions.ts';
import { followAttempt } from './tasks.ts';
import { workerAppliers } from './workers.ts';

const APPLIERS: Appliers<Change['type']> = {
  ...agentAppliers,
  ...submissionAppliers,
  ...dispatchAppliers,
  ...limitAppliers,
  ...reportAppliers,
  ...messageAppliers,
  ...workerAppliers,
};

const SIGNS_OF_WORK: Change['type'][] = ['called', 'used', 'claimed', 'reported'];

/** Writes a change to a worker, with its events and audit entries, and forwards it over any link. The caller has validated it. */
export function record(ctx: Context, actor: Actor, workerId: string, change: Change): void {
  const { workers, dispatches } = ctx.store;
  const [worker, dispatch] = [workers.get(workerId), dispatches.newestOf(workerId)];
  (APPLIERS[change.type] as (entry: Entry, change: Change) => void)(new Entry(ctx, actor, worker), change);
  forward(ctx, actor, worker, change);
  publish(ctx, change.type, ...([worker, change] as Notices[Change['type']]));
  publish(ctx, 'news', workerId);
  const newest = dispatches.newestOf(workerId);
  if (newest?.timeLimitMs) updateAttemptClock(ctx, newest);
  if (newest && worker.taskId !== null && SIGNS_OF_WORK.includes(change.type) && hasCalledIn(ctx, newest))
    endPause(ctx, worker.runId, EVERY_AGENT);
  // Rows are cached until written, so the same object means an unchanged dispatch, and the task needs no update.
  if (newest !== dispatch || worker.placing) updateTask(ctx, workerId);
}

/** Brings a task up to date with the newest dispatch of its worker. */
export function updateTask(ctx: Context, workerId: string): void {
  const followUp = followAttempt(ctx, workerId);
  if (followUp) record(ctx, DAEMON, workerId, followUp);
}
