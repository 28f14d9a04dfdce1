// Works out the next attempt at a planned task, and begins it.

import type { Params } from '../../../protocol/methods.ts';
import { LAUNCH, optionsIn } from '../../../protocol/terms.ts';
import type { CallerEnvironment } from '../../process/environments.ts';
import { afterSlowLaunch, EVERY_AGENT, endOfPause } from '../../rules/pauses.ts';
import { freePlaces } from '../../rules/tasks.ts';
import { newId } from '../../store/ids.ts';
import { queueOf } from '../../store/landings.ts';
import type { TaskOrigin, TaskRow } from '../../store/tasks.ts';
import type { WorkerRow } from '../../store/workers.ts';
import { type Context, DAEMON } from '../context.ts';
import { commit } from '../ledger/transactions.ts';
import { waitUntil } from '../ledger/waiters.ts';
import { whenDelivered } from '../links/delivery.ts';
import type { Uplink } from '../links/home/uplink.ts';
import { followsConfinedWork } from '../views/confinement.ts';
import { landTargetOf } from '../views/landings.ts';
import { isInReach } from '../views/rows.ts';
import { isEnding } from '../views/spending.ts';
import { linkErrors } from '../wording/links.ts';
import { taskErrors } from '../wording/tasks.ts';
import { placeFor } from '../workers/relaunching.ts';
import { createWorker, releaseWorker } from '../workers/roster.ts';
import { hasScripts } from '../workers/sandboxes.ts';
import { type Beginning, combineWork } from '../worktrees/combining.ts';
import { makeLandBranch } from '../worktrees/land-branch.ts';
import { checkoutAt } from '../worktrees/rows.ts';
import { beginAttempt, orderFor } from './attempt.ts';
import { handoverFor } from './handover.ts';

/** Where a task runs: on this host, in the environment that it has kept, or behind a link. */
export interface Site {
  caller: CallerEnvironment;
  link?: Uplink;
}

/** Longer than a worker lingers, is given to end, and takes to have its worktree put away. */
const CLOSING_MS = 60_000;

/** Whether the task is as it was when its launch began. */
export function isUnmoved({ store }: Context, { id, turn }: TaskRow): boolean {
  return store.tasks.find(id)?.turn === turn;
}

/** The worker of the attempt before, once it is closed, if it is to be launched again. It has the worktree, and the agent's session. */
async function earlierWorker(ctx: Context, task: TaskRow, { link }: Site): Promise<WorkerRow | undefined> {
  const { workerId } = task;
  if (workerId === null) return undefined;
  const found = await waitUntil(ctx, { topics: [workerId, task.runId, link?.id ?? ''], timeoutMs: CLOSING_MS }, (isLast) => {
    if (!isUnmoved(ctx, task)) throw taskErrors.overtaken();
    if (link && !link.isUp) throw linkErrors.down(link.name, link.lastFailure);
    const worker = ctx.store.workers.get(workerId);
    const isOurs = worker.launched && worker.presence !== 'released';
    const isLeaving = worker.placing || worker.closure === 'closing' || (isOurs && worker.closure !== 'closed');
    if (isLeaving && !isLast && isInReach(ctx, worker)) return undefined;
    if (isOurs && worker.remoteId === (link?.id ?? null) && task.nextWorker !== 'new') return [worker];
    // It cannot be launched again, as when it was rebound to a person's process. Releasing it frees the name for a new worker.
    if (worker.presence === 'present') releaseWorker(ctx, DAEMON, worker);
    return [];
  });
  return found[0];
}

/** Where a task's worktree begins, or is moved to. In a run with `land` that is the branch's tip, unless the task names its base. */
async function rootOf(
  ctx: Context,
  task: TaskRow,
  { base, onto }: TaskOrigin,
  { caller, link }: Site,
): Promise<Pick<Params<'relay_combine'>, 'base' | 'isOnto'>> {
  const { land } = ctx.store.runs.settingsOf(task.runId);
  if (onto !== undefined) return { base: onto, isOnto: true };
  // A task that is sent back goes onto the branch, whatever base it named.
  const hasOwnBase = ctx.store.tasks.optionsOf(task).base !== undefined && task.sendBacks === 0;
  if (land === null || link || hasOwnBase) return { base };
  return { base: await makeLandBranch(ctx, task.runId, await checkoutAt(ctx, caller), land), isOnto: true };
}

/** Its root, with the code of the worktree tasks before it. Undefined if that is just the base that it was added with. */
async function beginningOf(
  ctx: Context,
  task: TaskRow,
  origin: TaskOrigin,
  site: Site,
  worker: string | undefined,
): Promise<Beginning | undefined> {
  if (!task.hasWorktree) return undefined;
  const sources = ctx.store.tasks.allBefore(task.id).filter(({ hasWorktree }) => hasWorktree);
  const foreign = sources.find(({ host }) => host !== task.host);
  if (foreign) throw taskErrors.otherHost(task.name, foreign.name);
  const root = await rootOf(ctx, task, origin, site);
  if (sources.length === 0 && !root.isOnto) return undefined;
  // What has landed is on the branch, as the user has since left it.
  const isOnBranch = (source: TaskRow): boolean => {
    const target = root.isOnto && origin.onto === undefined ? landTargetOf(ctx, source) : undefined;
    return target !== undefined && ctx.store.landings.of(source.dispatchId as string, queueOf(target))?.state === 'landed';
  };
  const dispatches = sources.filter((source) => !isOnBranch(source)).map(({ dispatchId }) => dispatchId as string);
  if (!site.link) return combineWork(ctx, site.caller, { ...root, worker, dispatches });
  // An `accept` may still be on its way there, with its snapshot.
  await whenDelivered(ctx, site.link.id);
  return site.link.request('relay_combine', { cwd: origin.cwd, ...root, worker, dispatches });
}

/** Rejects with `cancelled` if the task has moved, or lost its place, while its process was being made ready. */
export async function launchTask(ctx: Context, task: TaskRow, { caller: kept, link }: Site): Promise<void> {
  const { tasks, workers, dispatches, texts, runs } = ctx.store;
  const options = tasks.optionsOf(task);
  const origin: TaskOrigin = { cwd: options.cwd, base: options.base, ...JSON.parse(task.origin) };
  const site = { caller: { ...kept, cwd: origin.cwd ?? '/' }, ...(link && { link }) };
  const earlier = await earlierWorker(ctx, task, site);
  const beginning = await beginningOf(ctx, task, origin, site, earlier?.id);
  if (!isUnmoved(ctx, task)) throw taskErrors.overtaken();

  const order = {
    ...orderFor(texts.read(task.text), options, dispatches.find(task.dispatchId ?? ''), texts.read(task.note) ?? undefined),
    handover: handoverFor(ctx, task, beginning),
    markedAt: beginning?.markers?.commit,
  };
  const launch = {
    ...optionsIn(options, LAUNCH),
    ...placeFor(kept, { ...options, place: origin.place }),
    ...{
      cwd: origin.cwd,
      base: beginning?.base ?? origin.base,
      closeOnDone: true,
      isTask: true,
      check: options.check,
      confine: options.confine ?? ((hasScripts(options) && followsConfinedWork(ctx, task)) || undefined),
    },
  };
  const { dispatch } = order;
  const placement = earlier
    ? { relaunch: { fresh: task.nextWorker === 'fresh', dispatch, options: launch } }
    : { launch: { ...launch, dispatch } };
  const worker = earlier ?? { id: newId(), name: task.name };

  await beginAttempt(ctx, { readCaller: () => site.caller, link, worker, placement, order, task }, (write) =>
    commit(ctx, () => {
      const hasPlace = freePlaces(runs.settingsOf(task.runId).jobs, tasks.count(task.runId, ['running'])) > 0;
      const pauses = runs.pausesOf(task.runId);
      const isHeldBack =
        isEnding(ctx, task.runId) || [task.agent, EVERY_AGENT].some((agent) => endOfPause(pauses, agent, Date.now()));
      if (!isUnmoved(ctx, task) || !hasPlace || isHeldBack) throw taskErrors.overtaken();
      const slowed = pauses[EVERY_AGENT];
      if (slowed) runs.setPause(task.runId, EVERY_AGENT, afterSlowLaunch(slowed, Date.now()));
      // On another host the base is only a name until the first launch. A retry needs the commit.
      if (beginning) tasks.update(task, { origin: JSON.stringify({ ...origin, base: beginning.root, onto: undefined }) });
      write(DAEMON, earlier ? workers.get(earlier.id) : createWorker(ctx, DAEMON, worker, task.runId, link));
    }),
  );
}
