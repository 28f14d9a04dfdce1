import type { closeMethods } from '../../../protocol/methods/close.ts';
import type { Params, Result } from '../../../protocol/methods.ts';
import { listSome } from '../../git/paths.ts';
import type { WorkerRow } from '../../store/workers.ts';
import { withWarning } from '../../text/warning.ts';
import { ownedRun, workerIn } from '../access/lookup.ts';
import type { Context, Requester } from '../context.ts';
import type { Call, Handlers } from '../rpc/call.ts';
import { whenClosed } from '../rpc/closing.ts';
import { cancelPending } from '../tasks/steering.ts';
import { workerView } from '../views/rows.ts';
import { requestErrors } from '../wording/requests.ts';
import { abandonUnstopped, askToClose, isClosed, isFinished, requireClosable } from '../workers/closing.ts';

function chosenWorkers(ctx: Context, actor: Requester, { names = [], finished, all, run: given }: Params<'close'>): WorkerRow[] {
  if ([names.length > 0, finished, all].filter(Boolean).length !== 1)
    throw requestErrors.needsOneOf('close', 'some names, or finished, or all');
  const run = ownedRun(ctx, actor, given);
  if (names.length > 0) return [...new Set(names)].map((name) => workerIn(ctx, actor, run, name));
  return ctx.store.workers.inRun(run.id).filter((worker) => !isClosed(worker) && (all || isFinished(ctx, worker)));
}

function outcomeOf(ctx: Context, workers: WorkerRow[]): Result<'close'> {
  const warnings = workers.flatMap(({ name, host, closure, survivors }) => {
    if (closure === 'closing') return `${name}: this is queued for ${host}, and happens when the link is back.`;
    return survivors === null ? [] : `${name}: ${survivors}`;
  });
  return { workers: workers.map((worker) => workerView(ctx, worker)), warning: warnings.join('\n') || undefined };
}

/** Closes nothing unless every chosen worker can be closed. */
async function closeWorkers(call: Call, params: Params<'close'>): Promise<Result<'close'>> {
  const { ctx, services } = call;
  const { workers, dispatches } = ctx.store;
  const choose = (actor: Requester): WorkerRow[] => {
    const targets = chosenWorkers(ctx, actor, params);
    const choice = params.all ? ['--all'] : params.names;
    if (!params.force) for (const worker of targets) requireClosable(ctx, actor, worker, choice);
    return targets;
  };
  const { ids, stopping, cancelled } = await call.preparedChange(choose, async (chosen) => {
    for (const worker of chosen) {
      if (!isClosed(worker) && services.links.find(worker.remoteId)) await services.links.opened(worker.remoteId as string);
    }
    return call.change((actor) => {
      const targets = choose(actor);
      // Cancelled first. Otherwise a waiting task would take a job slot that the close frees.
      const cancelled = params.all && params.force ? cancelPending(ctx, actor, ownedRun(ctx, actor, params.run).id) : [];
      for (const { id } of targets) askToClose(ctx, actor, workers.get(id), params);
      return {
        cancelled,
        ids: targets.map(({ id }) => id),
        stopping: targets.flatMap(({ id }) => dispatches.activeOf(id)?.id ?? []),
      };
    });
  });
  return whenClosed(call, ids, (actor, closed) => {
    for (const dispatch of stopping.flatMap((id) => dispatches.find(id) ?? [])) {
      if (actor.caller.runs.includes(dispatch.runId)) abandonUnstopped(ctx, actor, dispatch);
    }
    return withWarning(
      outcomeOf(ctx, closed),
      cancelled.length > 0 ? `These tasks were waiting to run, and are cancelled: ${listSome(cancelled)}.` : undefined,
    );
  });
}

export const closeHandlers: Handlers<keyof typeof closeMethods> = { close: closeWorkers };
