import { SaidsoError } from '../../../protocol/errors.ts';
import type { restartMethods } from '../../../protocol/methods/restart.ts';
import type { Params, Result } from '../../../protocol/methods.ts';
import type { Worker } from '../../../protocol/objects.ts';
import type { WorkerRow } from '../../store/workers.ts';
import { withWarning } from '../../text/warning.ts';
import { holdsItsName } from '../access/advice.ts';
import { ownedRun, ownedWorker, requireOwner } from '../access/lookup.ts';
import type { Requester } from '../context.ts';
import { linkTo } from '../links/home/orders.ts';
import { awaitPlacement } from '../links/home/placing.ts';
import type { Call, Handlers } from '../rpc/call.ts';
import { callerOf, requireEligibleFor } from '../rpc/caller.ts';
import { awaitRequeued, type Retried, requeue } from '../rpc/retrying.ts';
import { beginAttempt } from '../tasks/attempt.ts';
import { workerView } from '../views/rows.ts';
import { requestErrors } from '../wording/requests.ts';
import { taskErrors } from '../wording/tasks.ts';
import { workerErrors } from '../wording/workers.ts';
import { awaitExitRecord } from '../workers/exits.ts';
import { requireRestartable } from '../workers/relaunching.ts';
import { afterLaunch } from './workers.ts';

type Restarted = Result<'restart'>;

/**
 * The worker keeps its dispatch. With `all` no receipt is stored, and a resent request restarts only the workers that are left.
 */
async function relaunch(call: Call, id: string, { all, fresh = false, env }: Params<'restart'>): Promise<Restarted> {
  const { ctx, services } = call;
  const { workers, dispatches } = ctx.store;
  const find = (actor: Requester): WorkerRow => {
    const worker = workers.get(id);
    requireOwner(ctx, actor, worker.runId);
    if (!holdsItsName(ctx, worker)) throw workerErrors.namePassedOn(worker);
    return requireRestartable(ctx, actor, worker);
  };
  const worker = await call.step(find);
  const [link, active] = [await linkTo(services.links, worker), dispatches.activeOf(id)];

  const placement = { relaunch: { fresh, dispatch: active?.id } };
  requireEligibleFor(call, placement, link);
  return beginAttempt(ctx, { worker, readCaller: () => callerOf(call, { env }), link, placement }, (write) => {
    const pin = (actor: Requester): Restarted => {
      write(actor, find(actor));
      return { workers: [workerView(ctx, workers.get(id))], failed: [] };
    };
    return all ? call.step(pin) : call.change(pin);
  });
}

/** A worker that belongs to a planned task is launched again by a retry of that task. */
async function retryWorkersTask(call: Call, taskId: string, { all, fresh, env }: Params<'restart'>): Promise<Restarted> {
  const { ctx } = call;
  const { tasks, workers } = ctx.store;
  const queue = (actor: Requester): Retried => {
    requireOwner(ctx, actor, tasks.get(taskId).runId);
    return requeue(call, actor, tasks.get(taskId), { fresh, env });
  };
  const queued = await (all ? call.step(queue) : call.change(queue));
  const { task, warning } = await awaitRequeued(call, taskId, queued);
  if (task.cause === 'launch_failed' && task.state === 'failed') throw taskErrors.notLaunched(task);
  const launched = task.dispatch === queued.task.dispatch ? [] : [workers.get(tasks.get(taskId).workerId as string)];
  return { workers: launched.map((worker) => workerView(ctx, worker)), failed: [], warning };
}

/** Restarts workers one at a time, so that two cannot resume the same session. A failure does not stop the rest. */
async function restartAll(call: Call, params: Params<'restart'>): Promise<Restarted> {
  const { ctx, services } = call;
  const { workers, dispatches } = ctx.store;
  const { id: runId } = await call.step((actor) => ownedRun(ctx, actor, params.run));
  await Promise.all(workers.present(runId).map((worker) => awaitExitRecord(ctx, worker)));
  const exited = dispatches.active(runId).filter(({ state }) => state === 'exited');
  let result: Restarted = { workers: [], failed: [] };
  for (const { id, name, taskId } of exited.map(({ workerId }) => workers.get(workerId)).filter(({ launched }) => launched)) {
    try {
      const { warning, workers: launched } = await (taskId === null
        ? relaunch(call, id, params)
        : retryWorkersTask(call, taskId, params));
      const queued = taskId === null ? await awaitPlacement(ctx, services.links, id) : undefined;
      const shown = launched.map((worker) => workerView(ctx, workers.get(worker.id)));
      result = withWarning({ ...result, workers: [...result.workers, ...shown] }, warning ?? queued);
    } catch (error) {
      if (!(error instanceof SaidsoError) || error.code === 'cancelled') throw error;
      result = withWarning({ ...result, failed: [...result.failed, name] }, `${name}: ${error.message} ${error.next}`);
    }
  }
  return result;
}

async function restartWorkers(call: Call, params: Params<'restart'>): Promise<Restarted> {
  const { ctx } = call;
  const { name, all, run } = params;
  if ((name === undefined) === !all) throw requestErrors.needsOneOf('restart', "one worker's name, or all, and not both");
  if (name === undefined) return restartAll(call, params);
  const find = (actor: Requester): WorkerRow => ownedWorker(ctx, actor, { name, run });
  const worker = await call.step(find);
  await awaitExitRecord(ctx, worker);
  if (worker.taskId !== null) return retryWorkersTask(call, worker.taskId, params);
  const {
    workers: [pinned],
  } = await call.preparedChange(find, () => relaunch(call, worker.id, params));
  const { worker: launched, ...rest } = await afterLaunch(call, { worker: pinned as Worker });
  return { workers: [launched], failed: [], ...rest };
}

export const restartHandlers: Handlers<keyof typeof restartMethods> = { restart: restartWorkers };
