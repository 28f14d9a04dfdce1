// Launches one attempt at a task. The process waits at its gate until one change has claimed the task, pinned the worker and
// made the dispatch. So a crash before that change leaves a task that never ran, and one after it a task that runs once.

import { SaidsoError } from '../../../protocol/errors.ts';
import { DEFAULTS } from '../../../protocol/limits.ts';
import type { Placement } from '../../../protocol/placement.ts';
import { MARKERS_ONLY } from '../../../protocol/proof.ts';
import { freePlaces } from '../../rules/tasks.ts';
import type { RemoteRow } from '../../store/remotes.ts';
import type { TaskPatch, TaskRow } from '../../store/tasks.ts';
import type { WorkerRow } from '../../store/workers.ts';
import { type Context, DAEMON } from '../context.ts';
import { moveTask } from '../ledger/tasks.ts';
import { commit } from '../ledger/transactions.ts';
import { waitUntil } from '../ledger/waiters.ts';
import { whenDelivered } from '../links/delivery.ts';
import { linkFailure } from '../links/failure.ts';
import type { OutboundLinks } from '../links/home/links.ts';
import { requireFarFeatures } from '../links/home/orders.ts';
import { farPlacer } from '../links/home/placing.ts';
import { recordTask, type TaskOrder, taskOrder } from '../workers/assigning.ts';
import { hire, localPlacer, type Placer, relaunch, releaseWorker } from '../workers/hiring.ts';
import type { Asker } from '../workers/launching.ts';
import { placeFor, requireRestartable } from '../workers/relaunching.ts';
import { type Beginning, combineWork } from '../worktrees/combining.ts';
import { handoverFor } from './handover.ts';
import type { Terms } from './vetting.ts';

/** Where a task runs: here, in the surroundings of whoever added it, or behind a link. */
export type Site = { adder: Omit<Asker, 'cwd'> } | { link: RemoteRow; links: OutboundLinks };

/** Longer than a worker lingers, is given to end, and takes to have its worktree put away. */
const CLOSING_MS = 60_000;

/** Whether the task is as it was when its launch began. */
export function isUnmoved({ store }: Context, { id, turn }: TaskRow): boolean {
  return store.tasks.find(id)?.turn === turn;
}

function overtaken(): SaidsoError {
  return new SaidsoError('cancelled', 'The task, or the limit, has changed meanwhile.', 'saidso task list');
}

/** The worker of the attempt before, once it is closed, if it can be launched again. It has the worktree, and the agent's session. */
async function earlierWorker(ctx: Context, task: TaskRow, site: Site): Promise<WorkerRow | undefined> {
  const { workerId } = task;
  if (workerId === null) return undefined;
  const linkId = 'link' in site ? site.link.id : null;
  const found = await waitUntil(ctx, { topics: [workerId, task.runId, linkId ?? ''], timeoutMs: CLOSING_MS }, (isLast) => {
    if (!isUnmoved(ctx, task)) throw overtaken();
    if (linkId && !ctx.isLinked(linkId)) throw linkFailure('The link is down.', 'saidso link list');
    const worker = ctx.store.workers.get(workerId);
    if ((worker.placing || worker.closure === 'closing') && !isLast) return undefined;
    if (worker.launched && worker.presence !== 'released' && worker.remoteId === linkId)
      return worker.closure === 'closed' || isLast ? { worker: requireRestartable(ctx, DAEMON, worker) } : undefined;
    // It cannot be launched again, as when it was rebound to a person's process. Releasing it frees the name for a new worker.
    if (worker.presence === 'present') releaseWorker(ctx, DAEMON, worker);
    return {};
  });
  return 'worker' in found ? found.worker : undefined;
}

async function beginningOf(
  ctx: Context,
  task: TaskRow,
  { cwd, base }: Terms['launch'],
  site: Site,
  worker: string | undefined,
): Promise<Beginning | undefined> {
  const sources = task.hasWorktree ? ctx.store.tasks.allBefore(task.id).filter(({ hasWorktree }) => hasWorktree) : [];
  const foreign = sources.find(({ host }) => host !== task.host);
  if (foreign) throw new SaidsoError('conflict', `The worktree of task ${foreign.name} is on another host.`, 'Put both on one.');
  if (sources.length === 0) return undefined;
  const request = { base, worker, dispatches: sources.map(({ dispatchId }) => dispatchId as string) };
  if ('adder' in site) return combineWork(ctx, { ...site.adder, cwd: cwd as string }, request);
  // An `accept` may still be on its way there, with its snapshot.
  await whenDelivered(ctx, site.link.id);
  return (await site.links.opened(site.link.id)).request('relay_combine', { cwd, ...request });
}

function orderFor(ctx: Context, task: TaskRow, terms: Terms, beginning: Beginning | undefined): TaskOrder {
  const markers = beginning?.markers;
  const { texts, dispatches } = ctx.store;
  const earlier = task.dispatchId === null ? undefined : dispatches.get(task.dispatchId);
  const markersOnly = { command: MARKERS_ONLY, timeoutMs: DEFAULTS.checkTimeoutMs, attempts: DEFAULTS.checkAttempts };
  const order = taskOrder(texts.read(task.text), {
    ...terms,
    check: terms.check ?? (markers && markersOnly),
    note: texts.read(task.note) ?? undefined,
    firstAttempt: earlier?.firstAttempt,
    attempt: (earlier?.attempt ?? 0) + 1,
  });
  return { ...order, handover: handoverFor(ctx, task, beginning), markedAt: markers?.commit };
}

/** Stores the commit that the base resolved to, for retries. On another host the base is only a name until the first launch. */
function fixedBase(terms: Terms, beginning: Beginning | undefined): TaskPatch {
  if (!beginning || beginning.root === terms.launch.base) return {};
  return { terms: JSON.stringify({ ...terms, launch: { ...terms.launch, base: beginning.root } }) };
}

function placerAt(ctx: Context, site: Site, { cwd }: Terms['launch'], placement: Placement, firstTask: TaskOrder): Placer {
  if ('adder' in site) return localPlacer(ctx, { ...site.adder, cwd: cwd as string }, placement);
  return farPlacer(ctx, site.links, site.link, { placement, firstTask, needs: [] });
}

/** Rejects with `cancelled` if the task has moved, or lost its place, while its process was being made ready. */
export async function launchTask(ctx: Context, task: TaskRow, site: Site): Promise<void> {
  const { tasks, workers, texts } = ctx.store;
  const terms = texts.readValue(task.terms) as Terms;
  if ('link' in site) requireFarFeatures(ctx, site.link.id, ['tasks']);
  const earlier = await earlierWorker(ctx, task, site);
  const beginning = await beginningOf(ctx, task, terms.launch, site, earlier?.id);
  const order = await commit(ctx, () => {
    if (!isUnmoved(ctx, task)) throw overtaken();
    return orderFor(ctx, task, terms, beginning);
  });
  const { dispatch } = order;
  const claim = (pin: () => WorkerRow): Promise<void> =>
    commit(ctx, () => {
      const hasPlace = freePlaces(tasks.jobs(task.runId), tasks.count(task.runId, ['running'])) > 0;
      if (!isUnmoved(ctx, task) || !hasPlace) throw overtaken();
      const { id: workerId } = pin();
      workers.update(workerId, { taskId: task.id });
      recordTask(ctx, DAEMON, workerId, order, () => ({ ...(site as { adder: Asker }).adder, cwd: '/' }));
      const attempt = { workerId, dispatchId: dispatch, isAttemptOpen: 1, wasAskedToStop: 0 };
      moveTask(ctx, tasks.get(task.id), { ...attempt, ...fixedBase(terms, beginning), state: 'running', reason: null });
    });
  if (earlier) {
    const placer = placerAt(ctx, site, terms.launch, { relaunch: { fresh: false, dispatch } }, order);
    return relaunch(ctx, earlier, placer, (place) =>
      claim(() => {
        place(DAEMON, requireRestartable(ctx, DAEMON, workers.get(earlier.id)));
        return earlier;
      }),
    );
  }
  const { place: _place, ...given } = terms.launch;
  const window = 'adder' in site && placeFor(site.adder, terms.launch);
  const launch = { ...given, ...window, base: beginning?.base ?? given.base, dispatch };
  return hire(ctx, task.name, placerAt(ctx, site, terms.launch, { launch }, order), (enlist) =>
    claim(() => enlist(DAEMON, task.runId)),
  );
}
