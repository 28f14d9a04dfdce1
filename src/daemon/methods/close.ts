import { SaidsoError } from '../../../protocol/errors.ts';
import { DEFAULTS } from '../../../protocol/limits.ts';
import type { closeMethods } from '../../../protocol/methods/close.ts';
import type { Params, Result } from '../../../protocol/methods.ts';
import { admitsCalls } from '../../rules/states.ts';
import type { WorkerRow } from '../../store/workers.ts';
import { quote } from '../../text/quote.ts';
import { ownedRun, requireOwner, workerIn } from '../access/lookup.ts';
import type { Context, Requester } from '../context.ts';
import { isInReach, workerView } from '../ledger/views.ts';
import { linkTo } from '../links/home/orders.ts';
import type { Call, Handlers } from '../rpc/call.ts';
import { askToClose, isClosed, isFinished, requireClosable } from '../workers/closing.ts';
import { abandon, askToStop } from '../workers/ending.ts';
import { releaseWorker } from '../workers/hiring.ts';

function chosen(ctx: Context, actor: Requester, { names = [], finished, all, run: given }: Params<'close'>): WorkerRow[] {
  if ([names.length > 0, finished, all].filter(Boolean).length !== 1) {
    throw new SaidsoError('invalid_params', 'Name some workers, or the finished ones, or all.', 'saidso close --help');
  }
  const run = ownedRun(ctx, actor, given);
  if (names.length > 0) return [...new Set(names)].map((name) => workerIn(ctx, actor, run, name));
  return ctx.store.workers.inRun(run.id).filter((worker) => !isClosed(worker) && (all || isFinished(ctx, worker)));
}

/** Resolves once each stop is proven, or known to be unproven. */
async function stopAll(call: Call, ids: string[], graceMs: number): Promise<void> {
  const { ctx } = call;
  const { dispatches, workers } = ctx.store;
  await call.step((actor) => {
    for (const worker of ids.map((id) => workers.get(id))) {
      const dispatch = dispatches.activeOf(worker.id);
      requireOwner(ctx, actor, worker.runId);
      if (dispatch && admitsCalls(dispatch.state)) askToStop(ctx, actor, dispatch, graceMs);
    }
  });
  await call.until(ids, undefined, () => ids.every((id) => dispatches.activeOf(id)?.state !== 'stopping') || undefined);
}

function outcomeOf(ctx: Context, workers: WorkerRow[]): Result<'close'> {
  const warnings = workers.flatMap(({ name, host, closure, survivors }) => {
    if (closure === 'closing') return `${name}: this is queued for ${host}, and happens when the link is back.`;
    return survivors === null ? [] : `${name}: ${survivors}`;
  });
  return { workers: workers.map((worker) => workerView(ctx, worker)), warning: warnings.join('\n') || undefined };
}

/** Nothing is closed unless all can be. */
async function closeWorkers(call: Call, params: Params<'close'>): Promise<Result<'close'>> {
  const { ctx, services, needs } = call;
  const { workers, dispatches } = ctx.store;
  const { force, graceMs = DEFAULTS.stopGraceMs } = params;
  let targets: WorkerRow[] = [];
  const choose = (actor: Requester): void => {
    targets = chosen(ctx, actor, params);
    if (!force)
      for (const worker of targets)
        requireClosable(ctx, actor, worker, params.all ? '--all' : params.names?.map(quote).join(' '));
  };
  const { ids } = await call.preparedChange(choose, async () => {
    const ids = targets.map(({ id }) => id);
    for (const worker of targets)
      if (!isClosed(worker) && services.links.find(worker.remoteId)) await linkTo(ctx, services.links, worker, needs);
    if (force) await stopAll(call, ids, graceMs);
    return call.change((actor) => {
      for (const worker of ids.map((id) => workers.get(id))) {
        const active = dispatches.activeOf(worker.id);
        requireOwner(ctx, actor, worker.runId);
        if (active && force) abandon(ctx, actor, active, 'its worker was closed');
        // With its link gone, no host is left to carry out the order.
        if (worker.remoteId !== null && !services.links.find(worker.remoteId)) releaseWorker(ctx, actor, worker);
        else askToClose(ctx, actor, worker, graceMs);
      }
      return { ids };
    });
  });
  const rows = (): WorkerRow[] => ids.flatMap((id) => workers.find(id) ?? []);
  const linkIds = [...new Set(rows().flatMap(({ remoteId }) => remoteId ?? []))];
  for (const linkId of linkIds) if (services.links.find(linkId)) await services.links.opened(linkId);
  return call.until([...ids, ...linkIds], undefined, () =>
    rows().some((worker) => worker.closure === 'closing' && isInReach(ctx, worker)) ? undefined : outcomeOf(ctx, rows()),
  );
}

export const closeHandlers: Handlers<keyof typeof closeMethods> = { close: closeWorkers };
