// Errors about tasks and plans.

import { type Advice, type Command, NAME, saidso, TEXT, type Word } from '../../../protocol/commands.ts';
import { SaidsoError } from '../../../protocol/errors.ts';
import { LIMITS } from '../../../protocol/limits.ts';
import { isUnfinished } from '../../../protocol/states.ts';
import type { Task } from '../../../protocol/tasks.ts';
import type { OptionError } from '../../rules/options.ts';
import { isInReview } from '../../rules/review.ts';
import type { Flaw } from '../../rules/task-graph.ts';
import { policyOf, type RetryObjection } from '../../rules/tasks.ts';
import type { RunRow } from '../../store/runs.ts';
import type { TaskRow } from '../../store/tasks.ts';
import type { WorkerRow } from '../../store/workers.ts';
import { salvageText } from '../../text/salvage.ts';
import { didYouMean } from '../../text/suggest.ts';
import type { Actor } from '../context.ts';
import { BEGIN_AFRESH, commandOn, conflict, invalid, notFound, overLimit, runFlag, type Wording } from './commands.ts';
import { reviewErrors } from './reviews.ts';

const NAMES_IN_CYCLE = 10;

function refuse({ name, state, runId }: TaskRow, why: string, advice: Advice): SaidsoError {
  return conflict(`Task ${name} ${why}.`, advice, { task: name, state, run: runId });
}

function listOf(actor: Actor, runId: string): Command {
  return saidso('task list', runFlag(actor, runId));
}

/** `flags` are the refused retry's flags, to repeat in the suggested command. */
function notRetried(actor: Actor, task: TaskRow, objection: RetryObjection, flags: Word[]): SaidsoError {
  const { dispatchId, state } = task;
  switch (objection) {
    case 'running':
      if (isInReview(task)) return reviewErrors.inReview(actor, task);
      return refuse(task, 'is running, and may yet report', [
        'To end that attempt first:',
        policyOf(task).ownsWorker ? commandOn(actor, 'task cancel', task) : saidso('abandon', dispatchId as string),
      ]);
    case 'unlaunched':
      return refuse(task, `is ${state}, and has an attempt coming`, ['To see what it waits for:', listOf(actor, task.runId)]);
    case 'succeeded':
      return refuse(task, 'has succeeded', ['To send it back:', saidso('retry', dispatchId as string, flags, '--note', TEXT)]);
    case 'failed_often':
      return refuse(task, `has failed ${policyOf(task).failureLimit} times or more`, [
        'To go ahead anyway:',
        saidso('retry', dispatchId as string, flags, '--force'),
      ]);
  }
}

function badOrder(flaw: Flaw, known: string[], isPlan: boolean): SaidsoError {
  const { task } = flaw;
  if (flaw.is === 'unknown') {
    const message = `${task} is after ${flaw.name}, and there is no such task.${didYouMean(
      flaw.name,
      known.filter((name) => name !== task),
    )}`;
    return isPlan
      ? invalid(message, 'Add that task to the plan, or remove it from the after list.', { task })
      : notFound(message, ['Add that task first. To see the rest:', saidso('task list')], { task });
  }
  const { names } = flaw;
  const shown = names.length > NAMES_IN_CYCLE ? [...names.slice(0, NAMES_IN_CYCLE - 2), '…', task] : names;
  const fix = `Remove ${names[1]} from the after list of ${task}, or break the cycle elsewhere.`;
  return invalid(`These tasks are in a cycle, so none could start: ${shown.join(' is after ')}.`, fix, { task });
}

export const taskErrors = {
  notRetried,
  badOrder,
  unknown: (actor: Actor, name: string, run: RunRow, names: string[]) =>
    notFound(`There is no task ${name} in run ${run.name}.${didYouMean(name, names)}`, listOf(actor, run.id)),
  noWorkerYet: (actor: Actor, { name, state, runId }: TaskRow) =>
    notFound(`Task ${name} is ${state}, and has had no worker.`, ['To see why:', listOf(actor, runId)], { task: name, state }),
  holdsName: (task: TaskRow) => refuse(task, `already exists, and is ${task.state}`, 'Choose another name.'),
  noGate: (actor: Actor, task: TaskRow) =>
    refuse(task, `has no gate and is not held: it is ${task.state}`, listOf(actor, task.runId)),
  approvedAlready: (actor: Actor, task: TaskRow) =>
    refuse(task, 'has been approved already, with a different text', [
      'To tell its worker more once it runs:',
      commandOn(actor, 'tell', task, TEXT),
    ]),
  pastItsGate: (actor: Actor, task: TaskRow) =>
    refuse(task, `is ${task.state}`, ['First:', commandOn(actor, 'task retry', task)]),
  keepsItsWorker: (task: TaskRow) =>
    refuse(task, 'is planned, so it runs only on the worker of its own name', 'Leave out --worker.'),
  nothingToMove: ({ name }: TaskRow) =>
    invalid(`Task ${name} has no worktree, so it has no change to move.`, 'Leave out --onto.', { task: name }),
  movesItsOwn: (task: TaskRow) => refuse(task, "has its change in its own worker's worktree", 'Leave out --worker, or --onto.'),
  workerGone: (task: TaskRow, { name }: WorkerRow) =>
    refuse(
      task,
      `needs a live worker, and saidso cannot launch ${name} again for it`,
      saidso('retry', task.dispatchId as string, '--worker', NAME),
    ),
  otherWorktree: (task: TaskRow) =>
    refuse(task, 'ran on an earlier worker of that name, and the current worker does not have that worktree', [
      'To give it the task all the same:',
      saidso('retry', task.dispatchId as string, '--worker', task.name, '--note', TEXT),
    ]),
  notLaunched: ({ name, reason }: Task) =>
    new SaidsoError('launch_failed', `Task ${name}: ${reason}`, 'Fix that, and retry it.', { task: name }),
  launchObsolete: () =>
    new SaidsoError('cancelled', "The task or the run's limits changed during the launch.", saidso('task list')),
  noEnvironment: () => notFound('The file that held its environment is gone.', 'Retry the task.'),
  badOptions: ({ option, message }: OptionError) => invalid(message, 'Nothing was changed. Change one of the two.', { option }),
  needsText: (option: string) =>
    invalid(`--${option} goes with --task.`, 'Nothing was changed. Give both, or neither.', { option }),
  badSchema: (why: string, drafts: string[]) =>
    invalid(
      `The schema cannot be used: ${salvageText(why, 1000)}.`,
      `Give a JSON Schema of draft ${drafts.join(', ')} that refers to no other document.`,
      { option: 'schema' },
    ),
  nothingToRun: (task: string) => invalid(`Task ${task} has nothing to run.`, 'Give it an agent, or a command.', { task }),
  noProgram: (task: string, program: string) =>
    notFound(
      `The command ${program} was not found, or is not executable, so task ${task} may fail.`,
      'Check its name and your PATH.',
      { task, program },
    ),
  repeated: (task: string) => invalid(`The name ${task} is given twice.`, 'Give each task its own name.', { task }),
  nameOfWorker: (task: string) =>
    conflict(`The name ${task} is in use by a worker.`, 'Choose another name, or close it.', { task }),
  begun: (task: TaskRow) =>
    refuse(task, `has begun (it is ${task.state}), and the plan now changes it. Nothing was added`, [
      'Undo that change, or give the new task another name. To send this task back with a note:',
      saidso('task retry', task.name, '--note', TEXT),
      ...(isUnfinished(task.state) ? [] : BEGIN_AFRESH),
    ]),
  changedMeanwhile: (task: string) => conflict(`Task ${task} was changed by another command meanwhile.`, 'Try again.', { task }),
  tooMany: (total: number) =>
    overLimit(`That would make ${total} tasks, and a run holds at most ${LIMITS.tasksPerRun}. Nothing was added.`, [
      'Put the rest in another run:',
      saidso('run create'),
    ]),
} satisfies Wording;
