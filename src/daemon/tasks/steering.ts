// Approves and cancels tasks.

import type { TaskCause } from '../../../protocol/states.ts';
import { isUnfinished, UNLAUNCHED_TASK_STATES } from '../../../protocol/states.ts';
import { isInReview } from '../../rules/review.ts';
import { isUnlaunched, policyOf } from '../../rules/tasks.ts';
import { isOpen } from '../../store/landings.ts';
import type { TaskRow } from '../../store/tasks.ts';
import { startOf } from '../../store/texts.ts';
import type { Actor, Context } from '../context.ts';
import { cancelRunsOf } from '../ledger/runs.ts';
import { moveTask, noteOnTask } from '../ledger/tasks.ts';
import { reviewErrors } from '../wording/reviews.ts';
import { taskErrors } from '../wording/tasks.ts';
import { askToClose, endDispatch } from '../workers/closing.ts';
import { detachLastAttempt } from './attempt.ts';

function endReview(ctx: Context, actor: Actor, { id }: TaskRow, graceMs?: number, why?: Cancellation): void {
  const reviewer = ctx.store.tasks.reviewerOf(id);
  if (reviewer && isUnfinished(reviewer.state)) cancelTask(ctx, actor, reviewer, graceMs, why);
}

/** Approves work that is held or in review, and ends any review of it. */
export function approveWork(ctx: Context, actor: Actor, task: TaskRow, text = ''): void {
  noteOnTask(ctx, actor, task, 'task_released', { dispatch: task.dispatchId, text: startOf(text) });
  ctx.store.dispatches.update(task.dispatchId as string, { isUnapproved: 0 });
  moveTask(ctx, task, { state: 'succeeded', isHeld: 0, rounds: 0, reason: null });
  endReview(ctx, actor, task);
}

/** Releases held work, or opens a gate. A gate can be opened before the task's turn has come. */
export function approveTask(ctx: Context, actor: Actor, task: TaskRow, text = ''): void {
  const approval = ctx.store.texts.read(task.approval);
  const neededApproval =
    task.state === 'succeeded' &&
    (ctx.store.dispatches.get(task.dispatchId as string).held !== null || ctx.store.tasks.optionsOf(task).review);
  if (task.isHeld) approveWork(ctx, actor, task, text);
  if (neededApproval) return;
  if (task.gate === null) throw (isInReview(task) ? reviewErrors.inReview : taskErrors.noGate)(actor, task);
  if (approval !== null && (text === '' || text === approval)) return;
  if (approval !== null) throw taskErrors.approvedAlready(actor, task);
  if (!isUnlaunched(task.state)) throw taskErrors.pastItsGate(actor, task);
  noteOnTask(ctx, actor, task, 'task_approved');
  moveTask(ctx, task, { approval: text });
}

/** Why the daemon cancels a task by itself. */
export interface Cancellation {
  cause: TaskCause;
  reason: string;
}

/** Work that waits to land is withdrawn. A running task is only asked to stop. It counts towards `jobs` until its dispatch ends. */
export function cancelTask(ctx: Context, actor: Actor, task: TaskRow, graceMs: number | undefined, why?: Cancellation): void {
  const { workers, dispatches, tasks } = ctx.store;
  const { cause = 'cancelled', reason } = why ?? {};
  if (task.state === 'cancelled') return;
  const isLanding = task.landing !== null || ctx.store.landings.ofTask(task.id).some(isOpen);
  if (task.state === 'succeeded' && !isLanding) throw taskErrors.notRetried(actor, task, 'succeeded', []);
  noteOnTask(ctx, actor, task, 'task_cancelled', { from: task.state, reason });
  if (task.state !== 'running' || isInReview(task)) {
    moveTask(ctx, task, { state: 'cancelled', isAttemptOpen: 0, reason: reason ?? null, cause });
    detachLastAttempt(ctx, actor, task, 'its task was cancelled');
    endReview(ctx, actor, task, graceMs, why);
    if (task.workerId !== null && policyOf(task).ownsWorker) cancelRunsOf(ctx, task.workerId);
    return;
  }
  // The task keeps this cause when its dispatch has ended.
  if (why) tasks.update(task, { cause });
  if (policyOf(task).ownsWorker) askToClose(ctx, actor, workers.get(task.workerId as string), { force: true, graceMs, reason });
  else endDispatch(ctx, actor, dispatches.get(task.dispatchId as string), { graceMs, reason }, 'its task was cancelled');
}

/** Cancels the tasks that wait for an attempt or a review. Returns their names. */
export function cancelPending(ctx: Context, actor: Actor, runId: string, why?: Cancellation): string[] {
  const { tasks } = ctx.store;
  const planned =
    tasks.count(runId, UNLAUNCHED_TASK_STATES) === 0 ? [] : tasks.inRun(runId).filter(({ state }) => isUnlaunched(state));
  const pending = [...tasks.inReview(runId), ...tasks.queuedUnplanned(runId).filter(({ reviewOf }) => !reviewOf), ...planned];
  // In reverse order, so that cancelling a task does not first block its dependents.
  for (const { id } of pending.toReversed()) cancelTask(ctx, actor, tasks.get(id), undefined, why);
  return pending.map(({ name }) => name);
}

/** Refuses the name of a planned task, which stays reserved for as long as the run exists. */
export function requireNoTask({ store }: Context, runId: string, name: string): void {
  const task = store.tasks.named(name, runId);
  if (task) throw taskErrors.holdsName(task);
}
