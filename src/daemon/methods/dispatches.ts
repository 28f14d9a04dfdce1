import { saidso } from '../../../protocol/commands.ts';
import { SaidsoError } from '../../../protocol/errors.ts';
import { DEFAULTS } from '../../../protocol/limits.ts';
import type { dispatchMethods } from '../../../protocol/methods/dispatches.ts';
import type { Params, Result } from '../../../protocol/methods.ts';
import type { Dispatch, Report } from '../../../protocol/objects.ts';
import { admitsCalls } from '../../rules/states.ts';
import type { DispatchRow } from '../../store/dispatches.ts';
import type { RefusalRow } from '../../store/refusals.ts';
import type { TaskRow } from '../../store/tasks.ts';
import { type WorkerRow, whereIs } from '../../store/workers.ts';
import { withWarning } from '../../text/warning.ts';
import { onlyMatch, ownedDispatch, ownedRun, ownedTask, ownedWorker, requireOwner } from '../access/lookup.ts';
import type { Requester } from '../context.ts';
import { snapshotOnWorkerHost } from '../links/home/far-work.ts';
import { awaitOrders, injectOnWorkerHost } from '../links/home/orders.ts';
import type { Call, Handlers } from '../rpc/call.ts';
import { callerOf } from '../rpc/caller.ts';
import { awaitRequeued, retry } from '../rpc/retrying.ts';
import { beginAttempt, orderFor } from '../tasks/attempt.ts';
import { programOf, requireMetered } from '../tasks/budgets.ts';
import { requireValidOptions } from '../tasks/retry.ts';
import { requireReviewer } from '../tasks/reviews.ts';
import { requireConfinableFor } from '../tasks/validating.ts';
import { dispatchView } from '../views/dispatches.ts';
import { describeCancelledRuns } from '../views/spending.ts';
import { reportErrors } from '../wording/dispatches.ts';
import { workerErrors } from '../wording/workers.ts';
import { abandon, acceptableReport, acceptRefusal, askToStop } from '../workers/ending.ts';
import { requireAvailable } from '../workers/roster.ts';

/** Waits for a far worker's host to have the order, and adds a warning if it does not. */
async function afterDelivery<T extends { dispatch: Dispatch }>({ ctx, services }: Call, result: T): Promise<T> {
  return withWarning(result, await awaitOrders(ctx, services.links, [result.dispatch.workerId]));
}

/** `body` returns the id of the dispatch to put in the result. */
async function changeDispatch(call: Call, body: (actor: Requester) => string): Promise<{ dispatch: Dispatch }> {
  return afterDelivery(call, await call.change((actor) => ({ dispatch: dispatchView(call.ctx, body(actor), call.form) })));
}

/** Signals the worker even though the disk is full. The call still fails, because the stop is not recorded yet. */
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
  throw workerErrors.stoppedUnrecorded(error, worker, hasGone);
}

function accept(call: Call, { refusal: given, dispatch: target, run }: Params<'accept'>): Promise<Result<'accept'>> {
  const { ctx, services } = call;
  const { refusals, dispatches } = ctx.store;
  const find = (actor: Requester): { refusal: RefusalRow; dispatch: DispatchRow; report: Report } => {
    const refusal = onlyMatch(refusals.startingWith(given), 'refusal', given, saidso('status', '--all'));
    // The caller must own the refusal's run, even if the refusal is to settle a dispatch in another run.
    if (refusal.dispatchId) requireOwner(ctx, actor, dispatches.get(refusal.dispatchId).runId);
    else ownedRun(ctx, actor, run);
    const named = target ?? refusal.dispatchId;
    if (named === null) throw refusal.outcome ? reportErrors.unattributed(refusal) : reportErrors.notAReport(refusal);
    const dispatch = ownedDispatch(ctx, actor, { dispatch: named, run });
    return { refusal, dispatch, report: acceptableReport(ctx, refusal, dispatch) };
  };
  const accepting = call.preparedChange(find, async ({ dispatch: expected, report }) => {
    const { changes, warning } = await snapshotOnWorkerHost(ctx, services.links, expected, report);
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
    const order = orderFor(params.task, params);
    const find = (actor: Requester): WorkerRow => requireAvailable(ctx, actor, ownedWorker(ctx, actor, params), params);
    const given = await call.preparedChange(find, async (worker) => {
      requireMetered(worker.name, requireValidOptions(params, worker), programOf(ctx, worker));
      await requireConfinableFor(ctx, services.links, worker, params, () => callerOf(call, params));
      requireReviewer(ctx, worker.runId, worker, params, () => callerOf(call, params));
      if (params.inject) await injectOnWorkerHost(ctx, services.links, worker);
      const result = await beginAttempt(ctx, { worker, readCaller: () => callerOf(call, params), order }, (write) =>
        call.change((actor) => {
          const current = find(actor);
          if (current.id !== worker.id) throw workerErrors.namePassedOn(worker);
          write(actor, current);
          return { dispatch: dispatchView(ctx, order.dispatch, call.form), injected: false };
        }),
      );
      if (!params.inject || call.wasReplayed) return result;
      await injectOnWorkerHost(ctx, services.links, ctx.store.workers.get(worker.id), { dispatch: order.dispatch });
      return { ...result, injected: true };
    });
    return afterDelivery(call, given);
  },

  async retry(call, params) {
    const find = (actor: Requester): TaskRow => ownedTask(call.ctx, actor, params.dispatch, params.run);
    const { id } = await call.step(find);
    const { begun: _begun, ...retried } = await awaitRequeued(call, id, await retry(call, find, params));
    return retried;
  },

  async stop(call, params) {
    const { ctx, services } = call;
    const { graceMs = DEFAULTS.stopGraceMs } = params;
    // Even a read fails if it shares a commit with another caller's change.
    const despiteFullDisk = (error: unknown): Promise<never> => stopDespiteStorageFailure(call, error, params, graceMs);
    const { remoteId } = await call
      .step((actor) => ctx.store.workers.get(ownedDispatch(ctx, actor, params).workerId))
      .catch(despiteFullDisk);
    if (remoteId && services.links.find(remoteId)) await services.links.opened(remoteId);
    const { id, workerId } = await call
      .change((actor) => {
        const dispatch = ownedDispatch(ctx, actor, params);
        askToStop(ctx, actor, dispatch, params.graceMs);
        return { id: dispatch.id, workerId: dispatch.workerId };
      })
      .catch(despiteFullDisk);
    const poll = (): Result<'stop'> | undefined => {
      if (ctx.store.dispatches.get(id).state === 'stopping') return undefined;
      const warning = ctx.store.workers.get(workerId).survivors ?? describeCancelledRuns(ctx, workerId);
      return { dispatch: dispatchView(ctx, id, call.form), warning };
    };
    return afterDelivery(call, await call.until([workerId], undefined, poll));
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
