// What a coordinator can do to a task that has been added.

import { isUnlaunched, policyOf } from '../../rules/tasks.ts';
import type { DispatchRow } from '../../store/dispatches.ts';
import type { TaskRow } from '../../store/tasks.ts';
import type { Actor, Context } from '../context.ts';
import { moveTask, noteOnTask } from '../ledger/tasks.ts';
import { taskErrors } from '../wording/tasks.ts';
import { askToClose, endDispatch } from '../workers/closing.ts';
import { leaveAttempt } from './attempt.ts';

/** A gate can be opened before the task's turn has come. */
export function approveTask(ctx: Context, actor: Actor, task: TaskRow, text = ''): void {
  const approval = ctx.store.texts.read(task.approval);

  if (task.gate === null) throw taskErrors.noGate(actor, task);
  if (approval !== null && (text === '' || text === approval)) return;
  if (approval !== null) throw taskErrors.approvedAlready(actor, task);
  if (!isUnlaunched(task.state)) throw taskErrors.pastItsGate(actor, task);
  noteOnTask(ctx, actor, task, 'task_approved');
  moveTask(ctx, task, { approval: text });
}

/** A running task is only asked to stop. It counts towards `jobs` until its dispatch ends. */
export function cancelTask(ctx: Context, actor: Actor, task: TaskRow, graceMs: number | undefined): void {
  const { workers, dispatches } = ctx.store;
  if (task.state === 'cancelled') return;
  if (task.state === 'succeeded') throw taskErrors.notRetried(actor, task, 'succeeded', []);
  noteOnTask(ctx, actor, task, 'task_cancelled', { from: task.state });
  if (task.state !== 'running') {
    moveTask(ctx, task, { state: 'cancelled', isAttemptOpen: 0, reason: null, cause: 'cancelled' });
    leaveAttempt(ctx, actor, task, 'its task was cancelled');
  } else if (policyOf(task).ownsWorker) askToClose(ctx, actor, workers.get(task.workerId as string), { force: true, graceMs });
  else endDispatch(ctx, actor, dispatches.get(task.dispatchId as string), graceMs, 'its task was cancelled');
}

/** Merged work is not sent back unasked, so its task and the tasks whose work it holds need no saved environment any more. */
export function noteLanded(ctx: Context, { id, taskId }: DispatchRow): void {
  const { tasks } = ctx.store;
  for (const task of [tasks.get(taskId), ...tasks.allBefore(taskId)]) {
    const hasLanded = task.hasWorktree && task.state === 'succeeded' && (task.dispatchId as string) <= id;
    if (hasLanded && task.environment !== null) moveTask(ctx, task, { environment: null });
  }
}

/** A name belongs to its task for as long as the run lasts. */
export function requireNoTask({ store }: Context, runId: string, name: string): void {
  const task = store.tasks.named(name, runId);
  if (task) throw taskErrors.holdsName(task);
}
