// Gives a task to a worker, for the first time or again.

import type { ChangeOf } from '../../../protocol/changes.ts';
import { SaidsoError } from '../../../protocol/errors.ts';
import { DEFAULTS } from '../../../protocol/limits.ts';
import { newId } from '../../store/ids.ts';
import { type WorkerRow, whereIs } from '../../store/workers.ts';
import { requireIdle, requirePresent } from '../access/lookup.ts';
import type { Actor, Context } from '../context.ts';
import { saveSurroundings } from '../dispatches/check-surroundings.ts';
import { record } from '../ledger/record.ts';
import type { Asker } from './launching.ts';

export type TaskOrder = ChangeOf<'dispatched'>;

type Terms = {
  [Term in 'startTimeoutMs' | 'silentAfterMs' | 'firstAttempt' | 'attempt' | 'check' | 'schema' | 'note']?:
    | TaskOrder[Term]
    | undefined;
};

export function taskOrder(task: string, terms: Terms): TaskOrder {
  const id = newId();
  const {
    startTimeoutMs = DEFAULTS.startTimeoutMs,
    silentAfterMs = DEFAULTS.silentAfterMs,
    firstAttempt = id,
    attempt = 1,
    check,
    schema,
    note,
  } = terms;
  return { type: 'dispatched', dispatch: id, task, firstAttempt, attempt, startTimeoutMs, silentAfterMs, check, schema, note };
}

export function requireFree(ctx: Context, actor: Actor, worker: WorkerRow): WorkerRow {
  return requirePresent(actor, requireIdle(ctx, worker));
}

/** Records the dispatch. If it has a check that will run on this host, also saves the surroundings that `giver` returns. */
export function recordTask(ctx: Context, actor: Actor, workerId: string, order: TaskOrder, giver: () => Asker): void {
  record(ctx, actor, workerId, order);
  const worker = ctx.store.workers.get(workerId);
  if (order.check && whereIs(worker).is !== 'far') saveSurroundings(ctx, order.dispatch, worker, giver());
}

/** Returns the id of the dispatch. */
export function giveTask(ctx: Context, actor: Actor, worker: WorkerRow, order: TaskOrder, giver: () => Asker): string {
  const where = whereIs(requireFree(ctx, actor, worker));
  if (where.is === 'far' && worker.launched && ctx.store.remotes.hasQueued(where.linkId, worker.id, 'stop_asked')) {
    const message = `A stop of ${worker.name} is still on its way to ${worker.host}, and would end this task too.`;
    throw new SaidsoError('conflict', message, 'Give the task to another worker.');
  }
  recordTask(ctx, actor, worker.id, order, giver);
  return order.dispatch;
}
