// Compares requested tasks with the tasks that the run already has.

import { hash } from 'node:crypto';
import type { SaidsoError } from '../../../protocol/errors.ts';
import { LIMITS } from '../../../protocol/limits.ts';
import { reviewerNameOf } from '../../../protocol/states.ts';
import type { TaskSpec } from '../../../protocol/tasks.ts';
import { type Node, orderOf } from '../../rules/task-graph.ts';
import { isUnlaunched } from '../../rules/tasks.ts';
import type { TaskRow } from '../../store/tasks.ts';
import type { Context } from '../context.ts';
import { reviewErrors } from '../wording/reviews.ts';
import { taskErrors } from '../wording/tasks.ts';

export interface RequestedTask {
  spec: TaskSpec;
  after: string[];
  digest: string;
  /** The folder in which the plan file was found. */
  folder?: string | undefined;
  /** The real path of the plan file. */
  file?: string | undefined;
  /** Adds to an error the plan's line for `key`, or for the nth name in `after`. */
  locate(error: SaidsoError, key?: keyof TaskSpec, nth?: number): SaidsoError;
}

export interface Addition extends RequestedTask {
  /** The existing task of that name, which has failed or has not begun. */
  replaces: TaskRow | undefined;
}

export function requestedTask(spec: TaskSpec, locate: RequestedTask['locate'] = (error) => error): RequestedTask {
  const after = [...new Set(spec.after)];
  const isSet = ([key, value]: [string, unknown]): boolean =>
    value !== undefined &&
    (value !== false || key === 'schema' || key === 'confine') &&
    (value as unknown[] | null)?.length !== 0;
  const given = Object.entries({ ...spec, after: after.toSorted() }).filter(isSet);
  return { spec, after, digest: hash('sha256', JSON.stringify(given.sort(([a], [b]) => (a < b ? -1 : 1))), 'base64'), locate };
}

function requireFreeName({ store }: Context, runId: string, { spec: { name }, locate }: RequestedTask): void {
  const holder = store.workers.named(name, runId);
  if (holder && (holder.presence === 'present' || store.dispatches.activeOf(holder.id)))
    throw locate(taskErrors.nameOfWorker(name));
}

/** No task may have the name of another task's reviewer. */
function requireFreeReviewerNames(
  { store }: Context,
  requested: Map<string, RequestedTask>,
  stored: (name: string) => TaskRow | undefined,
): void {
  for (const [name, { spec, locate }] of requested) {
    const [reviewer, author] = [reviewerNameOf(name), name.slice(0, -reviewerNameOf('').length)];
    if (spec.review && (requested.has(reviewer) || stored(reviewer)))
      throw locate(reviewErrors.nameTaken(name, reviewer), 'review');
    const other = name === reviewerNameOf(author) && !requested.has(author) ? stored(author) : undefined;
    if (other && store.tasks.optionsOf(other).review) throw locate(reviewErrors.nameTaken(author, name));
  }
}

/** Whether the task's command has never run: any attempts failed in the set-up, or at the launch on a far host. */
export function hasNeverRun({ store }: Context, task: TaskRow): boolean {
  return store.dispatches.attemptsOfTask(task).every((attempt) => attempt.state === 'abandoned' && attempt.settledBy === null);
}

/** A task that a plan has changed, and that waits for its new worker, may be changed again. */
function hasNotBegun(ctx: Context, task: TaskRow): boolean {
  return task.dispatchId === null || (isUnlaunched(task.state) && (task.nextWorker === 'new' || hasNeverRun(ctx, task)));
}

/** Returns the new and changed tasks in the order given, and the names of all requested tasks in dependency order. */
export function additionsTo(
  ctx: Context,
  runId: string | undefined,
  requested: RequestedTask[],
  { isPlan }: { isPlan: boolean },
): { additions: Addition[]; order: string[] } {
  const { tasks } = ctx.store;
  const stored = (name: string): TaskRow | undefined => (runId === undefined ? undefined : tasks.named(name, runId));
  const byName = new Map<string, RequestedTask>();
  const additions: Addition[] = [];
  for (const each of requested) {
    const { name } = each.spec;
    const replaces = stored(name);
    if (byName.has(name)) throw each.locate(taskErrors.repeated(name));
    byName.set(name, each);
    if (replaces && !isPlan) throw taskErrors.holdsName(replaces);
    if (replaces?.digest === each.digest) continue;
    if (replaces && replaces.state !== 'failed' && !hasNotBegun(ctx, replaces)) throw each.locate(taskErrors.begun(replaces));
    if (!replaces && runId !== undefined) requireFreeName(ctx, runId, each);
    additions.push({ ...each, replaces });
  }
  requireFreeReviewerNames(ctx, byName, stored);
  const total = (runId === undefined ? 0 : tasks.count(runId)) + additions.filter(({ replaces }) => !replaces).length;
  if (total > LIMITS.tasksPerRun) throw taskErrors.tooMany(total);
  const find = (name: string): Node | undefined => {
    const given = byName.get(name);
    if (given) return given;
    const row = stored(name);
    return row && { after: tasks.before(row.id).map((each) => each.name) };
  };
  const order = orderOf(byName.keys(), find);
  if (Array.isArray(order)) return { additions, order };
  const error = taskErrors.badOrder(order, [...byName.keys(), ...(runId === undefined ? [] : tasks.names(runId))], isPlan);
  // A cycle can close at an existing task, so the error points at the first task of the cycle that is in the request.
  const culprit = [order.task, ...(order.is === 'cycle' ? order.names : [])].flatMap((name) => byName.get(name) ?? [])[0];
  const nth = culprit?.spec.name === order.task ? culprit.spec.after?.indexOf(culprit.after[order.nth] as string) : undefined;
  throw culprit?.locate(error, 'after', nth) ?? error;
}
