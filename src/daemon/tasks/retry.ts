// Gives a task another attempt. A planned task joins the queue again, and any other begins at once.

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
import { spelt } from '../wording/commands.ts';
import { taskErrors } from '../wording/tasks.ts';
import { requireRestartable } from '../workers/relaunching.ts';
import { requireAvailable } from '../workers/roster.ts';
import { type Attempt, leaveAttempt, orderFor } from './attempt.ts';
import { programOf, requireMetered, requireWithinLimits } from './budgets.ts';
import { reopenReview } from './reviews.ts';

export interface RetryWish extends WorkOptions {
  note?: string | undefined;
  force?: boolean | undefined;
  /** What its change is to be put on top of. */
  onto?: string | undefined;
  /** The name of another worker, for work that was given by hand. */
  worker?: string | undefined;
  /** Whether an agent gets a new session. */
  fresh?: boolean | undefined;
}

/** Refuses options that make no sense together, and a schema that cannot be used. A `worker` that exists has its own worktree, or none. */
export function requireSoundOptions<Given extends Options>(options: Given, worker?: WorkerRow): Given {
  const flaw = optionErrorIn(worker ? { ...options, worktree: worker.worktree !== null } : options, (key) => `--${key}`);
  if (flaw) throw taskErrors.badOptions(flaw);
  if (options.schema !== undefined) requireSchema(options.schema);
  return options;
}

/** Refuses a retry that may not be made. Returns the task's options, with those of the wish in place of its own. */
function optionsForRetry({ store }: Context, actor: Actor, task: TaskRow, wish: RetryWish): TaskOptions {
  const { firstAttempt = '' } = store.dispatches.find(task.dispatchId ?? '') ?? {};
  const failures = store.dispatches.attemptsAt(firstAttempt).filter(({ state }) => state !== 'succeeded').length;
  const objection = objectionToRetry(task, failures, wish);
  if (objection) throw taskErrors.notRetried(actor, task, objection, wish.worker === undefined ? [] : ['--worker', wish.worker]);
  if (wish.onto !== undefined && !task.hasWorktree) throw taskErrors.nothingToMove(task);
  return { ...store.tasks.optionsOf(task), ...optionsIn(wish, WORK) };
}

/** The caller's variables go on top of those that the task has kept, so that a key that has expired can be replaced. */
function withKeptVariables({ home }: Context, { environment }: TaskRow, caller: CallerEnvironment): CallerEnvironment {
  return { ...caller, env: { ...savedEnvironment(home, environment)?.env, ...caller.env } };
}

/**
 * Queues planned tasks again, inside a change. With no `caller`, each keeps its environment.
 * Returns the tasks after them that have begun with their earlier work, and those whose gates are shut again.
 */
export function queueRetries(
  ctx: Context,
  actor: Actor,
  chosen: TaskRow[],
  wish: RetryWish,
  caller?: CallerEnvironment,
): { begun: string[]; shut: string[] } {
  const { tasks } = ctx.store;
  // Tasks that shared a saved environment share its successor, so that a whole plan costs one file.
  const successors = new Map<string | null, string>();
  const environmentOf = (task: TaskRow): string | null => {
    if (!caller || (task.host !== '' && !task.hasWorktree)) return task.environment;
    const id = successors.get(task.environment) ?? saveEnvironment(ctx, withKeptVariables(ctx, task, caller));
    successors.set(task.environment, id);
    return id;
  };
  for (const { id } of chosen) {
    const task = tasks.get(id);
    if ((wish.worker ?? task.name) !== task.name) throw taskErrors.keepsItsWorker(task);
    const options = requireSoundOptions(optionsForRetry(ctx, actor, task, wish));
    requireMetered(task.name, options);
    requireWithinLimits(ctx, task.runId);
    if (task.reviewOf && task.state !== 'queued') reopenReview(ctx, actor, task);
    // Whoever retries has dealt with the cause, or wants to see for themselves.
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
      ...(wish.note !== undefined && { note: wish.note }),
      origin: JSON.stringify({ ...JSON.parse(task.origin), onto: wish.onto }),
      ...(wish.fresh && { nextWorker: task.nextWorker ?? 'fresh' }),
    });
    leaveAttempt(ctx, actor, task, 'retried');
  }
  const after = chosen.flatMap(({ id, state }) => (state === 'succeeded' ? tasks.allDependents(id) : []));
  // What was approved was the work that has been sent back.
  const shut = after.filter(({ dispatchId, approval }) => dispatchId === null && approval !== null);
  for (const each of shut) moveTask(ctx, each, { approval: null });
  const begun = after.filter(({ dispatchId }) => dispatchId !== null);
  return { begun: begun.map(({ name }) => name), shut: shut.map(({ name }) => name) };
}

/** The next attempt at a task that was given by hand. It only reads, so it can be asked again when that attempt is committed. */
export function nextAttempt(
  ctx: Context,
  actor: Requester,
  task: TaskRow,
  wish: RetryWish,
  caller: CallerEnvironment,
): Attempt & { worker: WorkerRow; order: AttemptOrder } {
  const { dispatches, workers, runs, texts } = ctx.store;
  const options = optionsForRetry(ctx, actor, task, wish);
  const earlier = dispatches.get(task.dispatchId as string);
  const worker = workerIn(ctx, actor, runs.get(task.runId), wish.worker ?? task.name);
  requireMetered(worker.name, requireSoundOptions(options, worker), programOf(ctx, worker));
  const isSameWorker = worker.id === earlier.workerId;
  if (!isSameWorker && wish.onto !== undefined) throw taskErrors.movesItsOwn(task);
  if (!isSameWorker && wish.worker === undefined && workers.get(earlier.workerId).worktree !== null)
    throw taskErrors.otherWorktree(task);
  const order = orderFor(texts.read(task.text), options, earlier, wish.note ?? texts.read(task.note) ?? undefined);
  const environment = withKeptVariables(ctx, task, caller);
  return { worker, task, order, readCaller: () => environment, placement: placementFor(ctx, actor, task, worker, order) };
}

/** How a worker gets the next attempt at work that was given by hand. Undefined if it is alive, and so needs no new process. */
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

/** What the caller of a retry by hand may not expect. */
export function retryWarning(
  { store, home }: Context,
  { task, worker, placement }: Attempt,
  wish: RetryWish,
): string | undefined {
  const earlier = store.dispatches.get(task?.dispatchId as string);
  const leavesFiles = earlier.workerId !== worker.id && store.workers.get(earlier.workerId).worktree !== null;
  return joinWarnings(
    leavesFiles &&
      spelt(home, [
        "The earlier attempt's files are in another worker's worktree, and this one starts without them. To see them:",
        saidso('diff', earlier.id),
      ]),
    !placement &&
      (wish.setup ?? wish.extraEnv ?? wish.teardown) &&
      `Worker ${worker.name} is still running, so it gets a new set-up, teardown or variables only when a retry launches it again.`,
  );
}
