// Finds the runs that were given the same plan before, so that its work is not done twice.

import { isUnfinished } from '../../../protocol/states.ts';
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
  const pairs = requested.flatMap((given) => {
    const task = store.tasks.named(given.spec.name, runId);
    return task ? { given, task, file: (JSON.parse(task.origin) as TaskOrigin).planFile } : [];
  });
  const isSameFile = pairs.some(({ given, file }) => file !== undefined && file === given.file);
  const isSameText =
    pairs.length === requested.length &&
    pairs.every(({ given, task, file }) => given.digest === task.digest && (file === undefined || given.file === undefined));
  return isSameFile || isSameText ? pairs.map(({ task }) => task) : [];
}

/** Newest first. A run in which all of the plan has succeeded or been cancelled is left out. */
export function runsWithSamePlan(ctx: Context, requested: RequestedTask[]): EarlierRun[] {
  const { runs, tasks, landings } = ctx.store;
  const withTasksLeft = new Set(tasks.runsWithTasksLeft());
  const hasWorkLeft = ({ id }: RunRow): boolean =>
    withTasksLeft.has(id) || tasks.held(id).length > 0 || landings.countAtWork(id) + landings.inRun(id, 'blocked').length > 0;
  const isLeft = ({ state, isHeld, landing }: TaskRow): boolean =>
    (state !== 'succeeded' && state !== 'cancelled') || isHeld === 1 || landing !== null;
  return runs
    .list()
    .filter(hasWorkLeft)
    .map((run) => ({ run, tasks: tasksFromPlan(ctx, run.id, requested) }))
    .filter((earlier) => earlier.tasks.some(isLeft));
}

export function isAtWorkOnPlan({ tasks }: EarlierRun): boolean {
  return tasks.some(({ state, landing }) => isUnfinished(state) || landing !== null);
}
