// Moves tasks. A task follows its dispatch in the same transaction, so nobody sees one without the other.

import type { Change } from '../../../protocol/changes.ts';
import { LIMITS } from '../../../protocol/limits.ts';
import type { TaskCause } from '../../../protocol/states.ts';
import { EVERY_AGENT } from '../../rules/pauses.ts';
import { type Holds, holdOf, isUnlaunched, outcomeOf, policyOf, type Standing, stateBeforeLaunch } from '../../rules/tasks.ts';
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
import { followRunClock, raiseInRun } from './runs.ts';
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

function announceHold(ctx: Context, { runId, name, dispatchId }: TaskRow): void {
  const held = heldView(ctx, ctx.store.dispatches.get(dispatchId as string));
  raiseInRun(ctx, runId, 'task_held', { task: name, held }, { worker: name, dispatchId });
}

/** Writes one task. Returns how its hold on those after it has changed. */
function write(ctx: Context, before: TaskRow, patch: TaskPatch): Holds {
  const { tasks } = ctx.store;
  const { state: wanted, unmet, broken, gate, approval, hasWorktree, isAttemptOpen } = { ...before, ...patch };
  const state = isUnlaunched(wanted) ? stateBeforeLaunch({ unmet, broken }, gate !== null && approval === null) : wanted;
  const { isScheduled, isListed } = policyOf(before);
  // The daemon may send back a planned task, and work in a worktree has yet to land. Nothing else needs an ended task's environment.
  const isSpent = !isScheduled && !hasWorktree && !isAttemptOpen;
  const environment = isSpent ? null : patch.environment === undefined ? before.environment : patch.environment;
  const isHeld = state === 'succeeded' ? (patch.isHeld ?? before.isHeld) : 0;
  const landing = followLanding(ctx, before, { state, isHeld, unmet });
  tasks.update(before, { ...patch, state, environment, isHeld, landing });
  if (before.environment !== null && before.environment !== environment) releaseEnvironment(ctx, before.environment);
  if (isListed && state !== before.state) announce(ctx, tasks.get(before.id));
  if (isHeld && !before.isHeld) announceHold(ctx, tasks.get(before.id));
  const [old, now] = [holdOf(before), holdOf({ state, unmet, broken, isHeld, landing })];
  return { unmet: now.unmet - old.unmet, broken: now.broken - old.broken };
}

/**
 * Every change to a task's state passes here. If the patch names any state from before a launch, the rules choose which it gets.
 */
export function moveTask(ctx: Context, task: TaskRow, patch: TaskPatch): void {
  const { tasks } = ctx.store;
  const { runId } = task;
  if (!policyOf(task).isListed) {
    write(ctx, task, patch);
    followRunClock(ctx, runId);
    // Only a review goes on from here by itself.
    if (task.hasWorktree || task.reviewOf) publish(ctx, 'tasks', runId);
    return;
  }
  const wasAtWork = tasks.isAtWork(runId);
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
  if (wasAtWork !== tasks.isAtWork(runId)) followRunClock(ctx, runId);
  if (wasAtWork && !tasks.isAtWork(runId)) {
    endPause(ctx, runId, EVERY_AGENT);
    raiseInRun(ctx, runId, 'run_settled', { counts: tasks.counts(runId) });
  }
  publish(ctx, 'tasks', runId);
}

/** `after` are the tasks that it is directly after. */
export function holdsFrom(after: Standing[]): Holds {
  const sum = (kind: keyof Holds): number => after.reduce((total, task) => total + holdOf(task)[kind], 0);
  return { unmet: sum('unmet'), broken: sum('broken') };
}

/** Adds a planned task. No other task is after it yet, so none has to be updated. */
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

/** Returns whether it will be tried again. */
export function failTask(ctx: Context, task: TaskRow, { cause, why }: Failure, patch: TaskPatch = {}): boolean {
  // A process that a review's send-back found alive may have been about to exit.
  const wasLeaving = cause === 'exited' && task.rounds > 0 && JSON.parse(task.origin).sentToLive === task.dispatchId;
  const isExcused = wasLeaving || (cause === 'usage_limit' && policyOf(task).isScheduled);
  const isRetried = isExcused || task.failures < task.retries;
  const reason = salvageText(why, 4 * LIMITS.labelBytes);
  const retry = isRetried && ({ state: 'queued', isAttemptOpen: 0 } as const);
  moveTask(ctx, task, { ...patch, state: 'failed', failures: task.failures + Number(!isExcused), reason, cause, ...retry });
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

/** Returns the change that must follow, if one must. */
export function followAttempt(ctx: Context, workerId: string): Change | undefined {
  const { tasks, workers, dispatches, texts } = ctx.store;
  const [worker, dispatch] = [workers.get(workerId), dispatches.newestOf(workerId)];
  const task = dispatch && tasks.find(dispatch.taskId);
  if (!dispatch || !task?.isAttemptOpen || task.dispatchId !== dispatch.id) return undefined;
  const isStopping = dispatch.state === 'stopping' || dispatch.state === 'stop_unknown';
  const wasAskedToStop = task.wasAskedToStop === 1 || (isStopping && dispatch.limitMet === null);
  const state = outcomeOf({ ...dispatch, isBeingPlaced: worker.placing === 1, wasAskedToStop });
  const attempt = { isAttemptOpen: Number(dispatch.endedAt === null), wasAskedToStop: Number(wasAskedToStop) };
  // A review is the business of the run's home.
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
