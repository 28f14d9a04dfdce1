import { SaidsoError } from '../../../protocol/errors.ts';
import { DEFAULTS } from '../../../protocol/limits.ts';
import type { dispatchMethods } from '../../../protocol/methods/dispatches.ts';
import type { Params, Result } from '../../../protocol/methods.ts';
import type { Dispatch, Report, Worker } from '../../../protocol/objects.ts';
import { admitsCalls } from '../../rules/states.ts';
import type { DispatchRow } from '../../store/dispatches.ts';
import type { RefusalRow } from '../../store/refusals.ts';
import { type WorkerRow, whereIs } from '../../store/workers.ts';
import { withWarning } from '../../text/warning.ts';
import { onlyMatch, ownedDispatch, ownedRun, ownedWorker, requireOwner, workerIn } from '../access/lookup.ts';
import { afterSetup } from '../checks/setups.ts';
import { featuresOf, termsOf } from '../checks/terms.ts';
import type { Requester } from '../context.ts';
import { dispatchView } from '../ledger/dispatch-views.ts';
import { workerView } from '../ledger/views.ts';
import { awaitOrders, injectOnItsHost, requireFarFeatures, snapshotOnItsHost } from '../links/home/orders.ts';
import { afterPlacement } from '../links/home/placing.ts';
import { askerOf } from '../rpc/asker.ts';
import type { Call, Handlers } from '../rpc/call.ts';
import { linkOf, placerFor } from '../rpc/placer.ts';
import { sendBack, viewsFor } from '../rpc/task-steps.ts';
import type { TaskOrder } from '../workers/assigning.ts';
import { giveTask, recordTask, requireFree, taskOrder } from '../workers/assigning.ts';
import { abandon, acceptableReport, acceptRefusal, askToStop } from '../workers/ending.ts';
import { relaunch } from '../workers/hiring.ts';
import type { Asker } from '../workers/launching.ts';
import { requireNotOfTask, requireRestartable } from '../workers/relaunching.ts';
import { handoverWarning, makeWayForRetry, requireRetryable, requireSameWorktree, retryOrder } from '../workers/retrying.ts';

/** Waits for a far worker's host to have the order, and adds a warning if it does not. */
async function afterDelivery<T extends { dispatch: Dispatch }>({ ctx, services }: Call, result: T): Promise<T> {
  return withWarning(result, await awaitOrders(ctx, services.links, [result.dispatch.workerId]));
}

/** `body` returns the id of the dispatch that the caller is shown. */
async function changeDispatch(call: Call, body: (actor: Requester) => string): Promise<{ dispatch: Dispatch }> {
  return afterDelivery(call, await call.change((actor) => ({ dispatch: dispatchView(call.ctx, body(actor), call.form) })));
}

/** A full disk does not prevent the signals. The stop still fails, because nothing of it is on disk yet. */
async function stopDespiteStorageFailure(
  { ctx, services, actor }: Call,
  error: unknown,
  params: Params<'stop'>,
  graceMs: number,
): Promise<never> {
  if (!(error instanceof SaidsoError) || error.code !== 'storage_failed') throw error;
  const { id, workerId, state } = ownedDispatch(ctx, actor, params);
  const worker = ctx.store.workers.get(workerId);
  if (!admitsCalls(state) || !worker.launched || whereIs(worker).is === 'far') throw error;
  const hasGone = await services.stops.stopUnrecorded(actor, worker, id, graceMs);
  const fate = `Worker ${worker.name} was signalled all the same, and ${hasGone ? 'has exited' : 'is still running'}.`;
  throw new SaidsoError(
    error.code,
    `${error.message} ${fate}`,
    'Free some space or make it writable. The stop is recorded then.',
  );
}

/** The scheduler makes a task's dispatches. This waits for the new one only if that can be made now. */
async function retryOfTask(call: Call, taskId: string, params: Params<'retry'>): Promise<Result<'retry'>> {
  const { ctx, services } = call;
  const { tasks } = ctx.store;
  const { task: queued, warning } = await call.change((actor) => {
    const [old, task] = [ownedDispatch(ctx, actor, params), tasks.get(taskId)];
    if ((params.worker ?? task.name) !== task.name) requireNotOfTask(actor, ctx.store.workers.get(old.workerId));
    return sendBack(call, actor, task, params);
  });
  return call.until([tasks.get(taskId).runId], undefined, () => {
    const task = tasks.get(taskId);
    const isNew = task.dispatchId !== queued.dispatch;
    if (!isNew && services.scheduler.isLaunching(task)) return undefined;
    const later = `Task ${task.name} is ${task.state}, so this is still its earlier dispatch. ${viewsFor(call).reasonOf(task) ?? ''}`;
    return withWarning({ dispatch: dispatchView(ctx, task.dispatchId as string, call.form), warning }, isNew ? undefined : later);
  });
}

async function retryByHand(call: Call, params: Params<'retry'>): Promise<Result<'retry'>> {
  const { ctx, services } = call;
  const { runs, workers } = ctx.store;
  const giver = (): Asker => askerOf(call, params);
  const find = (actor: Requester): { old: DispatchRow; worker: WorkerRow; order: TaskOrder } => {
    const old = ownedDispatch(ctx, actor, params);
    const worker = workerIn(ctx, actor, runs.get(old.runId), params.worker ?? workers.get(old.workerId).name);
    requireNotOfTask(actor, worker);
    if (params.worker === undefined) requireSameWorktree(ctx, old, worker);
    const order = retryOrder(ctx, old, params);
    requireFarFeatures(ctx, worker.remoteId, [...call.needs, ...featuresOf(order)]);
    requireRetryable(ctx, old, worker, params);
    if (worker.presence !== 'present') requireRestartable(ctx, actor, worker);
    return { old, worker, order };
  };
  const shown = (id: string): Result<'retry'> =>
    withWarning({ dispatch: dispatchView(ctx, id, call.form) }, handoverWarning(ctx, id));
  const retried = await call.preparedChange(find, async () => {
    const { worker: expected, order } = await call.step(find);
    if (expected.presence === 'present') {
      return call.change((actor) => {
        const now = find(actor);
        makeWayForRetry(ctx, actor, now.old);
        return shown(giveTask(ctx, actor, now.worker, now.order, giver));
      });
    }
    const wanted = { placement: { relaunch: { fresh: false, dispatch: order.dispatch } }, firstTask: order };
    return relaunch(ctx, expected, placerFor(call, linkOf(expected), wanted, params.env), (place) =>
      call.change((actor) => {
        const { old, worker } = find(actor);
        if (worker.id !== expected.id)
          throw new SaidsoError('conflict', `The name ${worker.name} has just passed to a new worker.`, 'saidso status');
        makeWayForRetry(ctx, actor, old);
        place(actor, requireRestartable(ctx, actor, worker));
        recordTask(ctx, actor, worker.id, order, giver);
        return shown(order.dispatch);
      }),
    );
  });
  const worker = workers.find(retried.dispatch.workerId);
  if (!worker || !(worker.placing || worker.setup)) return afterDelivery(call, retried);
  const { warning } = await afterSetup(
    ctx,
    await afterPlacement<{ worker: Worker; warning?: string }>(ctx, services.links, { worker: workerView(ctx, worker) }),
  );
  return withWarning(shown(retried.dispatch.id), warning);
}

function accept(call: Call, { refusal: given, dispatch: target, run }: Params<'accept'>): Promise<Result<'accept'>> {
  const { ctx, services } = call;
  const { refusals, dispatches, workers } = ctx.store;
  const find = (actor: Requester): { refusal: RefusalRow; dispatch: DispatchRow; report: Report } => {
    const refusal = onlyMatch(refusals.startingWith(given), 'refusal', given, 'saidso status --all');
    // Another run's refusal is not the caller's to take, whichever dispatch it would settle.
    if (refusal.dispatchId) requireOwner(ctx, actor, dispatches.get(refusal.dispatchId).runId);
    else ownedRun(ctx, actor, run);
    const named = target ?? refusal.dispatchId;
    if (named === null) {
      const next = refusal.outcome ? `saidso accept ${refusal.id} --dispatch ID` : 'It is of no report. See: saidso status --all';
      throw new SaidsoError('invalid_params', `Refusal ${refusal.id} named no dispatch.`, next);
    }
    const dispatch = ownedDispatch(ctx, actor, { dispatch: named, run });
    return { refusal, dispatch, report: acceptableReport(ctx, refusal, dispatch) };
  };
  const accepting = call.preparedChange(find, async () => {
    const { dispatch: expected, report } = await call.step(find);
    const { changes, warning } = await snapshotOnItsHost(ctx, services.links, workers.get(expected.workerId), report);
    return call.change((actor) => {
      const { refusal, dispatch } = find(actor);
      acceptRefusal(ctx, actor, refusal, dispatch, dispatch.workerId === expected.workerId ? changes : undefined);
      return { dispatch: dispatchView(ctx, dispatch.id, call.form), warning };
    });
  });
  return accepting.then((result) => afterDelivery(call, result));
}

export const dispatchHandlers: Handlers<keyof typeof dispatchMethods> = {
  async dispatch(call, params) {
    const { ctx, services } = call;
    const terms = { ...params, ...termsOf(params) };
    const find = (actor: Requester): WorkerRow => {
      const worker = requireFree(ctx, actor, requireNotOfTask(actor, ownedWorker(ctx, actor, params)));
      requireFarFeatures(ctx, worker.remoteId, call.needs);
      return worker;
    };
    const change = (): Promise<Result<'dispatch'>> =>
      call.change((actor) => {
        const id = giveTask(ctx, actor, find(actor), taskOrder(params.task, terms), () => askerOf(call, params));
        return { dispatch: dispatchView(ctx, id, call.form), injected: false };
      });
    const changeAndType = async (): Promise<Result<'dispatch'>> => {
      await injectOnItsHost(ctx, services.links, await call.step(find));
      const { dispatch } = await change();
      if (!call.wasReplayed)
        await injectOnItsHost(ctx, services.links, ctx.store.workers.get(dispatch.workerId), { dispatch: dispatch.id });
      return { dispatch, injected: !call.wasReplayed };
    };
    return afterDelivery(call, await (params.inject ? call.preparedChange(find, changeAndType) : change()));
  },

  async retry(call, params) {
    const taskId = await call.step((actor) => call.ctx.store.workers.get(ownedDispatch(call.ctx, actor, params).workerId).taskId);
    return taskId === null ? retryByHand(call, params) : retryOfTask(call, taskId, params);
  },

  async stop(call, params) {
    const { ctx, services } = call;
    const { graceMs = DEFAULTS.stopGraceMs } = params;
    const { remoteId } = await call.step((actor) => ctx.store.workers.get(ownedDispatch(ctx, actor, params).workerId));
    if (remoteId && services.links.find(remoteId)) await services.links.opened(remoteId);
    const { id, workerId } = await call
      .change((actor) => {
        const dispatch = ownedDispatch(ctx, actor, params);
        askToStop(ctx, actor, dispatch, params.graceMs);
        return { id: dispatch.id, workerId: dispatch.workerId };
      })
      .catch((error) => stopDespiteStorageFailure(call, error, params, graceMs));
    const look = (): Result<'stop'> | undefined => {
      if (ctx.store.dispatches.get(id).state === 'stopping') return undefined;
      return { dispatch: dispatchView(ctx, id, call.form), warning: ctx.store.workers.get(workerId).survivors ?? undefined };
    };
    return afterDelivery(call, await call.until([workerId], undefined, look));
  },

  abandon(call, params) {
    return changeDispatch(call, (actor) => {
      const dispatch = ownedDispatch(call.ctx, actor, params);
      abandon(call.ctx, actor, dispatch, params.reason ?? null);
      return dispatch.id;
    });
  },

  accept,
};
