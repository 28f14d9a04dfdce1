// Builds the next attempt at a queued task, and begins it.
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
import { handoverFor } from './handover.ts';
import { placementFor } from './retry.ts';
import { briefForReview } from './review-brief.ts';
import type { Site } from './starting-code.ts';
import { prepareCode } from './starting-code.ts';

/** How long to wait for the previous worker to close. Covers its lingering, its grace period and the removal of its worktree. */
const CLOSING_MS = 60_000;

/** Whether the stored task still matches `task`, the row that its launch began with. False after a cancel, retry or edit. */
export function isTaskUnchanged({ store }: Context, task: TaskRow): boolean {
  const current = store.tasks.find(task.id);
  // An unplanned task has no `turn`, so the other columns are compared too.
  return (['turn', 'state', 'dispatchId', 'failures', 'origin'] as const).every((column) => current?.[column] === task[column]);
}

/**
 * Waits for the previous attempt's worker to close, and returns it if it should be relaunched. Reusing the worker keeps its
 * worktree and its agent's session.
 */
async function earlierWorker(ctx: Context, task: TaskRow, { link }: Site): Promise<WorkerRow | undefined> {
  const { workerId } = task;
  if (workerId === null) return undefined;
  const found = await waitUntil(ctx, { topics: [workerId, task.runId, link?.id ?? ''], timeoutMs: CLOSING_MS }, (isLast) => {
    if (!isTaskUnchanged(ctx, task)) throw taskErrors.launchObsolete();
    if (link && !link.isUp) throw linkErrors.down(link.name, link.lastFailure);
    const worker = ctx.store.workers.get(workerId);
    const isOurs = worker.launched && worker.presence !== 'released';
    const isLeaving = worker.placing || worker.closure === 'closing' || (isOurs && worker.closure !== 'closed');
    if (isLeaving && !isLast && isInReach(ctx, worker)) return undefined;
    if (isOurs && worker.remoteId === (link?.id ?? null) && task.nextWorker !== 'new') return [worker];
    // The worker cannot be relaunched, as after a rebind to a person's process. Releasing it frees the name for a new worker.
    if (worker.presence === 'present') releaseWorker(ctx, DAEMON, worker);
    return [];
  });
  return found[0];
}

/** Throws unless the task is unchanged, has a job slot and is not paused. Must run in the change that begins the attempt. */
function requireStillLaunchable(ctx: Context, task: TaskRow): void {
  const { tasks, runs } = ctx.store;
  const { jobs } = runs.settingsOf(task.runId);
  const hasSlot = freeSlots(jobs, policyOf(task).isListed ? tasks.count(task.runId, ['running']) : 0) > 0;
  const pauses = runs.pausesOf(task.runId);
  const isHeldBack =
    isEnding(ctx, task.runId) || [task.agent, EVERY_AGENT].some((agent) => endOfPause(pauses, agent, Date.now()));
  if (!isTaskUnchanged(ctx, task) || !hasSlot || isHeldBack) throw taskErrors.launchObsolete();
  const slowed = pauses[EVERY_AGENT];
  if (slowed) runs.setPause(task.runId, EVERY_AGENT, afterSlowLaunch(slowed, Date.now()));
}

function nextOrder({ store: { tasks, dispatches, texts } }: Context, task: TaskRow): AttemptOrder {
  const [earlier, note] = [dispatches.find(task.dispatchId ?? ''), texts.read(task.note) ?? undefined];
  return orderFor(texts.read(task.text), tasks.optionsOf(task), earlier, note);
}

/** Rejects with `cancelled` if the task changed, or lost its job slot, while its process was being prepared. */
export async function launchTask(ctx: Context, task: TaskRow, { caller: saved, links, link }: Site): Promise<void> {
  const { tasks, workers } = ctx.store;
  const options = tasks.optionsOf(task);
  const origin: TaskOrigin = { cwd: options.cwd, base: options.base, ...JSON.parse(task.origin) };
  const site = { caller: { ...saved, cwd: (link ? origin.checkout : origin.cwd) ?? '/' }, links, link };
  const earlier = await earlierWorker(ctx, task, site);
  const worker = earlier ?? { id: newId(), name: task.name };
  const { beginning, cwd = origin.cwd, files, row } = task.hasWorktree ? await prepareCode(ctx, task, origin, site, worker) : {};
  const handover = task.reviewOf ? await briefForReview(ctx, links, task) : handoverFor(ctx, task, beginning);
  if (!isTaskUnchanged(ctx, task)) throw taskErrors.launchObsolete();

  const order = { ...nextOrder(ctx, task), handover, markedAt: beginning?.markers?.commit };
  const launch = {
    ...optionsIn(options, LAUNCH),
    ...placeFor(saved, { ...options, place: origin.place }),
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
  // A relaunched reviewer keeps the options that its host stored, because that host chose where it opens.
  const relaunch = { fresh: task.nextWorker === 'fresh', dispatch, options: task.reviewOf ? undefined : launch };
  const placement = earlier ? { relaunch } : { launch: { ...launch, dispatch, files } };

  await beginAttempt(ctx, { readCaller: () => site.caller, link, worker, placement, farWorktree: row, order, task }, (write) =>
    commit(ctx, () => {
      requireStillLaunchable(ctx, task);
      // Stores the base as a commit for later retries. On a far host it is only a name until the first launch.
      if (beginning) tasks.update(task, { origin: JSON.stringify({ ...origin, base: beginning.root, onto: undefined }) });
      write(DAEMON, earlier ? workers.get(earlier.id) : createWorker(ctx, DAEMON, worker, task.runId, link));
    }),
  );
}

/** Begins the next attempt at an unplanned task that a review has sent back. The same worker gets it, as with `retry`. */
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
      requireStillLaunchable(ctx, task);
      if (current().presence !== worker.presence || current().closure === 'closing') throw taskErrors.launchObsolete();
      if (!placement && worker.launched) ctx.store.tasks.update(task, { origin: JSON.stringify({ sentToLive: order.dispatch }) });
      write(DAEMON, current());
    }),
  );
  // Types a pointer to the brief for an agent that no hook can wake, which would otherwise idle at its prompt. If typing is not
  // safe, the `start_unknown` event alerts a person.
  const agent = ctx.store.agents.of(worker.id);
  if (!placement && isPaneId(worker.pane) && agent?.name && !wakesForMail(agent.name, agent.cause))
    await injectOnWorkerHost(ctx, links, worker, { dispatch: order.dispatch }).catch(() => {});
}
