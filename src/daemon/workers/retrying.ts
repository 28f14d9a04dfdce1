// Gives a task again, with the same check and schema.

import { SaidsoError } from '../../../protocol/errors.ts';
import { DEFAULTS } from '../../../protocol/limits.ts';
import type { DispatchRow } from '../../store/dispatches.ts';
import type { WorkerRow } from '../../store/workers.ts';
import { quote } from '../../text/quote.ts';
import { requireIdle } from '../access/lookup.ts';
import type { Actor, Context } from '../context.ts';
import { checkTermsOf } from '../ledger/proof-views.ts';
import { type TaskOrder, taskOrder } from './assigning.ts';
import { abandon } from './ending.ts';

export interface RetryWish {
  force?: boolean | undefined;
  note?: string | undefined;
}

function isLive({ state, endedAt }: DispatchRow): boolean {
  return endedAt === null && state !== 'exited';
}

/** Why only force may retry this task, if that is so. With a note, work that succeeded is being sent back. */
function objectionToRetry(attempts: DispatchRow[], isSentBack: boolean): string | undefined {
  const standing = attempts.find((attempt) => isLive(attempt) || (attempt.state === 'succeeded' && !isSentBack));
  if (standing) return `Attempt ${standing.attempt} at this task (${standing.id}) is ${standing.state}.`;
  const failures = attempts.filter(({ state }) => state !== 'succeeded').length;
  return failures >= DEFAULTS.failedAttempts ? `This task has failed ${failures} times.` : undefined;
}

export function retryOrder(ctx: Context, old: DispatchRow, { note }: RetryWish): TaskOrder {
  const { dispatches, texts } = ctx.store;
  return taskOrder(texts.read(dispatches.task(old.id)), {
    ...old,
    attempt: dispatches.attemptsAt(old.firstAttempt).length + 1,
    check: checkTermsOf(ctx, old),
    schema: texts.read(old.dataSchema) ?? undefined,
    note: note ?? texts.read(old.note) ?? undefined,
  });
}

/** Work that is sent back, or that lies in a worktree, is for the worker that did it, even if that has to be launched again. */
function needsRelaunch(old: DispatchRow, worker: WorkerRow, { note }: RetryWish): boolean {
  return (
    worker.id === old.workerId &&
    worker.presence === 'exited' &&
    worker.launched === 1 &&
    (note !== undefined || worker.worktree !== null)
  );
}

export function requireRetryable(ctx: Context, old: DispatchRow, worker: WorkerRow, wish: RetryWish): void {
  if (isLive(old))
    throw new SaidsoError('conflict', `Dispatch ${old.id} is ${old.state}, and may yet report.`, `saidso abandon ${old.id}`);
  const attempts = ctx.store.dispatches.attemptsAt(old.firstAttempt);
  const hasSucceededSince = attempts.some(({ state, attempt }) => state === 'succeeded' && attempt >= old.attempt);
  const objection = objectionToRetry(attempts, wish.note !== undefined || (old.note !== null && !hasSucceededSince));
  const again = (name: string): string => `saidso retry ${old.id} --worker ${name}${objection ? ' --force' : ''}`;
  const isRelaunched = needsRelaunch(old, worker, wish);
  if (worker.presence !== 'present' && !isRelaunched)
    throw new SaidsoError('conflict', `Worker ${worker.name} is gone, and a retry needs a live one.`, again('NAME'));
  if (!isRelaunched || ctx.store.dispatches.activeOf(worker.id)?.id !== old.id) requireIdle(ctx, worker);
  if (objection && !wish.force) throw new SaidsoError('conflict', objection, `To go ahead anyway: ${again(quote(worker.name))}`);
}

export function makeWayForRetry(ctx: Context, actor: Actor, old: DispatchRow): void {
  if (old.state === 'exited') abandon(ctx, actor, old, 'retried');
}

/** A name can pass to a new worker, which has none of the old one's files. */
export function requireSameWorktree({ store }: Context, old: DispatchRow, { id, name }: WorkerRow): void {
  if (id === old.workerId || store.workers.get(old.workerId).worktree === null) return;
  const message = `Dispatch ${old.id} was of an earlier worker named ${name}, whose worktree the present one does not have.`;
  throw new SaidsoError('conflict', message, `To give it the task all the same, add: --worker ${quote(name)}`);
}

export function handoverWarning({ store }: Context, dispatchId: string): string | undefined {
  const { workerId, firstAttempt } = store.dispatches.get(dispatchId);
  const before = store.dispatches.attemptsAt(firstAttempt).findLast(({ id }) => id !== dispatchId);
  if (!before || before.workerId === workerId || store.workers.get(before.workerId).worktree === null) return undefined;
  return `The earlier attempt's files are in another worker's worktree, and this one starts without them. To see them: saidso diff ${before.id}`;
}
