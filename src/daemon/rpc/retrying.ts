// Handles a request to retry a task. Shared by `retry`, `task retry` and `restart`.

import type { AttemptOrder } from '../../../protocol/changes.ts';
import type { Params, Result } from '../../../protocol/methods.ts';
import { listSome } from '../../git/paths.ts';
import { requireSandbox } from '../../process/confinement/confine.ts';
import { policyOf } from '../../rules/tasks.ts';
import type { TaskRow } from '../../store/tasks.ts';
import { joinWarnings, withWarning } from '../../text/warning.ts';
import type { Requester } from '../context.ts';
import { awaitOrders, linkTo } from '../links/home/orders.ts';
import type { Attempt } from '../tasks/attempt.ts';
import { awaitLaunch, beginAttempt } from '../tasks/attempt.ts';
import { handoverFor } from '../tasks/handover.ts';
import { nextAttempt, queueRetries, type RetryOptions, retryWarning } from '../tasks/retry.ts';
import { prepareBeginning } from '../tasks/starting-code.ts';
import { requireConfinableFor } from '../tasks/validating.ts';
import { dispatchView } from '../views/dispatches.ts';
import { TaskViews } from '../views/tasks.ts';
import { taskErrors } from '../wording/tasks.ts';
import { workerErrors } from '../wording/workers.ts';
import { awaitExitRecord } from '../workers/exits.ts';
import { resolveOnto } from '../worktrees/combining.ts';
import type { Call } from './call.ts';
import { callerOf, callerWithLimitsOf, requireEligibleFor } from './caller.ts';

type Request = RetryOptions & Pick<Params<'retry'>, 'env'>;

export type Retried = Result<'retry'> & Pick<Result<'task_retry'>, 'begun'>;

function taskAndDispatchView({ ctx, form }: Call, taskId: string): Pick<Retried, 'task' | 'dispatch'> {
  const task = ctx.store.tasks.get(taskId);
  return {
    task: new TaskViews(ctx).of(task),
    dispatch: task.dispatchId === null ? null : dispatchView(ctx, task.dispatchId, form),
  };
}

/** Queues a planned task again, and warns of the effect on its dependents. Must be called inside a change. */
export function requeue(call: Call, actor: Requester, task: TaskRow, request: Request): Retried {
  if (task.host === '') call.services.eligibility.requireEligible(actor.pid);
  const { begun, shut } = queueRetries(call.ctx, actor, [task], request, callerWithLimitsOf(call, request.env));
  const warning = joinWarnings(
    begun.length > 0 &&
      `These tasks have begun with its earlier work, and keep it unless you send them back too: ${listSome(begun)}.`,
    shut.length > 0 && `These tasks after it must be approved again: ${listSome(shut)}.`,
  );
  return { ...taskAndDispatchView(call, task.id), begun, warning };
}

/** Moves the change of an unplanned task on top of `onto`, if given. Resolves to the matching parts of the next brief. */
async function moveOnto(
  { ctx, services }: Call,
  { worker, task, readCaller }: Attempt,
  onto: string | undefined,
): Promise<Partial<AttemptOrder>> {
  if (onto === undefined) return { handover: handoverFor(ctx, task as TaskRow, undefined), markedAt: undefined };
  const link = await linkTo(services.links, ctx.store.workers.get(worker.id));
  const site = { caller: readCaller(), links: services.links, link };
  const beginning = await prepareBeginning(ctx, site, worker, { base: onto, isOnto: true, sources: [] });
  return { handover: handoverFor(ctx, task as TaskRow, beginning), markedAt: beginning?.markers?.commit };
}

async function retryAtOnce(call: Call, find: (actor: Requester) => TaskRow, request: Request): Promise<Retried> {
  const { ctx, services } = call;
  const caller = callerOf(call, request);
  const next = (actor: Requester): ReturnType<typeof nextAttempt> => nextAttempt(ctx, actor, find(actor), request, caller);
  const attempt = await call.step(next);
  const { worker, placement, task } = attempt;
  const link = placement && (await linkTo(services.links, worker));
  requireEligibleFor(call, placement, link);
  await requireConfinableFor(ctx, services.links, worker, attempt.order.options, () => caller);
  const order = { ...attempt.order, ...(await moveOnto(call, attempt, request.onto)) };
  return beginAttempt(ctx, { ...attempt, order, link }, (write) =>
    call.change((actor) => {
      const current = next(actor);
      if (current.worker.id !== worker.id) throw workerErrors.namePassedOn(worker);
      if (current.order.attempt !== attempt.order.attempt || !current.placement !== !placement)
        throw taskErrors.changedMeanwhile(worker.name);
      write(actor, current.worker);
      return { ...taskAndDispatchView(call, task?.id as string), begun: [], warning: retryWarning(ctx, attempt, request) };
    }),
  );
}

/** Resolves once a planned task is queued, or once an unplanned task's new attempt has reached the worker's host. */
export async function retry(call: Call, find: (actor: Requester) => TaskRow, given: Request): Promise<Retried> {
  const { ctx, services } = call;
  const task = await call.step(find);
  // Resolves a name such as HEAD at once, because it may have moved by the time of the launch.
  const worktree = given.onto === undefined ? undefined : ctx.store.worktrees.find(task.workerId ?? '');
  const request = worktree ? { ...given, onto: await resolveOnto(ctx, worktree, given.onto as string) } : given;
  await awaitExitRecord(ctx, ctx.store.workers.find(task.workerId ?? ''));
  if (request.confine && task.host === '') await requireSandbox(callerOf(call, request).env);
  if (policyOf(task).isScheduled) return call.change((actor) => requeue(call, actor, find(actor), request));
  const retried = await call.preparedChange(find, () => retryAtOnce(call, find, request));
  const { id, placing, setup } = ctx.store.workers.get(retried.dispatch?.workerId as string);
  if (!placing && !setup) return withWarning(retried, await awaitOrders(ctx, services.links, [id]));
  const warning = await awaitLaunch(ctx, services.links, id);
  return withWarning({ ...retried, ...taskAndDispatchView(call, task.id) }, warning);
}

/** Waits for a requeued task to be launched, but only while the scheduler is launching it. */
export async function awaitRequeued(call: Call, taskId: string, queued: Retried): Promise<Retried> {
  const { tasks } = call.ctx.store;
  if (!policyOf(tasks.get(taskId)).isScheduled) return queued;
  return call.until([tasks.get(taskId).runId], undefined, () => {
    const task = tasks.get(taskId);
    const isNew = task.dispatchId !== queued.task.dispatch;
    if (!isNew && call.ctx.queue.isLaunching(task)) return undefined;
    const current = { ...queued, ...taskAndDispatchView(call, taskId) };
    return withWarning(
      current,
      isNew ? undefined : `Task ${task.name} is ${task.state}, and has no new attempt yet. ${current.task.reason ?? ''}`,
    );
  });
}
