import { SaidsoError } from '../../../protocol/errors.ts';
import type { restartMethods } from '../../../protocol/methods/restart.ts';
import type { Params, Result } from '../../../protocol/methods.ts';
import type { Worker } from '../../../protocol/objects.ts';
import type { WorkerRow } from '../../store/workers.ts';
import { withWarning } from '../../text/warning.ts';
import { holdsItsName } from '../access/advice.ts';
import { ownedRun, ownedWorker, requireOwner } from '../access/lookup.ts';
import { afterSetup } from '../checks/setups.ts';
import type { Requester } from '../context.ts';
import { workerView } from '../ledger/views.ts';
import { afterPlacement } from '../links/home/placing.ts';
import type { Call, Handlers } from '../rpc/call.ts';
import { linkOf, placerFor } from '../rpc/placer.ts';
import { awaitExitRecord } from '../workers/exits.ts';
import { relaunch } from '../workers/hiring.ts';
import { requireNotOfTask, requireRestartable } from '../workers/relaunching.ts';

/** With `all`, each worker is a step of its own. A repeat of the request then finds only those that are left. */
async function restartOne(call: Call, id: string, { all, fresh = false, env }: Params<'restart'>): Promise<Result<'restart'>> {
  const { ctx } = call;
  const { workers, dispatches } = ctx.store;
  const find = (actor: Requester): WorkerRow => {
    const worker = workers.get(id);
    requireOwner(ctx, actor, worker.runId);
    if (!holdsItsName(ctx, worker))
      throw new SaidsoError('conflict', `The name ${worker.name} has passed to a new worker.`, 'saidso status');
    return requireRestartable(ctx, actor, requireNotOfTask(actor, worker));
  };
  const before = await call.step(find);
  const placement = { relaunch: { fresh, dispatch: dispatches.activeOf(id)?.id } };
  return relaunch(ctx, before, placerFor(call, linkOf(before), { placement }, env), (place) => {
    const pin = (actor: Requester): Result<'restart'> => {
      place(actor, find(actor));
      return { workers: [workerView(ctx, workers.get(id))], failed: [] };
    };
    return all ? call.step(pin) : call.change(pin);
  });
}

async function confirmed({ ctx, services }: Call, { workers: [pinned] }: Result<'restart'>): Promise<Result<'restart'>> {
  const { worker, ...rest } = await afterPlacement(ctx, services.links, { worker: pinned as Worker });
  return { workers: [worker], failed: [], ...rest };
}

/** One at a time, so that two of them cannot resume the same session. One that fails does not hold up the rest. */
async function restartAll(call: Call, params: Params<'restart'>): Promise<Result<'restart'>> {
  const { ctx } = call;
  const { workers, dispatches } = ctx.store;
  const { id: runId } = await call.step((actor) => ownedRun(ctx, actor, params.run));
  await Promise.all(workers.present(runId).map((worker) => awaitExitRecord(ctx, worker)));
  const exited = dispatches.active(runId).filter(({ state }) => state === 'exited');
  let result: Result<'restart'> = { workers: [], failed: [] };
  for (const { id, name } of exited
    .map(({ workerId }) => workers.get(workerId))
    .filter(({ launched, taskId }) => launched && taskId === null)) {
    try {
      const one = await confirmed(call, await restartOne(call, id, params));
      result = withWarning({ ...result, workers: [...result.workers, ...one.workers] }, one.warning);
    } catch (error) {
      if (!(error instanceof SaidsoError) || error.code === 'cancelled') throw error;
      result = withWarning({ ...result, failed: [...result.failed, name] }, `${name}: ${error.message} ${error.next}`);
    }
  }
  return result;
}

async function restartWorkers(call: Call, params: Params<'restart'>): Promise<Result<'restart'>> {
  const { ctx } = call;
  const { name, all, run } = params;
  if ((name === undefined) === !all)
    throw new SaidsoError('invalid_params', 'Name one worker, or all, and not both.', 'saidso restart --help');
  if (name === undefined) return restartAll(call, params);
  const find = (actor: Requester): WorkerRow => ownedWorker(ctx, actor, { name, run });
  const restarted = await call.preparedChange(find, async () => {
    const worker = await call.step(find);
    await awaitExitRecord(ctx, worker);
    return restartOne(call, worker.id, params);
  });
  const result = await confirmed(call, restarted);
  return { ...result, workers: [(await afterSetup(ctx, { worker: result.workers[0] as Worker })).worker] };
}

export const restartHandlers: Handlers<keyof typeof restartMethods> = { restart: restartWorkers };
