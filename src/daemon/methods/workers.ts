import type { workerMethods } from '../../../protocol/methods/workers.ts';
import type { Params } from '../../../protocol/methods.ts';
import type { Worker } from '../../../protocol/objects.ts';
import { pickExistingProcess } from '../../../protocol/placement.ts';
import { LAUNCH, optionsIn, TERMS } from '../../../protocol/terms.ts';
import { newId } from '../../store/ids.ts';
import type { WorkerRow } from '../../store/workers.ts';
import { joinWarnings, withWarning } from '../../text/warning.ts';
import { ownedWorker } from '../access/lookup.ts';
import { checkRunFor, ensureRun } from '../access/ownership.ts';
import type { Requester } from '../context.ts';
import { awaitOrders, linkTo } from '../links/home/orders.ts';
import type { Call, Handlers } from '../rpc/call.ts';
import { callerOf, requireEligibleFor } from '../rpc/caller.ts';
import { placeWorktreeLaunch } from '../rpc/starting.ts';
import { type Attempt, awaitLaunch, beginAttempt, orderFor } from '../tasks/attempt.ts';
import { requireMetered } from '../tasks/budgets.ts';
import { requireValidOptions } from '../tasks/retry.ts';
import { requireReviewer } from '../tasks/reviews.ts';
import { requireNoTask } from '../tasks/steering.ts';
import { dispatchView } from '../views/dispatches.ts';
import { workerView } from '../views/rows.ts';
import { taskErrors } from '../wording/tasks.ts';
import { workerErrors } from '../wording/workers.ts';
import { createWorker, releaseWorker, requireFreeName, requireRebindable } from '../workers/roster.ts';

/** Adds the worker that a request names. Creates a run if the caller has none. */
async function addWorker<T extends { worker: Worker }>(
  call: Call,
  { name, run, host, transient, ...given }: Pick<Params<'start'>, 'name' | 'run' | 'host' | 'transient' | 'cwd' | 'env'>,
  { placement: asked, order }: Pick<Attempt, 'placement' | 'order'>,
  resultOf: (worker: Worker) => T,
): Promise<T> {
  const { ctx, services } = call;
  const check = (actor: Requester): void => {
    const runId = checkRunFor(ctx, actor, { run, transient })?.id;
    if (runId === undefined) return;
    requireNoTask(ctx, runId, name);
    requireFreeName(ctx, actor, runId, name);
  };
  const added = await call.preparedChange(check, async () => {
    const link = host === undefined ? undefined : await services.links.opened(services.links.named(host).id);
    const worker = { id: newId(), name };
    requireEligibleFor(call, asked, link);
    const start =
      asked &&
      'launch' in asked &&
      asked.launch.worktree &&
      (await placeWorktreeLaunch(call, { run, transient, ...given }, worker, asked.launch, link));
    const { placement = asked, farWorktree, warning: baseWarning } = start || {};
    return beginAttempt(ctx, { worker, readCaller: () => callerOf(call, given), link, placement, farWorktree, order }, (write) =>
      call.change((caller) => {
        const {
          actor,
          run: { id: runId },
        } = ensureRun(ctx, caller, { run, transient });
        requireNoTask(ctx, runId, name);
        const warning = write(actor, createWorker(ctx, actor, worker, runId, link));
        return withWarning(resultOf(workerView(ctx, ctx.store.workers.get(worker.id))), joinWarnings(baseWarning, warning));
      }),
    );
  });
  return afterLaunch(call, added);
}

/** Waits for the worker's far host and its set-up, and then refreshes the worker in the result. */
export async function afterLaunch<T extends { worker: Worker }>({ ctx, services }: Call, result: T): Promise<T> {
  const { id, host, settingUp } = result.worker;
  if (host === null && !settingUp) return result;
  const warning = await awaitLaunch(ctx, services.links, id);
  return withWarning({ ...result, worker: workerView(ctx, ctx.store.workers.get(id)) }, warning);
}

export const workerHandlers: Handlers<keyof typeof workerMethods> = {
  async start(call, params) {
    const { task } = requireValidOptions(params);
    const optionWithoutTask = (['check', 'review', 'schema', 'protect', 'only', 'timeLimitMs', 'tokenLimit'] as const).find(
      (option) => task === undefined && params[option] !== undefined,
    );
    if (optionWithoutTask) throw taskErrors.needsText(TERMS[optionWithoutTask].key);
    requireMetered(params.name, params);
    if (params.review) {
      const runId = await call.step((actor) => checkRunFor(call.ctx, actor, params)?.id);
      requireReviewer(call.ctx, runId, { name: params.name, host: params.host ?? null }, params, () => callerOf(call, params));
    }
    const order = task === undefined ? undefined : orderFor(task, params);
    const placement = {
      launch: {
        ...optionsIn(params, LAUNCH),
        dispatch: order?.dispatch,
        check: params.check,
        confine: params.confine,
      },
    };
    return addWorker(call, params, { placement, order }, (worker) => ({
      worker,
      dispatch: order ? dispatchView(call.ctx, order.dispatch, call.form) : null,
    }));
  },

  adopt: (call, params) =>
    addWorker(call, params, { placement: { existing: pickExistingProcess(params) } }, (worker) => ({ worker })),

  async rebind(call, params) {
    const { ctx, services } = call;
    const find = (actor: Requester): WorkerRow => requireRebindable(ctx, actor, ownedWorker(ctx, actor, params));
    const rebound = await call.preparedChange(find, async (worker) => {
      const attempt = {
        worker,
        readCaller: () => callerOf(call),
        link: await linkTo(services.links, worker),
        placement: { existing: pickExistingProcess(params) },
      };
      return beginAttempt(ctx, attempt, (write) =>
        call.change((actor) => {
          const current = find(actor);
          if (current.id !== worker.id) throw workerErrors.namePassedOn(worker);
          write(actor, current);
          return { worker: workerView(ctx, ctx.store.workers.get(worker.id)) };
        }),
      );
    });
    return afterLaunch(call, rebound);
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
