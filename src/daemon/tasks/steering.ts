// What a coordinator can do to a task that has been added.

import { SaidsoError } from '../../../protocol/errors.ts';
import { isUnlaunched } from '../../rules/tasks.ts';
import type { RunRow } from '../../store/runs.ts';
import type { TaskRow } from '../../store/tasks.ts';
import { quote } from '../../text/quote.ts';
import { didYouMean } from '../../text/suggest.ts';
import { commandOn, runFlag } from '../access/advice.ts';
import type { Actor, Context } from '../context.ts';
import { moveTask, noteOnTask } from '../ledger/tasks.ts';
import { askToClose } from '../workers/closing.ts';
import { abandon } from '../workers/ending.ts';
import { type Adder, saveAdder, savedVariables } from './surroundings.ts';

export function taskIn({ store }: Context, actor: Actor, run: RunRow, name: string): TaskRow {
  const task = store.tasks.named(name, run.id);
  if (task) return task;
  const hint = store.workers.named(name, run.id)
    ? ' That is a worker that was started by hand.'
    : didYouMean(name, store.tasks.names(run.id));
  throw new SaidsoError(
    'not_found',
    `There is no task ${name} in run ${run.name}.${hint}`,
    `saidso task list${runFlag(actor, run.id)}`,
  );
}

function conflict({ name }: TaskRow, why: string, next: string): SaidsoError {
  return new SaidsoError('conflict', `Task ${name} ${why}.`, next);
}

/** A gate can be opened before the task's turn has come. */
export function approveTask(ctx: Context, actor: Actor, task: TaskRow, text = ''): void {
  const approval = ctx.store.texts.read(task.approval);
  const list = `saidso task list${runFlag(actor, task.runId)}`;
  if (task.gate === null) throw conflict(task, `has no gate, and is ${task.state}`, list);
  if (approval !== null && (text === '' || text === approval)) return;
  if (approval !== null)
    throw conflict(
      task,
      'has been approved already, in other words',
      `To add to them once it runs: ${commandOn(actor, 'tell', task, ' TEXT')}`,
    );
  if (!isUnlaunched(task.state)) throw conflict(task, `is ${task.state}`, `First: ${commandOn(actor, 'task retry', task)}`);
  noteOnTask(ctx, actor, task, 'task_approved');
  moveTask(ctx, task, { approval: text });
}

/** Abandons the task's dispatch if its worker has exited. The task must have moved first, or this would cancel it. */
function abandonExited(ctx: Context, actor: Actor, { dispatchId }: TaskRow, reason: string): void {
  const dispatch = dispatchId === null ? undefined : ctx.store.dispatches.get(dispatchId);
  if (dispatch?.state === 'exited') abandon(ctx, actor, dispatch, reason);
}

/** Returns the names of the tasks after it that have begun with its earlier work, and of those whose gates are shut again. */
export function retryTask(
  ctx: Context,
  actor: Actor,
  task: TaskRow,
  note: string | undefined,
  retrier: Adder,
): { begun: string[]; shut: string[] } {
  const { state } = task;
  if (state === 'succeeded' && note === undefined)
    throw conflict(task, 'has succeeded', `To send it back: ${commandOn(actor, 'task retry', task, ' --note TEXT')}`);
  if (state === 'running') throw conflict(task, 'is running', `To stop it first: ${commandOn(actor, 'task cancel', task)}`);
  if (isUnlaunched(state))
    throw conflict(
      task,
      `is ${state}, and has an attempt coming`,
      `To see what it waits for: saidso task list${runFlag(actor, task.runId)}`,
    );
  // The retrier's variables go on top, so that a key that has expired can be replaced.
  const env = { ...savedVariables(ctx, task.surroundings), ...retrier.env };
  const surroundings = task.host === '' ? saveAdder(ctx, { ...retrier, env }) : null;
  noteOnTask(ctx, actor, task, 'task_retried', { from: state });
  const keepsNote = note === undefined ? {} : { note };
  moveTask(ctx, task, { state: 'queued', failures: 0, isAttemptOpen: 0, reason: null, surroundings, ...keepsNote });
  abandonExited(ctx, actor, task, 'retried');
  const after = state === 'succeeded' ? ctx.store.tasks.allAfter(task.id) : [];
  // What was approved was the work that has been sent back.
  const shut = after.filter(({ dispatchId, approval }) => dispatchId === null && approval !== null);
  for (const each of shut) moveTask(ctx, each, { approval: null });
  const begun = after.filter(({ dispatchId }) => dispatchId !== null);
  return { begun: begun.map(({ name }) => name), shut: shut.map(({ name }) => name) };
}

/** One that runs is cancelled by the end of its dispatch, and holds its place until then. */
export function cancelTask(ctx: Context, actor: Actor, task: TaskRow, graceMs: number | undefined): void {
  if (task.state === 'cancelled') return;
  if (task.state === 'succeeded')
    throw conflict(task, 'has succeeded', `To send it back: ${commandOn(actor, 'task retry', task, ' --note TEXT')}`);
  noteOnTask(ctx, actor, task, 'task_cancelled', { from: task.state });
  if (task.state === 'running') askToClose(ctx, actor, ctx.store.workers.get(task.workerId as string), { force: true, graceMs });
  else {
    moveTask(ctx, task, { state: 'cancelled', isAttemptOpen: 0, reason: null });
    abandonExited(ctx, actor, task, 'its task was cancelled');
  }
}

/** A name belongs to its task for as long as the run lasts. */
export function requireNoTask({ store }: Context, runId: string, name: string): void {
  const task = store.tasks.named(name, runId);
  if (task) throw conflict(task, `has that name, and is ${task.state}`, `Choose another name than ${quote(name)}.`);
}
