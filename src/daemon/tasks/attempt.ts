// Begins an attempt at a task, gives a worker a process, or both. `start`, `dispatch`, `retry`, `restart`, the scheduler and the
// far end of a link all come here. A new process waits at its latch until one commit has pinned it and made its dispatch.
// So a crash before that commit leaves a task that never ran, and one after it a task that runs once.

import type { AttemptOrder } from '../../../protocol/changes.ts';
import type { Placement } from '../../../protocol/placement.ts';
import { optionsIn, type TaskOptions, WORK } from '../../../protocol/terms.ts';
import type { CallerEnvironment } from '../../process/environments.ts';
import { policyOf } from '../../rules/tasks.ts';
import type { DispatchRow } from '../../store/dispatches.ts';
import { newId } from '../../store/ids.ts';
import type { TaskPatch, TaskRow } from '../../store/tasks.ts';
import { type WorkerRow, whereIs } from '../../store/workers.ts';
import type { WorktreeRow } from '../../store/worktrees.ts';
import { type Actor, type Context, DAEMON } from '../context.ts';
import { updateCheckDirectory } from '../dispatches/directories.ts';
import { saveEnvironment } from '../ledger/environments.ts';
import { record, updateTask } from '../ledger/record.ts';
import { updateRunClock } from '../ledger/runs.ts';
import { moveTask } from '../ledger/tasks.ts';
import type { OutboundLinks } from '../links/home/links.ts';
import { awaitPlacement, orderPlacement } from '../links/home/placing.ts';
import type { Uplink } from '../links/home/uplink.ts';
import { awaitSetup } from '../verify/setups.ts';
import { abandon } from '../workers/ending.ts';
import { settlePlacement } from '../workers/launching.ts';
import { pinWorker } from '../workers/pinning.ts';
import { prepareProcess } from '../workers/preparing.ts';
import { requireRestartable } from '../workers/relaunching.ts';
import { markSandboxed } from '../workers/sandboxes.ts';
import { holdBase } from '../worktrees/bases.ts';
import { requireWithinLimits } from './budgets.ts';

export interface Attempt {
  worker: Pick<WorkerRow, 'id' | 'name'>;
  /** Whose environment the process and the check get, if the worker is on this host. A function, because a plain dispatch needs none. */
  readCaller(): CallerEnvironment;
  /** The link to the worker's host, if a process is to be placed there. */
  link?: Uplink | undefined;
  /** How the worker gets its process. Absent if it has one. */
  placement?: Placement | undefined;
  /** For a new far worker whose code has come from this host. */
  farWorktree?: WorktreeRow | undefined;
  /** Absent if the worker only gets a process. */
  order?: AttemptOrder | undefined;
  /** Absent for the first attempt at work that is given by hand. */
  task?: TaskRow | undefined;
}

/** Writes the attempt, inside a change. Returns a warning about the placement, if there is one. */
export type Write = (actor: Actor, worker: WorkerRow) => string | undefined;

/** `earlier` is the task's last attempt. */
export function orderFor(task: string, options: TaskOptions, earlier?: DispatchRow, note?: string): AttemptOrder {
  const [dispatch, { schema, ...work }] = [newId(), optionsIn(options, WORK)];
  const lineage = { firstAttempt: earlier?.firstAttempt ?? dispatch, attempt: (earlier?.attempt ?? 0) + 1 };
  return { type: 'dispatched', dispatch, task, ...lineage, options: work, schema: JSON.stringify(schema), note };
}

/** Ends a task's hold on its last attempt, and abandons that if its worker has exited. */
export function leaveAttempt(ctx: Context, actor: Actor, task: TaskRow, reason: string): void {
  const dispatch = ctx.store.dispatches.find(task.dispatchId ?? '');
  if (dispatch?.state !== 'exited') return;
  // First, or the end of the dispatch would cancel the task.
  ctx.store.tasks.update(task, { isAttemptOpen: 0 });
  abandon(ctx, actor, dispatch, reason);
}

/** A task that is not scheduled is whatever its newest attempt was given. */
function givenByHand(
  ctx: Context,
  worker: WorkerRow,
  { options, schema, note }: AttemptOrder,
  readCaller: Attempt['readCaller'],
): TaskPatch {
  // A far host tells of a worktree only once it has made it.
  const hasWorktree = worker.worktree !== null || ctx.store.worktrees.find(worker.id) !== undefined;
  const needsEnvironment = hasWorktree || (whereIs(worker).is !== 'far' && options.check !== undefined);
  return {
    name: worker.name,
    host: worker.host ?? '',
    hasWorktree: Number(hasWorktree),
    options: JSON.stringify({ ...options, schema: schema && JSON.parse(schema) }),
    note: note ?? null,
    environment: needsEnvironment ? saveEnvironment(ctx, readCaller()) : null,
  };
}

function recordAttempt(
  ctx: Context,
  actor: Actor,
  { worker: { id: workerId }, task, readCaller }: Attempt,
  order: AttemptOrder,
): void {
  const { tasks, workers, dispatches } = ctx.store;
  const [worker, taskId] = [workers.get(workerId), task?.id ?? order.dispatch];
  const attempt: TaskPatch = {
    ...(!(task && policyOf(task).isScheduled) && givenByHand(ctx, worker, order, readCaller)),
    ...{ workerId, dispatchId: order.dispatch, isAttemptOpen: 1, wasAskedToStop: 0, nextWorker: null, reason: null, cause: null },
  };
  requireWithinLimits(ctx, worker.runId);
  record(ctx, actor, workerId, order);
  dispatches.update(order.dispatch, { taskId });
  updateCheckDirectory(ctx, workerId);
  if (order.options.confine && whereIs(worker).is !== 'far') markSandboxed(ctx, actor, workerId, true);
  if (task && policyOf(task).ownsWorker) workers.update(workerId, { taskId });
  if (task) moveTask(ctx, tasks.get(taskId), { ...attempt, state: 'running' });
  else
    tasks.add({
      ...attempt,
      id: taskId,
      runId: worker.runId,
      name: worker.name,
      state: 'running',
      isPlanned: 0,
      text: order.task,
      retries: 0,
      digest: '',
    });
  updateRunClock(ctx, worker.runId);
  // Its worker may have exited already.
  if (worker.presence !== 'present') updateTask(ctx, workerId);
}

/**
 * `commit` makes the one change and calls `write` in it. Only it knows whether the attempt is still requested by then, and by whom.
 * A launched process runs if that change was made, and exits if not.
 */
export function beginAttempt<T>(ctx: Context, attempt: Attempt, commit: (write: Write) => Promise<T>): Promise<T> {
  const { worker, readCaller, link, placement, farWorktree, order, task } = attempt;
  const isRelaunch = placement !== undefined && 'relaunch' in placement;
  const caller = placement && !link && readCaller();

  // Two launches of one worker would share its ticket.
  return ctx.locks.inTurn(`placing ${worker.id}`, async () => {
    if (isRelaunch) requireRestartable(ctx, DAEMON, ctx.store.workers.get(worker.id));
    try {
      // Prepare. A far host is only asked whether the placement can work, and makes its process when the order reaches it.
      const candidate = caller && (await prepareProcess(ctx, caller, placement, worker));
      const checked = placement && link && (await link.request('relay_check', { worker: worker.id, placement }));
      const warning = (candidate || checked)?.warning;

      // One commit.
      const result = await commit((actor, row) => {
        if (farWorktree) ctx.store.worktrees.add(farWorktree);
        if (isRelaunch) requireRestartable(ctx, actor, row);
        if (task) leaveAttempt(ctx, actor, ctx.store.tasks.get(task.id), 'retried');
        if (candidate) pinWorker(ctx, actor, row, candidate);
        else if (placement && link) orderPlacement(ctx, actor, link.id, row, placement, order);
        if (order) recordAttempt(ctx, actor, { worker, task, readCaller: () => caller || readCaller() }, order);
        return warning;
      });
      if (farWorktree && ctx.store.worktrees.find(worker.id)) await holdBase(ctx, farWorktree);
      return result;
    } finally {
      // Release.
      if (placement) await settlePlacement(ctx, worker.id);
    }
  });
}

/** Waits to hear how a placement went: from the worker's host, and from its set-up. Resolves to a warning if it is still queued. */
export async function awaitLaunch(ctx: Context, links: OutboundLinks, workerId: string): Promise<string | undefined> {
  const warning = await awaitPlacement(ctx, links, workerId);
  if (ctx.store.workers.get(workerId).setup !== null) await awaitSetup(ctx, workerId);
  return warning;
}
