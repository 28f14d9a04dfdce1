// Records the outcome of a landing: landed, blocked, refused or sent back. Call each function in a transaction.

import { SaidsoError } from '../../../protocol/errors.ts';
import { LIMITS } from '../../../protocol/limits.ts';
import { branchNameOf } from '../../git/branch.ts';
import { isInReview } from '../../rules/review.ts';
import { policyOf } from '../../rules/tasks.ts';
import type { LandingRow, Setback } from '../../store/landings.ts';
import { isOpen } from '../../store/landings.ts';
import type { TaskPatch, TaskRow } from '../../store/tasks.ts';
import type { Context } from '../context.ts';
import { DAEMON } from '../context.ts';
import { endLanding } from '../ledger/landings.ts';
import { publish } from '../ledger/publish.ts';
import { record } from '../ledger/record.ts';
import { audit, raiseInRun } from '../ledger/runs.ts';
import { moveTask, noteOnTask } from '../ledger/tasks.ts';
import { approveWork } from '../tasks/steering.ts';
import { isOntoLand, subjectOfLanding } from '../views/landings.ts';
import { describeSetback, landingErrors } from '../wording/landing.ts';
import type { Work } from './work.ts';
import { workOf } from './work.ts';

interface LandedAs {
  commit: string | null;
  checkedAt: string | null;
  /** The candidates that the commit brought to the branch, which may include those of earlier attempts. */
  candidates: string[];
  /** False if the branch had the work already, or the change is empty. */
  isNew: boolean;
}

const FIRST_RETRY_MS = 2000;
const LONGEST_RETRY_MS = 300_000;

function openLanding({ store }: Context, id: string): LandingRow | undefined {
  const landing = store.landings.find(id);
  return landing && isOpen(landing) && store.runs.find(landing.runId) ? landing : undefined;
}

function raise(ctx: Context, { task, landing }: Work, type: 'landed' | 'landing_blocked', detail: object): void {
  const about = { worker: task.name, dispatchId: landing.dispatchId };
  raiseInRun(ctx, task.runId, type, { task: task.name, branch: branchNameOf(landing.target.ref), ...detail }, about);
}

/** Updates a landing's task, and the tasks after it, to match the landing's state. */
export function updateTaskOf(ctx: Context, { taskId }: LandingRow, patch: TaskPatch = {}): void {
  moveTask(ctx, ctx.store.tasks.get(taskId), patch);
}

function markLanded(ctx: Context, landing: LandingRow, { commit, checkedAt, candidates, isNew }: LandedAs): void {
  const { snapshots, worktrees, tasks } = ctx.store;
  const work = workOf(ctx, landing);
  const { task, dispatch, worker } = work;
  endLanding(ctx, landing, {
    state: 'landed',
    setback: null,
    commitId: commit,
    isMade: Number(isNew),
    checkedAt,
    ...(!isNew && { isShown: 1 }),
  });
  for (const { dispatchId, commit: candidate, isMerged } of snapshots.versionsOf(worker.id))
    if (!isMerged && (dispatchId === dispatch.id || candidates.includes(candidate)))
      record(ctx, DAEMON, worker.id, { type: 'merged', dispatch: dispatchId });
  if (worktrees.find(worker.id)) worktrees.update(worker.id, { landedOn: landing.target.ref });
  const isCurrent = task.dispatchId === dispatch.id;
  // `merge --force` counts as approval.
  if (isCurrent && (task.isHeld || isInReview(task))) approveWork(ctx, DAEMON, tasks.get(task.id));
  else if (dispatch.isUnapproved) ctx.store.dispatches.update(dispatch.id, { isUnapproved: 0 });
  if (isOntoLand(ctx, landing)) raise(ctx, work, 'landed', { commit, checked: checkedAt });
  else if (isNew)
    audit(ctx, DAEMON, task.runId, 'merged', { dispatch: dispatch.id, commit, checked: checkedAt, state: dispatch.state });
  const hadFailedToLand = task.state === 'failed' && task.cause === 'landing_failed';
  if (isCurrent)
    updateTaskOf(ctx, landing, { sendBacks: 0, ...(hadFailedToLand && { state: 'succeeded', cause: null, reason: null }) });
}

/** Also applies to a landing that was withdrawn while the branch was moving, because its commit is on the branch. */
export function recordLanded(ctx: Context, id: string, landedAs: LandedAs): void {
  const { landings, tasks, runs } = ctx.store;
  const landing = landings.find(id);
  if (!landing || landing.state === 'landed' || !runs.find(landing.runId)) return;
  for (const each of [...landings.partsOf(landing), landing]) markLanded(ctx, each, landedAs);
  // A landed task's check may run again while the run has other work to land, so its environment is kept until then.
  if (landings.countAtWork(landing.runId) === 0)
    for (const task of tasks.allMerged(landing.runId)) moveTask(ctx, task, { environment: null });
}

function isSameCause(one: Setback | null, other: Setback): boolean {
  return one?.is === other.is && (one.is !== 'check' || (other.is === 'check' && one.tip === other.tip));
}

/** One cause raises one event, however many tasks it blocks and however often they are tried. */
function block(ctx: Context, landing: LandingRow, setback: Setback): void {
  const { landings } = ctx.store;
  const others = landings.inRun(landing.runId, 'blocked').filter(({ queue }) => queue === landing.queue);
  landings.update(landing.id, { state: 'blocked', setback });
  if (setback.is !== 'follows' && ![landing, ...others].some((each) => isSameCause(each.setback, setback)))
    raise(ctx, workOf(ctx, landing), 'landing_blocked', { reason: describeSetback(subjectOfLanding(ctx, landing), setback) });
  publish(ctx, 'news', landing.runId);
  updateTaskOf(ctx, landing);
}

/** Keeps the setback on the row, so that the same setback raises no second event. */
export function unblock(ctx: Context, id: string): void {
  const landing = openLanding(ctx, id);
  if (landing?.state !== 'blocked') return;
  ctx.store.landings.update(id, { state: 'queued' });
  updateTaskOf(ctx, landing);
  publish(ctx, 'landings', landing.queue);
}

/** The daemon relaunches only planned tasks, and a worker cannot fix a title that the user gave. */
function canBeSentBack({ store }: Context, task: TaskRow, setback: Setback): boolean {
  const isAboutTitle = setback.is === 'check' && setback.failure.kind === 'message';
  return policyOf(task).isScheduled && !(isAboutTitle && store.tasks.optionsOf(task).title !== undefined);
}

export function recordSetback(ctx: Context, id: string, setback: Setback): void {
  const landing = openLanding(ctx, id);
  if (!landing) return;
  const isWorkAtFault = setback.is === 'clash' || (setback.is === 'check' && !setback.isTipFailing);
  if (landing.isAuto && !isWorkAtFault) block(ctx, landing, setback);
  else fail(ctx, landing, setback);
}

function fail(ctx: Context, landing: LandingRow, setback: Setback): void {
  const follows =
    setback.is === 'follows' ? setback : ({ is: 'follows', dispatchId: landing.dispatchId, cause: setback } as const);
  for (const part of ctx.store.landings.partsOf(landing)) recordSetback(ctx, part.id, follows);
  endLanding(ctx, landing, { state: 'failed', setback });
  const [work, reason] = [workOf(ctx, landing), describeSetback(subjectOfLanding(ctx, { ...landing, setback }), setback)];
  const { task } = work;
  const sendBacks = task.sendBacks + (setback.is === 'clash' && setback.isFree ? 0 : 1);
  if (!landing.isAuto) {
    audit(ctx, DAEMON, task.runId, 'merge_refused', { dispatch: landing.dispatchId, reason });
    updateTaskOf(ctx, landing);
  } else if (!canBeSentBack(ctx, task, setback)) {
    raise(ctx, work, 'landing_blocked', { reason });
    updateTaskOf(ctx, landing);
  } else if (sendBacks <= LIMITS.sendBacks) {
    noteOnTask(ctx, DAEMON, task, 'task_sent_back', { reason });
    updateTaskOf(ctx, landing, { state: 'queued', isAttemptOpen: 0, sendBacks });
  } else {
    const why = `It was sent back ${LIMITS.sendBacks} times, and still cannot land. ${reason}`;
    updateTaskOf(ctx, landing, { state: 'failed', isAttemptOpen: 0, cause: 'landing_failed', reason: why });
  }
}

/** If the daemon can send the task back, the landing stays queued until its turn to be sent back. Otherwise it fails. */
export function recordClash(ctx: Context, id: string, clash: Setback): void {
  const landing = openLanding(ctx, id);
  if (landing?.isAuto && canBeSentBack(ctx, ctx.store.tasks.get(landing.taskId), clash))
    ctx.store.landings.update(id, { setback: clash });
  else recordSetback(ctx, id, clash);
}

/** Records an error that kept work from being checked. The work is not blamed, and `land` retries it with exponential backoff. */
export function recordError(ctx: Context, ids: string[], thrown: unknown): void {
  const error = thrown instanceof SaidsoError ? thrown : landingErrors.unexpected(thrown);
  for (const { id, setback } of ids.flatMap((each) => openLanding(ctx, each) ?? [])) {
    const delayMs = setback?.is === 'error' ? Math.min(2 * setback.delayMs, LONGEST_RETRY_MS) : FIRST_RETRY_MS;
    recordSetback(ctx, id, { is: 'error', error: error.toJSON(), retryAt: Date.now() + delayMs, delayMs });
  }
}

/** Blocks or refuses each landing that depends on a failed or blocked one. Returns whether there were any. */
export function failDependents(ctx: Context, waiting: LandingRow[]): boolean {
  const stranded = waiting.filter(({ id, partOf, follows }) =>
    [...follows, ...(partOf ? [partOf] : [])].some((each) => {
      const { state, setback, dispatchId = '' } = ctx.store.landings.find(each) ?? {};
      if (!setback || (state !== 'failed' && state !== 'blocked')) return false;
      recordSetback(
        ctx,
        partOf === each ? id : (partOf ?? id),
        setback.is === 'follows' ? setback : { is: 'follows', dispatchId, cause: setback },
      );
      return true;
    }),
  );
  return stranded.length > 0;
}
