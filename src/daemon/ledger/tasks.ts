// Moves tasks. A task follows its dispatch in the same transaction, so nobody sees one without the other.

import type { Change } from '../../../protocol/changes.ts';
import { LIMITS } from '../../../protocol/limits.ts';
import { type Holds, holdOf, isUnlaunched, outcomeOf, stateBeforeLaunch } from '../../rules/tasks.ts';
import type { DispatchRow } from '../../store/dispatches.ts';
import type { TaskPatch, TaskRow } from '../../store/tasks.ts';
import type { WorkerRow } from '../../store/workers.ts';
import { salvageText } from '../../text/salvage.ts';
import type { Actor, Context } from '../context.ts';
import { raiseInRun } from './runs.ts';
import { publish } from './subscribers.ts';

/** For the audit trail only. */
export function noteOnTask(
  { store }: Context,
  actor: Actor,
  { runId, name }: TaskRow,
  action: string,
  detail: object = {},
): void {
  store.journal.add({ runId, action, worker: name, actor: actor.signature, detail }, false);
}

function announce(ctx: Context, { runId, name, state, gate, reason, dispatchId }: TaskRow): void {
  const { texts } = ctx.store;
  if (state === 'gated') raiseInRun(ctx, runId, 'task_gated', { task: name, gate: texts.read(gate) }, { worker: name });
  if (state === 'failed')
    raiseInRun(ctx, runId, 'task_failed', { task: name, reason: texts.read(reason) }, { worker: name, dispatchId });
}

/** Writes one task. Returns how its hold on those after it has changed. */
function write(ctx: Context, before: TaskRow, patch: TaskPatch): Holds {
  const { tasks } = ctx.store;
  const { state: wanted, unmet, broken, gate, approval } = { ...before, ...patch };
  const state = isUnlaunched(wanted) ? stateBeforeLaunch({ unmet, broken }, gate !== null && approval === null) : wanted;
  // A task that has succeeded or been cancelled drops its saved environment, because a retry of it brings a new one.
  const needsNone = state === 'succeeded' || state === 'cancelled';
  tasks.update(before, { ...patch, state, ...(needsNone && { surroundings: null }) });
  if (before.surroundings !== null && (needsNone || 'surroundings' in patch)) publish(ctx, 'unneeded', before.surroundings);
  if (state !== before.state) announce(ctx, tasks.get(before.id));
  const [old, now] = [holdOf(before), holdOf({ state, unmet, broken })];
  return { unmet: now.unmet - old.unmet, broken: now.broken - old.broken };
}

/**
 * Every change to a task's state passes here. If the patch names any state from before a launch, the rules choose which it gets.
 */
export function moveTask(ctx: Context, task: TaskRow, patch: TaskPatch): void {
  const { tasks } = ctx.store;
  const { runId } = task;
  const wasAtWork = tasks.countUnfinished(runId) > 0;
  const moved = [{ id: task.id, ...write(ctx, task, patch) }];
  for (const { id, unmet, broken } of moved) {
    if (unmet === 0 && broken === 0) continue;
    for (const followerId of tasks.followers(id)) {
      const follower = tasks.get(followerId);
      moved.push({
        id: followerId,
        ...write(ctx, follower, { unmet: follower.unmet + unmet, broken: follower.broken + broken }),
      });
    }
  }
  if (wasAtWork && tasks.countUnfinished(runId) === 0) raiseInRun(ctx, runId, 'run_settled', { counts: tasks.counts(runId) });
  publish(ctx, 'tasks', runId);
}

/** `after` are the tasks that it is directly after. */
export function holdsFrom(after: Pick<TaskRow, 'state' | 'unmet' | 'broken'>[]): Holds {
  const sum = (kind: keyof Holds): number => after.reduce((total, task) => total + holdOf(task)[kind], 0);
  return { unmet: sum('unmet'), broken: sum('broken') };
}

/** Adds a task. No other task is after it yet, so none has to be updated. */
export function addTask(ctx: Context, task: TaskPatch & Pick<TaskRow, 'id' | 'runId' | 'name'>, after: TaskRow[]): void {
  const { tasks } = ctx.store;
  const holds = holdsFrom(after);
  const state = stateBeforeLaunch(holds, task.gate !== null);
  tasks.add({ ...task, ...holds, state });
  tasks.setAfter(
    task.id,
    after.map(({ id }) => id),
  );
  if (state === 'gated') announce(ctx, tasks.get(task.id));
}

/** Returns whether it will be tried again. */
export function failTask(ctx: Context, task: TaskRow, why: string, patch: TaskPatch = {}): boolean {
  const isRetried = task.failures < task.retries;
  const reason = salvageText(why, 4 * LIMITS.labelBytes);
  const retry = isRetried && ({ state: 'queued', isAttemptOpen: 0 } as const);
  moveTask(ctx, task, { ...patch, state: 'failed', failures: task.failures + 1, reason, ...retry });
  return isRetried;
}

function whyFailed({ store }: Context, dispatch: DispatchRow, worker: WorkerRow): string {
  const [report] = store.dispatches.reports(dispatch.id);
  if (report) return `It reported failure. ${store.texts.read(report.summary, 'short')}`.trimEnd();
  if (dispatch.reason !== null) return store.texts.read(dispatch.reason);
  if (worker.placementError !== null) return JSON.parse(worker.placementError).message;
  const exit = JSON.parse(worker.exit ?? 'null');
  return `It exited${exit ? ` with ${exit.signal ?? `status ${exit.code}`},` : ''} without a report.`;
}

/** Brings a task up to date with a change to its worker. Returns the change that must follow, if one must. */
export function followAttempt(ctx: Context, workerId: string, { type }: Change): Change | undefined {
  const { tasks, workers, dispatches, texts } = ctx.store;
  const worker = workers.get(workerId);
  const task = tasks.find(worker.taskId as string);
  if (!task?.isAttemptOpen || task.workerId !== workerId) return undefined;
  const dispatch = dispatches.get(task.dispatchId as string);
  const wasAskedToStop = task.wasAskedToStop === 1 || type === 'stop_asked';
  const state = outcomeOf({ ...dispatch, isBeingPlaced: worker.placing === 1, wasAskedToStop });
  const attempt = { isAttemptOpen: Number(dispatch.endedAt === null), wasAskedToStop: Number(wasAskedToStop) };
  if (state === task.state) {
    if (!attempt.isAttemptOpen || type === 'stop_asked') tasks.update(task, attempt);
  } else if (state !== 'failed') {
    const reason = state === 'cancelled' ? (texts.read(dispatch.reason) ?? `Its dispatch was ${dispatch.state}.`) : null;
    moveTask(ctx, task, { ...attempt, state, reason });
  } else if (failTask(ctx, task, whyFailed(ctx, dispatch, worker), attempt) && attempt.isAttemptOpen)
    return { type: 'ended', dispatch: dispatch.id, reason: 'retried', report: null };
  return undefined;
}
