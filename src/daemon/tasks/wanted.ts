// Compares the tasks that somebody wants to add with those that the run has.

import { hash } from 'node:crypto';
import { SaidsoError } from '../../../protocol/errors.ts';
import { LIMITS } from '../../../protocol/limits.ts';
import type { TaskSpec } from '../../../protocol/tasks.ts';
import { type Flaw, type Node, orderOf } from '../../rules/task-graph.ts';
import type { TaskRow } from '../../store/tasks.ts';
import { quote } from '../../text/quote.ts';
import { didYouMean } from '../../text/suggest.ts';
import type { Context } from '../context.ts';

export interface Wanted {
  spec: TaskSpec;
  after: string[];
  digest: string;
  /** Adds to an error the place in the plan where `key`, or the nth name in `after`, was written. */
  blame(error: SaidsoError, key?: keyof TaskSpec, nth?: number): SaidsoError;
}

export interface Addition extends Wanted {
  /** The task of that name, which has not begun. */
  replaces: TaskRow | undefined;
}

const NAMES_IN_CYCLE = 10;

export function wantedOf(spec: TaskSpec, blame: Wanted['blame'] = (error) => error): Wanted {
  const after = [...new Set(spec.after)];
  const isSet = ([key, value]: [string, unknown]): boolean =>
    value !== undefined && (value !== false || key === 'schema') && (value as unknown[])?.length !== 0;
  const given = Object.entries({ ...spec, after: after.toSorted() }).filter(isSet);
  return { spec, after, digest: hash('sha256', JSON.stringify(given.sort(([a], [b]) => (a < b ? -1 : 1))), 'base64'), blame };
}

function describeFlaw(flaw: Flaw, knownNames: () => string[], isPlan: boolean): SaidsoError {
  if (flaw.is === 'unknown') {
    const others = knownNames().filter((name) => name !== flaw.task);
    return new SaidsoError(
      isPlan ? 'invalid_params' : 'not_found',
      `${flaw.task} is after ${flaw.name}, and there is no such task.${didYouMean(flaw.name, others)}`,
      isPlan ? 'Add that task to the plan, or take it out of after.' : 'Add that task first. To see the rest: saidso task list',
    );
  }
  if (flaw.is === 'other_host') {
    const message = `${flaw.task} comes after ${flaw.name}, whose worktree is on another host, so it could not begin with that code.`;
    return new SaidsoError('invalid_params', message, 'Put both on one host, or give one of them no worktree.');
  }
  const { names, task } = flaw;
  const shown = names.length > NAMES_IN_CYCLE ? [...names.slice(0, NAMES_IN_CYCLE - 2), '…', task] : names;
  return new SaidsoError(
    'invalid_params',
    `These tasks are in a cycle, so none could start: ${shown.join(' is after ')}.`,
    `Take ${names[1]} out of the after of ${task}, or break the cycle elsewhere.`,
  );
}

function requireFreeName({ store }: Context, runId: string, { spec: { name }, blame }: Wanted): void {
  const holder = store.workers.named(name, runId);
  if (holder && (holder.presence === 'present' || store.dispatches.activeOf(holder.id)))
    throw blame(new SaidsoError('conflict', `The name ${name} is in use by a worker.`, 'Choose another name, or close it.'));
}

/** Each attempt failed in its set-up, or at its launch on another host. */
function hasNeverRun({ store }: Context, { state, dispatchId, workerId }: TaskRow): boolean {
  if (state !== 'failed' || store.workers.get(workerId as string).presence === 'present') return false;
  const attempts = store.dispatches.attemptsAt(store.dispatches.get(dispatchId as string).firstAttempt);
  return attempts.every((attempt) => attempt.state === 'abandoned' && attempt.settledBy === null);
}

function requireUnbegun(ctx: Context, task: TaskRow, { blame }: Wanted): void {
  const { name, state, dispatchId } = task;
  if (dispatchId === null || hasNeverRun(ctx, task)) return;
  const message = `Task ${name} has begun (it is ${state}), and the plan now changes it. Nothing was added.`;
  const next = `Undo that change, or give the new task another name. To steer this one: saidso task retry ${quote(name)} --note TEXT`;
  throw blame(new SaidsoError('conflict', message, next));
}

/** Those that are new or changed, in the order given, and the names of all in an order in which they can run. */
export function additionsTo(
  ctx: Context,
  runId: string | undefined,
  wanted: Wanted[],
  { isPlan }: { isPlan: boolean },
): { additions: Addition[]; order: string[] } {
  const { tasks } = ctx.store;
  const stored = (name: string): TaskRow | undefined => (runId === undefined ? undefined : tasks.named(name, runId));
  const byName = new Map<string, Wanted>();
  const additions: Addition[] = [];
  for (const each of wanted) {
    const { name } = each.spec;
    const replaces = stored(name);
    if (byName.has(name))
      throw each.blame(new SaidsoError('invalid_params', `The name ${name} is given twice.`, 'Give each task its own name.'));
    byName.set(name, each);
    if (replaces && !isPlan)
      throw new SaidsoError('conflict', `There is a task ${name} already, which is ${replaces.state}.`, 'Choose another name.');
    if (replaces?.digest === each.digest) continue;
    if (replaces) requireUnbegun(ctx, replaces, each);
    else if (runId !== undefined) requireFreeName(ctx, runId, each);
    additions.push({ ...each, replaces });
  }
  const total = (runId === undefined ? 0 : tasks.count(runId)) + additions.filter(({ replaces }) => !replaces).length;
  if (total > LIMITS.tasksPerRun) {
    const message = `That would make ${total} tasks, and a run holds at most ${LIMITS.tasksPerRun}. Nothing was added.`;
    throw new SaidsoError('limit_exceeded', message, 'Put the rest in another run: saidso run create');
  }
  const find = (name: string): Node | undefined => {
    const given = byName.get(name);
    if (given) return { after: given.after, worktree: given.spec.worktree === true, host: given.spec.host ?? '' };
    const row = stored(name);
    return row && { after: tasks.before(row.id).map((each) => each.name), worktree: row.hasWorktree === 1, host: row.host };
  };
  const order = orderOf(byName.keys(), find);
  if (Array.isArray(order)) return { additions, order };
  const error = describeFlaw(order, () => [...byName.keys(), ...(runId === undefined ? [] : tasks.names(runId))], isPlan);
  // A cycle can close at a task that the run had before.
  const culprit = [order.task, ...(order.is === 'cycle' ? order.names : [])].flatMap((name) => byName.get(name) ?? [])[0];
  const nth = culprit?.spec.name === order.task ? culprit.spec.after?.indexOf(culprit.after[order.nth] as string) : undefined;
  throw culprit?.blame(error, 'after', nth) ?? error;
}
