// Gives a task another attempt. A planned task is queued again, and an unplanned task's attempt begins at once.

import type { AttemptOrder } from '../../../protocol/changes.ts';
import { saidso } from '../../../protocol/commands.ts';
import type { Placement } from '../../../protocol/placement.ts';
import { type Options, optionsIn, type TaskOptions, WORK, type WorkOptions } from '../../../protocol/terms.ts';
import { type CallerEnvironment, savedEnvironment } from '../../process/environments.ts';
import { optionErrorIn } from '../../rules/options.ts';
import { EVERY_AGENT } from '../../rules/pauses.ts';
import { objectionToRetry } from '../../rules/tasks.ts';
import type { TaskRow } from '../../store/tasks.ts';
import type { WorkerRow } from '../../store/workers.ts';
import { joinWarnings } from '../../text/warning.ts';
import { requireIdle, workerIn } from '../access/lookup.ts';
import type { Actor, Context, Requester } from '../context.ts';
import { saveEnvironment } from '../ledger/environments.ts';
import { endPause } from '../ledger/pauses.ts';
import { moveTask, noteOnTask } from '../ledger/tasks.ts';
import { requireSchema } from '../verify/schemas.ts';
import { formatAdvice } from '../wording/commands.ts';
import { taskErrors } from '../wording/tasks.ts';
import { requireRestartable } from '../workers/relaunching.ts';
import { requireAvailable } from '../workers/roster.ts';
import { type Attempt, detachLastAttempt, orderFor } from './attempt.ts';
import { programOf, requireMetered, requireWithinLimits } from './budgets.ts';
import { reopenReview } from './reviews.ts';

export interface RetryOptions extends WorkOptions {
  note?: string | undefined;
  force?: boolean | undefined;
  /** The revision to put the task's change on top of. */
  onto?: string | undefined;
  /** Another worker to give the task to. Only for unplanned tasks. */
  worker?: string | undefined;
  /** Whether an agent gets a new session. */
  fresh?: boolean | undefined;
}

/** Refuses conflicting options and an unusable schema. An existing `worker` decides whether there is a worktree. */
export function requireValidOptions<Given extends Options>(options: Given, worker?: WorkerRow): Given {
  const flaw = optionErrorIn(worker ? { ...options, worktree: worker.worktree !== null } : options, (key) => `--${key}`);
  if (flaw) throw taskErrors.badOptions(flaw);
  if (options.schema !== undefined) requireSchema(options.schema);
  return options;
}

/** Refuses a retry that is not allowed. Returns the task's options, overridden by those of the request. */
function optionsForRetry({ store }: Context, actor: Actor, task: TaskRow, request: RetryOptions): TaskOptions {
  const { firstAttempt = '' } = store.dispatches.find(task.dispatchId ?? '') ?? {};
  const failures = store.dispatches.attemptsAt(firstAttempt).filter(({ state }) => state !== 'succeeded').length;
  const objection = objectionToRetry(task, failures, request);
  if (objection)
    throw taskErrors.notRetried(actor, task, objection, request.worker === undefined ? [] : ['--worker', request.worker]);
  if (request.onto !== undefined && !task.hasWorktree) throw taskErrors.nothingToMove(task);
  return { ...store.tasks.optionsOf(task), ...optionsIn(request, WORK) };
}

/** The caller's variables override the task's saved ones, so that a retry can replace an expired API key. */
function withSavedVariables({ home }: Context, { environment }: TaskRow, caller: CallerEnvironment): CallerEnvironment {
  return { ...caller, env: { ...savedEnvironment(home, environment)?.env, ...caller.env } };
}

/**
 * Queues planned tasks again, inside a change. Without `caller`, each task keeps its saved environment.
 * Returns the names of the dependents that have `begun` with the earlier work, and of those whose gates are `shut` again.
 */
export function queueRetries(
  ctx: Context,
  actor: Actor,
  chosen: TaskRow[],
  request: RetryOptions,
  caller?: CallerEnvironment,
): { begun: string[]; shut: string[] } {
  const { tasks } = ctx.store;
  // Tasks that shared a saved environment share its replacement, so that a whole plan costs one file.
  const replacements = new Map<string | null, string>();
  const environmentOf = (task: TaskRow): string | null => {
    if (!caller || (task.host !== '' && !task.hasWorktree)) return task.environment;
    const id = replacements.get(task.environment) ?? saveEnvironment(ctx, withSavedVariables(ctx, task, caller));
    replacements.set(task.environment, id);
    return id;
  };
  for (const { id } of chosen) {
    const task = tasks.get(id);
    if ((request.worker ?? task.name) !== task.name) throw taskErrors.keepsItsWorker(task);
    const options = requireValidOptions(optionsForRetry(ctx, actor, task, request));
    requireMetered(task.name, options);
    requireWithinLimits(ctx, task.runId);
    if (task.reviewOf && task.state !== 'queued') reopenReview(ctx, actor, task);
    // A retry ends the run's launch pauses, because the user has either fixed their cause or wants to try anyway.
    for (const agent of [EVERY_AGENT, ...(task.state === 'queued' ? [task.agent] : [])]) endPause(ctx, task.runId, agent);
    noteOnTask(ctx, actor, task, 'task_retried', { from: task.state });
    moveTask(ctx, task, {
      ...{
        state: 'queued',
        failures: 0,
        sendBacks: 0,
        rounds: 0,
        isAttemptOpen: 0,
        reason: null,
        cause: null,
        options: JSON.stringify(options),
        environment: environmentOf(task),
      },
      ...(request.note !== undefined && { note: request.note }),
      origin: JSON.stringify({ ...JSON.parse(task.origin), onto: request.onto }),
      ...(request.fresh && { nextWorker: task.nextWorker ?? 'fresh' }),
    });
    detachLastAttempt(ctx, actor, task, 'retried');
  }
  const after = chosen.flatMap(({ id, state }) => (state === 'succeeded' ? tasks.allDependents(id) : []));
  // Shuts the gates of dependents that have not begun, because their approval was based on the work that was sent back.
  const shut = after.filter(({ dispatchId, approval }) => dispatchId === null && approval !== null);
  for (const each of shut) moveTask(ctx, each, { approval: null });
  const begun = after.filter(({ dispatchId }) => dispatchId !== null);
  return { begun: begun.map(({ name }) => name), shut: shut.map(({ name }) => name) };
}

/** Builds the next attempt at an unplanned task. Writes nothing, so it can be called again when the attempt is committed. */
export function nextAttempt(
  ctx: Context,
  actor: Requester,
  task: TaskRow,
  request: RetryOptions,
  caller: CallerEnvironment,
): Attempt & { worker: WorkerRow; order: AttemptOrder } {
  const { dispatches, workers, runs, texts } = ctx.store;
  const options = optionsForRetry(ctx, actor, task, request);
  const earlier = dispatches.get(task.dispatchId as string);
  const worker = workerIn(ctx, actor, runs.get(task.runId), request.worker ?? task.name);
  requireMetered(worker.name, requireValidOptions(options, worker), programOf(ctx, worker));
  const isSameWorker = worker.id === earlier.workerId;
  if (!isSameWorker && request.onto !== undefined) throw taskErrors.movesItsOwn(task);
  if (!isSameWorker && request.worker === undefined && workers.get(earlier.workerId).worktree !== null)
    throw taskErrors.otherWorktree(task);
  const order = orderFor(texts.read(task.text), options, earlier, request.note ?? texts.read(task.note) ?? undefined);
  const environment = withSavedVariables(ctx, task, caller);
  return { worker, task, order, readCaller: () => environment, placement: placementFor(ctx, actor, task, worker, order) };
}

/** The relaunch for the next attempt at an unplanned task. Undefined if the worker is alive, and so needs no new process. */
export function placementFor(
  ctx: Context,
  actor: Actor,
  task: TaskRow,
  worker: WorkerRow,
  { dispatch, options }: AttemptOrder,
): Placement | undefined {
  const earlier = ctx.store.dispatches.get(task.dispatchId as string);
  if (worker.presence === 'present' || worker.taskId !== null) {
    requireAvailable(ctx, actor, worker, { taskId: task.id, review: options.review });
    return undefined;
  }
  if (worker.id !== earlier.workerId || !worker.launched || worker.presence === 'released')
    throw taskErrors.workerGone(task, worker);
  if (earlier.endedAt !== null) requireIdle(ctx, worker);
  requireRestartable(ctx, actor, worker);
  const { check, confine } = options;
  const launch = { ...optionsIn(options, ['preparation']), check, ...(confine !== undefined && { confine }) };
  return { relaunch: { fresh: false, dispatch, options: launch } };
}

/** Warns of what may surprise a caller who retries an unplanned task. */
export function retryWarning(
  { store, home }: Context,
  { task, worker, placement }: Attempt,
  request: RetryOptions,
): string | undefined {
  const earlier = store.dispatches.get(task?.dispatchId as string);
  const leavesFiles = earlier.workerId !== worker.id && store.workers.get(earlier.workerId).worktree !== null;
  return joinWarnings(
    leavesFiles &&
      formatAdvice(home, [
        "The earlier attempt's files are in another worker's worktree, and this one starts without them. To see them:",
        saidso('diff', earlier.id),
      ]),
    !placement &&
      (request.setup ?? request.extraEnv ?? request.teardown) &&
      `Worker ${worker.name} is still running, so it gets a new set-up, teardown or variables only when a retry launches it again.`,
  );
}
