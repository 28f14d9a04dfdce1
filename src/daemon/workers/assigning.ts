// Gives a task to a worker, for the first time or again.

import type { ChangeOf } from '../../../protocol/changes.ts';
import { SaidsoError } from '../../../protocol/errors.ts';
import { DEFAULTS } from '../../../protocol/limits.ts';
import type { DispatchRow } from '../../store/dispatches.ts';
import { newId } from '../../store/ids.ts';
import { type WorkerRow, whereIs } from '../../store/workers.ts';
import { quote } from '../../text/quote.ts';
import { requireIdle, requirePresent } from '../access/lookup.ts';
import type { Actor, Context } from '../context.ts';
import { record } from '../ledger/record.ts';
import { abandon } from './ending.ts';

export type TaskOrder = ChangeOf<'dispatched'>;

type Terms = { [Term in 'startTimeoutMs' | 'silentAfterMs' | 'firstAttempt' | 'attempt']?: TaskOrder[Term] | undefined };

export function taskOrder(task: string, terms: Terms): TaskOrder {
  const id = newId();
  const {
    startTimeoutMs = DEFAULTS.startTimeoutMs,
    silentAfterMs = DEFAULTS.silentAfterMs,
    firstAttempt = id,
    attempt = 1,
  } = terms;
  return { type: 'dispatched', dispatch: id, task, firstAttempt, attempt, startTimeoutMs, silentAfterMs };
}

export function requireFree(ctx: Context, actor: Actor, worker: WorkerRow): WorkerRow {
  return requirePresent(actor, requireIdle(ctx, worker));
}

/** Returns the id of the dispatch. */
export function giveTask(ctx: Context, actor: Actor, worker: WorkerRow, order: TaskOrder): string {
  const where = whereIs(requireFree(ctx, actor, worker));
  if (where.is === 'far' && worker.launched && ctx.store.remotes.hasQueued(where.linkId, worker.id, 'stop_asked')) {
    const message = `A stop of ${worker.name} is still on its way to ${worker.host}, and would end this task too.`;
    throw new SaidsoError('conflict', message, 'Give the task to another worker.');
  }
  record(ctx, actor, worker.id, order);
  return order.dispatch;
}

function isLive({ state, endedAt }: DispatchRow): boolean {
  return endedAt === null && state !== 'exited';
}

/** Why only force may retry this task, if that is so. */
function objectionToRetry(attempts: DispatchRow[]): string | undefined {
  const standing = attempts.find((attempt) => isLive(attempt) || attempt.state === 'succeeded');
  if (standing) return `Attempt ${standing.attempt} at this task (${standing.id}) is ${standing.state}.`;
  return attempts.length >= DEFAULTS.failedAttempts ? `This task has failed ${attempts.length} times.` : undefined;
}

/** Returns the id of the new dispatch. */
export function retryTask(ctx: Context, actor: Actor, old: DispatchRow, worker: WorkerRow, force: boolean): string {
  const { dispatches, texts } = ctx.store;
  if (isLive(old))
    throw new SaidsoError('conflict', `Dispatch ${old.id} is ${old.state}, and may yet report.`, `saidso abandon ${old.id}`);
  const attempts = dispatches.attemptsAt(old.firstAttempt);
  const objection = objectionToRetry(attempts);
  const again = (name: string): string => `saidso retry ${old.id} --worker ${name}${objection ? ' --force' : ''}`;
  if (worker.presence !== 'present')
    throw new SaidsoError('conflict', `Worker ${worker.name} is gone, and a retry needs a live one.`, again('NAME'));
  requireIdle(ctx, worker);
  if (objection && !force) throw new SaidsoError('conflict', objection, `To go ahead anyway: ${again(quote(worker.name))}`);
  if (old.state === 'exited') abandon(ctx, actor, old, 'retried');
  return giveTask(ctx, actor, worker, taskOrder(texts.read(dispatches.task(old.id)), { ...old, attempt: attempts.length + 1 }));
}
