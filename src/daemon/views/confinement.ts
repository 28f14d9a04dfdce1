// Decides whose checks and set-ups run in a sandbox. An agent's code never gets more access than the agent had.

import type { DispatchRow } from '../../store/dispatches.ts';
import type { TaskRow } from '../../store/tasks.ts';
import type { Context } from '../context.ts';

export function isConfined({ store: { tasks, launches, workers } }: Context, { taskId, workerId }: DispatchRow): boolean {
  return tasks.optionsOf(tasks.get(taskId)).confine ?? launches.of(workerId)?.confine ?? workers.get(workerId).isSandboxed === 1;
}

/** Whether a task begins with confined work that has not landed. Tasks without a worktree may share their files. */
export function followsConfinedWork(ctx: Context, task: TaskRow): boolean {
  const { tasks, dispatches, snapshots } = ctx.store;
  // Saves walking the dependencies in a run with no sandboxed worker.
  if (!ctx.store.workers.hasSandboxed(task.runId)) return false;
  return tasks.allDependencies(task.id).some(({ dispatchId, hasWorktree, host }) => {
    if (dispatchId === null || hasWorktree !== task.hasWorktree || (!hasWorktree && host !== task.host)) return false;
    return snapshots.of(dispatchId)?.isMerged !== 1 && isConfined(ctx, dispatches.get(dispatchId));
  });
}
