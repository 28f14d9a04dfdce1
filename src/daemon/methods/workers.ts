import { SaidsoError } from '../../../protocol/errors.ts';
import type { workerMethods } from '../../../protocol/methods/workers.ts';
import type { Params } from '../../../protocol/methods.ts';
import type { Worker } from '../../../protocol/objects.ts';
import { existingIn, launchIn } from '../../../protocol/placement.ts';
import type { WorkerRow } from '../../store/workers.ts';
import { withWarning } from '../../text/warning.ts';
import { ownedWorker } from '../access/lookup.ts';
import { futureRun, runFor } from '../access/ownership.ts';
import { afterSetup } from '../checks/setups.ts';
import { termsOf } from '../checks/terms.ts';
import type { Actor, Requester } from '../context.ts';
import { dispatchView } from '../ledger/dispatch-views.ts';
import { workerView } from '../ledger/views.ts';
import { awaitOrders } from '../links/home/orders.ts';
import { afterPlacement } from '../links/home/placing.ts';
import { askerOf } from '../rpc/asker.ts';
import type { Call, Handlers } from '../rpc/call.ts';
import type { WantedPlacement } from '../rpc/placer.ts';
import { linkOf, placerFor } from '../rpc/placer.ts';
import { requireNoTask } from '../tasks/steering.ts';
import { giveTask, taskOrder } from '../workers/assigning.ts';
import { hire, releaseWorker, requireFreeName, requireRebindable } from '../workers/hiring.ts';

/** A caller that has no run yet gets one with its first worker. */
async function hireFor<T extends { worker: Worker }>(
  call: Call,
  { name, run, host, transient }: Pick<Params<'adopt'>, 'name' | 'run' | 'host' | 'transient'>,
  wanted: WantedPlacement,
  resultOf: (actor: Actor, worker: WorkerRow) => T,
): Promise<T> {
  const { ctx, services } = call;
  const hired = await call.preparedChange(
    (actor) => {
      const runId = futureRun(ctx, actor, { run, transient })?.id;
      if (runId === undefined) return;
      requireNoTask(ctx, runId, name);
      requireFreeName(ctx, actor, runId, name);
    },
    () =>
      hire(ctx, name, placerFor(call, host === undefined ? null : services.links.named(host), wanted), (enlist, warning) =>
        call.change((caller) => {
          const owner = runFor(ctx, caller, { run, transient });
          requireNoTask(ctx, owner.run.id, name);
          return withWarning(resultOf(owner.actor, enlist(owner.actor, owner.run.id)), warning);
        }),
      ),
  );
  return afterSetup(ctx, await afterPlacement(ctx, services.links, hired));
}

export const workerHandlers: Handlers<keyof typeof workerMethods> = {
  start(call, params) {
    const { ctx } = call;
    const terms = { ...params, ...termsOf(params) };
    const firstTask = params.task === undefined ? undefined : taskOrder(params.task, terms);
    const placement = { launch: launchIn({ ...params, dispatch: firstTask?.dispatch }) };
    return hireFor(call, params, { placement, firstTask }, (actor, worker) => ({
      worker: workerView(ctx, worker),
      dispatch: firstTask
        ? dispatchView(
            ctx,
            giveTask(ctx, actor, worker, firstTask, () => askerOf(call, params)),
            call.form,
          )
        : null,
    }));
  },

  adopt(call, params) {
    return hireFor(call, params, { placement: { existing: existingIn(params) } }, (_actor, worker) => ({
      worker: workerView(call.ctx, worker),
    }));
  },

  async rebind(call, params) {
    const { ctx, services } = call;
    const find = (actor: Requester): WorkerRow => requireRebindable(ctx, actor, ownedWorker(ctx, actor, params));
    const rebound = await call.preparedChange(find, async () => {
      const expected = await call.step(find);
      const { place } = await placerFor(call, linkOf(expected), { placement: { existing: existingIn(params) } }).prepare(
        expected,
      );
      return call.change((actor) => {
        const worker = find(actor);
        if (worker.id !== expected.id)
          throw new SaidsoError('conflict', `The name ${worker.name} has just passed to a new worker.`, 'saidso status');
        place(actor, worker);
        return { worker: workerView(ctx, ctx.store.workers.get(worker.id)) };
      });
    });
    return afterPlacement(ctx, services.links, rebound);
  },

  async release(call, params) {
    const { ctx, services } = call;
    const result = await call.change((actor) => {
      const worker = ownedWorker(ctx, actor, params);
      releaseWorker(ctx, actor, worker);
      return { worker: workerView(ctx, ctx.store.workers.get(worker.id)) };
    });
    return withWarning(result, await awaitOrders(ctx, services.links, [result.worker.id]));
  },
};
