// Changes the state of tasks. A task is updated in the same transaction as its dispatch, so the two always agree.

import type { Change } from '../../../protocol/changes.ts';
import { LIMITS } from '../../../protocol/limits.ts';
import type { TaskCause } from '../../../protocol/states.ts';
import { EVERY_AGENT } from '../../rules/pauses.ts';
import { type Holds, holdOf, isUnlaunched, outcomeOf, policyOf, stateBeforeLaunch, type TaskStatus } from '../../rules/tasks.ts';
import type { DispatchRow } from '../../store/dispatches.ts';
import type { TaskPatch, TaskRow } from '../../store/tasks.ts';
import type { WorkerRow } from '../../store/workers.ts';
import { whereIs } from '../../store/workers.ts';
import { salvageText } from '../../text/salvage.ts';
import type { Actor, Context } from '../context.ts';
import { heldView } from '../views/proof.ts';
import { releaseEnvironment } from './environments.ts';
import { followLanding } from './landings.ts';
import { endPause } from './pauses.ts';
import { publish } from './publish.ts';
import { raiseInRun, updateRunClock } from './runs.ts';

/** Writes to the audit trail, without raising an event. */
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

function announceHold(ctx: Context, { runId, name, dispatchId }: TaskRow): void {
  const held = heldView(ctx, ctx.store.dispatches.get(dispatchId as string));
  raiseInRun(ctx, runId, 'task_held', { task: name, held }, { worker: name, dispatchId });
}

/** Writes one task. Returns the change to the `unmet` and `broken` counts of the tasks directly after it. */
function write(ctx: Context, before: TaskRow, patch: TaskPatch): Holds {
  const { tasks } = ctx.store;
  const { state: wanted, unmet, broken, gate, approval, hasWorktree, isAttemptOpen } = { ...before, ...patch };
  const state = isUnlaunched(wanted) ? stateBeforeLaunch({ unmet, broken }, gate !== null && approval === null) : wanted;
  const { isScheduled, isListed } = policyOf(before);
  // Keep the environment of a planned task, which may be sent back, and of worktree work, which has yet to land.
  const isEnvironmentUnused = !isScheduled && !hasWorktree && !isAttemptOpen;
  const environment = isEnvironmentUnused ? null : patch.environment === undefined ? before.environment : patch.environment;
  const isHeld = state === 'succeeded' ? (patch.isHeld ?? before.isHeld) : 0;
  const landing = followLanding(ctx, before, { state, isHeld, unmet });
  tasks.update(before, { ...patch, state, environment, isHeld, landing });
  if (before.environment !== null && before.environment !== environment) releaseEnvironment(ctx, before.environment);
  if (isListed && state !== before.state) announce(ctx, tasks.get(before.id));
  if (isHeld && !before.isHeld) announceHold(ctx, tasks.get(before.id));
  const [old, now] = [holdOf(before), holdOf({ state, unmet, broken, isHeld, landing })];
  return { unmet: now.unmet - old.unmet, broken: now.broken - old.broken };
}

const runsBeingChanged = new Set<string>();

/**
 * Runs a change to a run's planned tasks, and announces the run's end if that leaves it with no work. Only the outermost call
 * announces, because a later part of its change may add work again.
 */
export function changePlan(ctx: Context, runId: string, change: () => void): void {
  if (runsBeingChanged.has(runId)) {
    change();
    return;
  }
  const { tasks } = ctx.store;
  const wasAtWork = tasks.isAtWork(runId);
  runsBeingChanged.add(runId);
  try {
    change();
  } finally {
    runsBeingChanged.delete(runId);
  }
  const isAtWork = tasks.isAtWork(runId);
  if (wasAtWork !== isAtWork) updateRunClock(ctx, runId);
  if (wasAtWork && !isAtWork) {
    endPause(ctx, runId, EVERY_AGENT);
    const held = tasks.heldPlanned(runId).length;
    raiseInRun(ctx, runId, 'run_settled', { counts: tasks.counts(runId), held: held || undefined });
  }
  publish(ctx, 'tasks', runId);
}

/** The move spreads only to the tasks that it affects, so its cost does not grow with the plan. */
function movePlannedTask(ctx: Context, task: TaskRow, patch: TaskPatch): void {
  const { tasks } = ctx.store;
  const moved = [{ id: task.id, ...write(ctx, task, patch) }];
  for (const { id, unmet, broken } of moved) {
    if (unmet === 0 && broken === 0) continue;
    for (const followerId of tasks.dependentIds(id)) {
      const follower = tasks.get(followerId);
      moved.push({
        id: followerId,
        ...write(ctx, follower, { unmet: follower.unmet + unmet, broken: follower.broken + broken }),
      });
    }
  }
}

/** The only way to change a task's state. If the patch names any pre-launch state, the rules choose which one applies. */
export function moveTask(ctx: Context, task: TaskRow, patch: TaskPatch): void {
  const { runId } = task;
  if (policyOf(task).isListed) {
    changePlan(ctx, runId, () => movePlannedTask(ctx, task, patch));
    return;
  }
  write(ctx, task, patch);
  updateRunClock(ctx, runId);
  // Wake the scheduler only if a review may follow, because nothing else happens to an unlisted task automatically.
  if (task.hasWorktree || task.reviewOf) publish(ctx, 'tasks', runId);
}

/** A task's `unmet` and `broken` counts, given its direct predecessors. */
export function holdsFrom(after: TaskStatus[]): Holds {
  const sum = (kind: keyof Holds): number => after.reduce((total, task) => total + holdOf(task)[kind], 0);
  return { unmet: sum('unmet'), broken: sum('broken') };
}

/** Adds a planned task. A new task has no followers, so no other task needs updating. */
export function addTask(ctx: Context, task: TaskPatch & Pick<TaskRow, 'id' | 'runId' | 'name'>, after: TaskRow[]): void {
  const { tasks } = ctx.store;
  const holds = holdsFrom(after);
  const state = stateBeforeLaunch(holds, task.gate !== null);
  tasks.add({ ...task, ...holds, state, isPlanned: 1 });
  tasks.setAfter(
    task.id,
    after.map(({ id }) => id),
  );
  if (state === 'gated') announce(ctx, tasks.get(task.id));
}

export const CAUSE_OF_LIMIT = { time: 'time_limit', tokens: 'token_limit', usage: 'usage_limit' } as const;

interface Failure {
  cause: TaskCause;
  why: string;
}

/** Fails a task, or queues it again if it has a retry left. Returns whether it was queued. */
export function failTask(ctx: Context, task: TaskRow, { cause, why }: Failure, patch: TaskPatch = {}): boolean {
  // A review may send work back to a process that was about to exit anyway. That exit uses no retry.
  const wasAlreadyExiting = cause === 'exited' && task.rounds > 0 && JSON.parse(task.origin).sentToLive === task.dispatchId;
  const isFreeRetry = wasAlreadyExiting || (cause === 'usage_limit' && policyOf(task).isScheduled);
  const isRetried = isFreeRetry || task.failures < task.retries;
  const reason = salvageText(why, 4 * LIMITS.labelBytes);
  const retry = isRetried && ({ state: 'queued', isAttemptOpen: 0 } as const);
  moveTask(ctx, task, { ...patch, state: 'failed', failures: task.failures + Number(!isFreeRetry), reason, cause, ...retry });
  return isRetried;
}

function withLastCause(why: string, { lastCause, lastWords }: DispatchRow): string {
  return [why, lastCause?.replace(/(?<![.!?\]])$/, '.'), lastWords && `Its last words: ${lastWords}`].filter(Boolean).join(' ');
}

function failureOf({ store }: Context, dispatch: DispatchRow, worker: WorkerRow): Failure {
  const [report] = store.dispatches.reports(dispatch.id);
  if (report) {
    const why = `It reported failure. ${store.texts.read(report.summary, 'short')}`.trimEnd();
    return { cause: 'reported_failure', why: withLastCause(why, dispatch) };
  }
  if (dispatch.limitMet)
    return { cause: CAUSE_OF_LIMIT[dispatch.limitMet], why: withLastCause(store.texts.read(dispatch.reason) ?? '', dispatch) };
  const why = store.texts.read(dispatch.reason) ?? JSON.parse(worker.placementError ?? '{}').message;
  if (why)
    return {
      cause: dispatch.settledBy === 'check' ? 'check_failed' : worker.setup === 'failed' ? 'setup_failed' : 'launch_failed',
      why,
    };
  const exit = JSON.parse(worker.exit ?? 'null');
  const how = exit ? ` with ${exit.signal ?? `status ${exit.code}`},` : '';
  return { cause: 'exited', why: withLastCause(`It exited${how} without a report.`, dispatch) };
}

/** Updates a task from its worker's newest dispatch. Returns a further change for the caller to record, if one is needed. */
export function followAttempt(ctx: Context, workerId: string): Change | undefined {
  const { tasks, workers, dispatches, texts } = ctx.store;
  const [worker, dispatch] = [workers.get(workerId), dispatches.newestOf(workerId)];
  const task = dispatch && tasks.find(dispatch.taskId);
  if (!dispatch || !task?.isAttemptOpen || task.dispatchId !== dispatch.id) return undefined;
  const isStopping = dispatch.state === 'stopping' || dispatch.state === 'stop_unknown';
  const wasAskedToStop = task.wasAskedToStop === 1 || (isStopping && dispatch.limitMet === null);
  const state = outcomeOf({ ...dispatch, isBeingPlaced: worker.placing === 1, wasAskedToStop });
  const attempt = { isAttemptOpen: Number(dispatch.endedAt === null), wasAskedToStop: Number(wasAskedToStop) };
  // The task stays `running` during its review, which only the run's home conducts.
  if (state === 'succeeded' && tasks.optionsOf(task).review && whereIs(worker).is !== 'guest')
    moveTask(ctx, task, { ...attempt, state: 'running', cause: null, reason: null });
  else if (state === task.state) {
    if (!attempt.isAttemptOpen || attempt.wasAskedToStop !== task.wasAskedToStop) moveTask(ctx, task, attempt);
  } else if (state === 'cancelled') {
    moveTask(ctx, task, {
      ...attempt,
      state,
      cause: task.cause === 'time_limit' || task.cause === 'token_limit' ? task.cause : state,
      reason: texts.read(dispatch.reason) ?? `Its dispatch was ${dispatch.state}.`,
    });
  } else if (state !== 'failed')
    moveTask(ctx, task, { ...attempt, state, cause: null, reason: null, isHeld: Number(dispatch.held !== null) });
  else if (failTask(ctx, task, failureOf(ctx, dispatch, worker), attempt) && attempt.isAttemptOpen)
    return { type: 'ended', dispatch: dispatch.id, reason: 'retried', report: null };
  return undefined;
}
