// Looks up what a landing refers to: its task, change, environment and checkout.

import { existsSync } from 'node:fs';
import type { Changes } from '../../../protocol/proof.ts';
import type { Branch } from '../../git/branch.ts';
import type { Checkout } from '../../git/checkout.ts';
import { historyOf } from '../../git/checkout.ts';
import { withoutGitLocation } from '../../git/run.ts';
import type { CallerEnvironment } from '../../process/environments.ts';
import { savedEnvironment } from '../../process/environments.ts';
import { existing } from '../../store/database.ts';
import type { DispatchRow } from '../../store/dispatches.ts';
import type { LandingRow } from '../../store/landings.ts';
import type { VersionRow } from '../../store/snapshots.ts';
import type { TaskRow } from '../../store/tasks.ts';
import type { WorkerRow } from '../../store/workers.ts';
import type { Checkouts } from '../checks/checkouts.ts';
import type { Context } from '../context.ts';
import { isConfined } from '../views/confinement.ts';
import { changesView } from '../views/proof.ts';
import { landingErrors } from '../wording/landing.ts';

export interface Work {
  landing: LandingRow;
  task: TaskRow;
  dispatch: DispatchRow;
  worker: WorkerRow;
  changes: Changes;
}

/** The state that one tick of a queue works with. */
export interface Tick {
  ctx: Context;
  checkouts: Checkouts;
  queue: string;
  branch: Branch;
  /** The open landings, in queue order. */
  waiting: LandingRow[];
  /** Aborted when the running build is cancelled. */
  signal: AbortSignal;
}

export function changesOf(ctx: Context, { id }: DispatchRow): Changes {
  return changesView(ctx, existing(ctx.store.snapshots.of(id)), 'short');
}

export function workOf(ctx: Context, landing: LandingRow): Work {
  const { dispatches, tasks, workers } = ctx.store;
  const dispatch = dispatches.get(landing.dispatchId);
  const changes = changesOf(ctx, dispatch);
  return { landing, dispatch, changes, task: tasks.get(landing.taskId), worker: workers.get(dispatch.workerId) };
}

/** The work that lands as one commit: the tasks whose clash landing `id` resolved, and then that landing. */
export function groupOf({ ctx, waiting }: Tick, id: string): Work[] {
  return waiting.filter((landing) => landing.id === id || landing.partOf === id).map((landing) => workOf(ctx, landing));
}

export function pathsOf(ctx: Context, dispatchId: string | null): string[] {
  const snapshot = ctx.store.snapshots.of(dispatchId ?? '');
  return snapshot ? changesView(ctx, snapshot).files.map(({ path }) => path) : [];
}

/** The candidates that a dispatch's work may contain, by worker: those of the earlier tasks, and then its own. */
export function candidateHistoriesOf({ store }: Context, { taskId, workerId }: DispatchRow): VersionRow[][] {
  const ids = store.tasks.allDependencies(taskId).flatMap((task) => (task.hasWorktree && task.workerId) || []);
  return [...ids, workerId].map((id) => store.snapshots.versionsOf(id));
}

/** The environment of the caller of `merge`, else of the task's creator, else of the caller that set the run's `land`. */
export function findCaller({ home, store }: Context, { environment, taskId, runId }: LandingRow): CallerEnvironment | undefined {
  const saved = (id: string | null): CallerEnvironment | undefined => savedEnvironment(home, id);
  return saved(environment) ?? saved(store.tasks.get(taskId).environment) ?? saved(store.runs.get(runId).environment);
}

export function callerOfLanding(ctx: Context, landing: LandingRow): CallerEnvironment {
  const caller = findCaller(ctx, landing);
  if (!caller) throw landingErrors.noEnvironment();
  return caller;
}

/** The user's checkout. Falls back to the repository alone if the checkout was deleted, as a coordinator's worktree may be. */
export function checkoutOfLanding(ctx: Context, landing: LandingRow): Checkout {
  const { directory, gitDir, commonDir } = landing.target;
  const { env, settings } = callerOfLanding(ctx, landing);
  // A git filter may need a key that is only in the task's environment.
  const given = savedEnvironment(ctx.home, ctx.store.tasks.get(landing.taskId).environment)?.env;
  const place = {
    commonDir,
    userCheckout: directory,
    scratch: ctx.home.scratch,
    env: withoutGitLocation({ ...given, ...env }),
    umask: settings?.umask,
  };
  return existsSync(directory) && existsSync(gitDir) ? { ...place, directory, gitDir } : historyOf(place);
}

/** The landings that must land before `id`. A landing that is part of another's commit counts as that other landing. */
export function prerequisitesOf(waiting: LandingRow[], id: string): string[] {
  const follows = waiting.flatMap((landing) => ((landing.partOf ?? landing.id) === id ? landing.follows : []));
  return follows.map((each) => waiting.find((landing) => landing.id === each)?.partOf ?? each).filter((each) => each !== id);
}

/** Whether any work in this landing's commit is confined. */
export function landsConfined(ctx: Context, landing: LandingRow): boolean {
  const { landings, dispatches } = ctx.store;
  const whole = landings.find(landing.partOf ?? '') ?? landing;
  return [whole, ...landings.partsOf(whole)].some(({ dispatchId }) => isConfined(ctx, dispatches.get(dispatchId)));
}
