// Steps that the handlers of plans, tasks and dispatches share.

import { SaidsoError } from '../../../protocol/errors.ts';
import type { Params, Result } from '../../../protocol/methods.ts';
import { nameSome } from '../../git/paths.ts';
import type { RunRow } from '../../store/runs.ts';
import type { TaskRow } from '../../store/tasks.ts';
import { readableRun } from '../access/lookup.ts';
import type { Requester } from '../context.ts';
import { retryTask } from '../tasks/steering.ts';
import { TaskViews } from '../tasks/views.ts';
import { adderOf } from './asker.ts';
import type { Call } from './call.ts';

export function viewsFor({ ctx, services }: Call): TaskViews {
  return new TaskViews(ctx, services.scheduler);
}

export function requireReadableRun({ ctx }: Call, actor: Requester, given: string | undefined): RunRow {
  const run = readableRun(ctx, actor, given);
  if (!run) throw new SaidsoError('not_found', 'You are in no run.', 'Name one with --run. To see them: saidso run list');
  return run;
}

/** Queues a task for another attempt, and warns of what that means for the tasks after it. Call it inside a change. */
export function sendBack(
  call: Call,
  actor: Requester,
  task: TaskRow,
  { note, env }: Pick<Params<'task_retry'>, 'note' | 'env'>,
): Result<'task_retry'> {
  const { ctx, services } = call;
  if (task.host === '') services.fitness.requireFitToLaunch(actor.pid);
  const { begun, shut } = retryTask(ctx, actor, task, note, adderOf(call, env));
  const warnings = [
    begun.length > 0 &&
      `These tasks have begun with its earlier work, and keep it unless you send them back too: ${nameSome(begun)}.`,
    shut.length > 0 && `These tasks after it must be approved again: ${nameSome(shut)}.`,
  ];
  const warning = warnings.filter(Boolean).join('\n') || undefined;
  return { task: viewsFor(call).of(ctx.store.tasks.get(task.id)), begun, warning };
}
