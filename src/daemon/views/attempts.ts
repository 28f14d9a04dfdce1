// How an attempt relates to its task, and to earlier attempts.

import type { EarlierSuccess } from '../../../protocol/objects.ts';
import type { TaskState } from '../../../protocol/states.ts';
import { policyOf } from '../../rules/tasks.ts';
import type { DispatchRow } from '../../store/dispatches.ts';
import type { TaskRow } from '../../store/tasks.ts';
import type { Context } from '../context.ts';
import { landingView } from './landings.ts';

/** The task's state, where that says more than the dispatch's: for a planned task, and for work that still needs approval. */
export function taskStateOf(task: TaskRow | undefined, { id, state, isUnapproved }: DispatchRow): TaskState | undefined {
  if (task?.dispatchId !== id) return undefined;
  return policyOf(task).isListed || (isUnapproved && state === 'succeeded') ? task.state : undefined;
}

export function earlierSuccessOf(ctx: Context, task: TaskRow | undefined, newest: DispatchRow): EarlierSuccess | undefined {
  const { dispatches, snapshots, texts } = ctx.store;
  if (task?.dispatchId !== newest.id || task.state === 'succeeded' || task.reviewOf !== null) return undefined;
  const earlier = dispatches
    .attemptsOfTask(task)
    .findLast(({ id, state, isUnapproved }) => id !== newest.id && state === 'succeeded' && !isUnapproved);
  if (!earlier) return undefined;
  const landing = landingView(ctx, task, earlier.id);
  return {
    dispatch: earlier.id,
    attempt: earlier.attempt,
    summary: texts.read(dispatches.reports(earlier.id)[0]?.summary ?? null, 'short') ?? '',
    landing,
    canMerge: landing === null && snapshots.hasUnmergedChange(earlier.id),
  };
}
