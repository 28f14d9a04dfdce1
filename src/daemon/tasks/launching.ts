// Works out the next attempt at a task that is queued, and begins it.
import { wakesForMail } from '../../../protocol/agents.ts';
import type { AttemptOrder } from '../../../protocol/changes.ts';
import { isPaneId } from '../../../protocol/states.ts';
import { LAUNCH, optionsIn } from '../../../protocol/terms.ts';
import { afterSlowLaunch, EVERY_AGENT, endOfPause } from '../../rules/pauses.ts';
import { freeSlots, policyOf } from '../../rules/tasks.ts';
import { newId } from '../../store/ids.ts';
import type { TaskOrigin, TaskRow } from '../../store/tasks.ts';
import type { WorkerRow } from '../../store/workers.ts';
import { type Context, DAEMON } from '../context.ts';
import { commit } from '../ledger/transactions.ts';
import { waitUntil } from '../ledger/waiters.ts';
import { injectOnWorkerHost } from '../links/home/orders.ts';
import { followsConfinedWork } from '../views/confinement.ts';
import { subjectOfReview } from '../views/reviews.ts';
import { isInReach } from '../views/rows.ts';
import { isEnding } from '../views/spending.ts';
import { linkErrors } from '../wording/links.ts';
import { taskErrors } from '../wording/tasks.ts';
import { awaitExitRecord } from '../workers/exits.ts';
import { placeFor } from '../workers/relaunching.ts';
import { createWorker, releaseWorker } from '../workers/roster.ts';
import { hasScripts } from '../workers/sandboxes.ts';
import { beginAttempt, orderFor } from './attempt.ts';
import type { Site } from './beginnings.ts';
import { prepareCode } from './beginnings.ts';
import { handoverFor } from './handover.ts';
import { placementFor } from './retry.ts';
import { briefForReview } from './review-brief.ts';

/** Longer than a worker lingers, is given to end, and takes to have its worktree put away. */
const CLOSING_MS = 60_000;

/** Whether the task is as it was when its launch began. */
export function isUnmoved({ store }: Context, task: TaskRow): boolean {
  const now = store.tasks.find(task.id);
  // Only a planned task has turns.
  return (['turn', 'state', 'dispatchId', 'failures', 'origin'] as const).every((column) => now?.[column] === task[column]);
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

/** Call it in the change that begins the attempt. */
function requireTurn(ctx: Context, task: TaskRow): void {
  const { tasks, runs } = ctx.store;
  const { jobs } = runs.settingsOf(task.runId);
  const hasPlace = freeSlots(jobs, policyOf(task).isListed ? tasks.count(task.runId, ['running']) : 0) > 0;
  const pauses = runs.pausesOf(task.runId);
  const isHeldBack =
    isEnding(ctx, task.runId) || [task.agent, EVERY_AGENT].some((agent) => endOfPause(pauses, agent, Date.now()));
  if (!isUnmoved(ctx, task) || !hasPlace || isHeldBack) throw taskErrors.overtaken();
  const slowed = pauses[EVERY_AGENT];
  if (slowed) runs.setPause(task.runId, EVERY_AGENT, afterSlowLaunch(slowed, Date.now()));
}

function nextOrder({ store: { tasks, dispatches, texts } }: Context, task: TaskRow): AttemptOrder {
  const [earlier, note] = [dispatches.find(task.dispatchId ?? ''), texts.read(task.note) ?? undefined];
  return orderFor(texts.read(task.text), tasks.optionsOf(task), earlier, note);
}

/** Rejects with `cancelled` if the task has moved, or lost its place, while its process was being made ready. */
export async function launchTask(ctx: Context, task: TaskRow, { caller: kept, links, link }: Site): Promise<void> {
  const { tasks, workers } = ctx.store;
  const options = tasks.optionsOf(task);
  const origin: TaskOrigin = { cwd: options.cwd, base: options.base, ...JSON.parse(task.origin) };
  const site = { caller: { ...kept, cwd: (link ? origin.checkout : origin.cwd) ?? '/' }, links, link };
  const earlier = await earlierWorker(ctx, task, site);
  const worker = earlier ?? { id: newId(), name: task.name };
  const { beginning, cwd = origin.cwd, files, row } = task.hasWorktree ? await prepareCode(ctx, task, origin, site, worker) : {};
  const handover = task.reviewOf ? await briefForReview(ctx, links, task) : handoverFor(ctx, task, beginning);
  if (!isUnmoved(ctx, task)) throw taskErrors.overtaken();

  const order = { ...nextOrder(ctx, task), handover, markedAt: beginning?.markers?.commit };
  const launch = {
    ...optionsIn(options, LAUNCH),
    ...placeFor(kept, { ...options, place: origin.place }),
    ...{
      cwd,
      base: beginning?.base ?? origin.base,
      closeOnDone: true,
      isTask: true,
      check: options.check,
      confine: options.confine ?? ((hasScripts(options) && followsConfinedWork(ctx, task)) || undefined),
      subject: task.reviewOf ? subjectOfReview(ctx, task) : undefined,
    },
  };
  const { dispatch } = order;
  // A reviewer's host has chosen its place, and has stored that.
  const relaunch = { fresh: task.nextWorker === 'fresh', dispatch, options: task.reviewOf ? undefined : launch };
  const placement = earlier ? { relaunch } : { launch: { ...launch, dispatch, files } };

  await beginAttempt(ctx, { readCaller: () => site.caller, link, worker, placement, farWorktree: row, order, task }, (write) =>
    commit(ctx, () => {
      requireTurn(ctx, task);
      // On another host the base is only a name until the first launch. A retry needs the commit.
      if (beginning) tasks.update(task, { origin: JSON.stringify({ ...origin, base: beginning.root, onto: undefined }) });
      write(DAEMON, earlier ? workers.get(earlier.id) : createWorker(ctx, DAEMON, worker, task.runId, link));
    }),
  );
}

/** For work that was given by hand, and that a review has sent back. Its worker takes it as it would a `retry`. */
export async function sendBack(ctx: Context, task: TaskRow, { caller, links, link }: Site): Promise<void> {
  const current = (): WorkerRow => ctx.store.workers.get(task.workerId as string);
  await awaitExitRecord(ctx, current());
  const worker = await waitUntil(ctx, { topics: [current().id], timeoutMs: CLOSING_MS }, (isLast) =>
    current().closure === 'closing' && !isLast ? undefined : current(),
  );
  const order = { ...nextOrder(ctx, task), handover: handoverFor(ctx, task, undefined) };
  const placement = placementFor(ctx, DAEMON, task, worker, order);
  await beginAttempt(ctx, { readCaller: () => caller, link, worker, placement, order, task }, (write) =>
    commit(ctx, () => {
      requireTurn(ctx, task);
      if (current().presence !== worker.presence || current().closure === 'closing') throw taskErrors.overtaken();
      if (!placement && worker.launched) ctx.store.tasks.update(task, { origin: JSON.stringify({ sentToLive: order.dispatch }) });
      write(DAEMON, current());
    }),
  );
  // An agent that no hook can wake would sit at its prompt all night. If typing is not safe, `start_unknown` tells a person.
  const agent = ctx.store.agents.of(worker.id);
  if (!placement && isPaneId(worker.pane) && agent?.name && !wakesForMail(agent.name, agent.cause))
    await injectOnWorkerHost(ctx, links, worker, { dispatch: order.dispatch }).catch(() => {});
}
