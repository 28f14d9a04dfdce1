// Compares the tasks that somebody wants to add with those that the run has.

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
  /** Adds to an error the place in the plan where `key`, or the nth name in `after`, was written. */
  blame(error: SaidsoError, key?: keyof TaskSpec, nth?: number): SaidsoError;
}

export interface Addition extends RequestedTask {
  /** The task of that name, which has failed or has not begun. */
  replaces: TaskRow | undefined;
}

export function requestedTask(spec: TaskSpec, blame: RequestedTask['blame'] = (error) => error): RequestedTask {
  const after = [...new Set(spec.after)];
  const isSet = ([key, value]: [string, unknown]): boolean =>
    value !== undefined &&
    (value !== false || key === 'schema' || key === 'confine') &&
    (value as unknown[] | null)?.length !== 0;
  const given = Object.entries({ ...spec, after: after.toSorted() }).filter(isSet);
  return { spec, after, digest: hash('sha256', JSON.stringify(given.sort(([a], [b]) => (a < b ? -1 : 1))), 'base64'), blame };
}

function requireFreeName({ store }: Context, runId: string, { spec: { name }, blame }: RequestedTask): void {
  const holder = store.workers.named(name, runId);
  if (holder && (holder.presence === 'present' || store.dispatches.activeOf(holder.id)))
    throw blame(taskErrors.nameOfWorker(name));
}

/** No task may have the name of another's reviewer. */
function requireReviewersNames(
  { store }: Context,
  requested: Map<string, RequestedTask>,
  stored: (name: string) => TaskRow | undefined,
): void {
  for (const [name, { spec, blame }] of requested) {
    const [reviewer, author] = [reviewerNameOf(name), name.slice(0, -reviewerNameOf('').length)];
    if (spec.review && (requested.has(reviewer) || stored(reviewer)))
      throw blame(reviewErrors.nameTaken(name, reviewer), 'review');
    const other = name === reviewerNameOf(author) && !requested.has(author) ? stored(author) : undefined;
    if (other && store.tasks.optionsOf(other).review) throw blame(reviewErrors.nameTaken(author, name));
  }
}

/** Each attempt, if it has had any, failed in its set-up or at its launch on another host. */
export function hasNeverRun({ store }: Context, task: TaskRow): boolean {
  return store.dispatches.attemptsOfTask(task).every((attempt) => attempt.state === 'abandoned' && attempt.settledBy === null);
}

/** A task that a plan has changed, and that waits for its new worker, may be changed again. */
function isUnbegun(ctx: Context, task: TaskRow): boolean {
  return task.dispatchId === null || (isUnlaunched(task.state) && (task.nextWorker === 'new' || hasNeverRun(ctx, task)));
}

/** Those that are new or changed, in the order given, and the names of all in an order in which they can run. */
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
    if (byName.has(name)) throw each.blame(taskErrors.repeated(name));
    byName.set(name, each);
    if (replaces && !isPlan) throw taskErrors.holdsName(replaces);
    if (replaces?.digest === each.digest) continue;
    if (replaces && replaces.state !== 'failed' && !isUnbegun(ctx, replaces)) throw each.blame(taskErrors.begun(replaces));
    if (!replaces && runId !== undefined) requireFreeName(ctx, runId, each);
    additions.push({ ...each, replaces });
  }
  requireReviewersNames(ctx, byName, stored);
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
  // A cycle can close at a task that the run had before.
  const culprit = [order.task, ...(order.is === 'cycle' ? order.names : [])].flatMap((name) => byName.get(name) ?? [])[0];
  const nth = culprit?.spec.name === order.task ? culprit.spec.after?.indexOf(culprit.after[order.nth] as string) : undefined;
  throw culprit?.blame(error, 'after', nth) ?? error;
}
