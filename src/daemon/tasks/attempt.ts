// Begins an attempt at a task, gives a worker a process, or both. Used by `start`, `dispatch`, `retry`, `restart`, the scheduler
// and the far end of a link. A new process waits at its latch until a single commit has pinned it and created its dispatch. So
// after a crash before that commit the task has never run, and after a later crash it runs exactly once.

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
  /** The environment for the process and the check, if the worker is on this host. Lazy, because a plain dispatch needs none. */
  readCaller(): CallerEnvironment;
  /** The link to the worker's host, if a process is to be placed there. */
  link?: Uplink | undefined;
  /** How the worker gets its process. Absent if the worker already has one. */
  placement?: Placement | undefined;
  /** The worktree row of a new far worker whose code came from this host. */
  farWorktree?: WorktreeRow | undefined;
  /** Absent if the worker only gets a process. */
  order?: AttemptOrder | undefined;
  /** Absent for the first attempt at an unplanned task. */
  task?: TaskRow | undefined;
}

/** Writes the attempt, inside a change. Returns a warning about the placement, if there is one. */
export type Write = (actor: Actor, worker: WorkerRow) => string | undefined;

/** `earlier` is the task's last attempt. */
export function orderFor(task: string, options: TaskOptions, earlier?: DispatchRow, note?: string): AttemptOrder {
  const [dispatch, { schema, ...work }] = [newId(), optionsIn(options, WORK)];
  const numbering = { firstAttempt: earlier?.firstAttempt ?? dispatch, attempt: (earlier?.attempt ?? 0) + 1 };
  return { type: 'dispatched', dispatch, task, ...numbering, options: work, schema: JSON.stringify(schema), note };
}

/** If the worker of the task's last attempt has exited, detaches the task from that dispatch and abandons the dispatch. */
export function detachLastAttempt(ctx: Context, actor: Actor, task: TaskRow, reason: string): void {
  const dispatch = ctx.store.dispatches.find(task.dispatchId ?? '');
  if (dispatch?.state !== 'exited') return;
  // Detached first. Otherwise the end of the dispatch would cancel the task.
  ctx.store.tasks.update(task, { isAttemptOpen: 0 });
  abandon(ctx, actor, dispatch, reason);
}

/** An unplanned task takes its name, options and environment from its newest attempt. */
function unplannedColumns(
  ctx: Context,
  worker: WorkerRow,
  { options, schema, note }: AttemptOrder,
  readCaller: Attempt['readCaller'],
): TaskPatch {
  // A far host reports a worktree only after making it, so this host's own row is checked too.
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
    ...(!(task && policyOf(task).isScheduled) && unplannedColumns(ctx, worker, order, readCaller)),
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
  // The worker may have exited already.
  if (worker.presence !== 'present') updateTask(ctx, workerId);
}

/**
 * `commit` makes the single change and calls `write` inside it. The caller supplies `commit`, because only the caller knows
 * whether the attempt is still wanted, and by whom. A launched process runs if the change commits, and exits otherwise.
 */
export function beginAttempt<T>(ctx: Context, attempt: Attempt, commit: (write: Write) => Promise<T>): Promise<T> {
  const { worker, readCaller, link, placement, farWorktree, order, task } = attempt;
  const isRelaunch = placement !== undefined && 'relaunch' in placement;
  const caller = placement && !link && readCaller();

  // Two launches of one worker would share its ticket.
  return ctx.locks.withLock(`placing ${worker.id}`, async () => {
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
        if (task) detachLastAttempt(ctx, actor, ctx.store.tasks.get(task.id), 'retried');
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

/**
 * Waits for the worker's host to place it, and for its set-up. Resolves to a warning if the placement is still queued for a link.
 */
export async function awaitLaunch(ctx: Context, links: OutboundLinks, workerId: string): Promise<string | undefined> {
  const warning = await awaitPlacement(ctx, links, workerId);
  if (ctx.store.workers.get(workerId).setup !== null) await awaitSetup(ctx, workerId);
  return warning;
}
