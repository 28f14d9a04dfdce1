// Finds the runs that were given the same plan before, so that its work is not done twice.
import { isCancelledAtLimit, isUnfinished } from '../../../protocol/states.ts';
import type { RunRow } from '../../store/runs.ts';
import type { TaskOrigin, TaskRow } from '../../store/tasks.ts';
import type { Context } from '../context.ts';
import type { RequestedTask } from './requested.ts';

export interface EarlierRun {
  run: RunRow;
  /** The plan's tasks in that run. */
  tasks: TaskRow[];
}

/**
 * A plan is identified by its file, so an edited file is the same plan and a copy is not. Text from a pipe has no file, nor do
 * tasks stored by release 0.2. In those cases the plan is the same only if the run has every task unchanged.
 */
function tasksFromPlan({ store }: Context, runId: string, requested: RequestedTask[]): TaskRow[] {
  const names = new Set(store.tasks.names(runId));
  const pairs = requested.flatMap((given) => {
    const task = names.has(given.spec.name) && store.tasks.named(given.spec.name, runId);
    return task ? { given, task, file: (JSON.parse(task.origin) as TaskOrigin).planFile } : [];
  });
  const isSameFile = pairs.some(({ given, file }) => file !== undefined && file === given.file);
  const isSameText =
    pairs.length === requested.length &&
    pairs.every(({ given, task, file }) => given.digest === task.digest && (file === undefined || given.file === undefined));
  return isSameFile || isSameText ? pairs.map(({ task }) => task) : [];
}

/** Newest first. */
export function runsWithSamePlan(ctx: Context, requested: RequestedTask[]): EarlierRun[] {
  return ctx.store.runs
    .list()
    .map((run) => ({ run, tasks: tasksFromPlan(ctx, run.id, requested) }))
    .filter(({ tasks }) => tasks.length > 0);
}

export function isAtWorkOnPlan({ tasks }: EarlierRun): boolean {
  return tasks.some(({ state, landing }) => isUnfinished(state) || landing !== null);
}

/** Whether the plan has ended with work that a person has yet to approve or retry. */
export function waitsForPerson({ tasks }: EarlierRun): boolean {
  return tasks.some((task) => task.state === 'failed' || task.isHeld === 1 || isCancelledAtLimit(task));
}
