// Turns a `merge` request into landings, for the named work and for the tasks that come before it.

import { isDeepStrictEqual } from 'node:util';
import { SaidsoError } from '../../../protocol/errors.ts';
import { branchNameOf, currentRef, readBranch } from '../../git/branch.ts';
import type { Checkout } from '../../git/checkout.ts';
import { historyOf } from '../../git/checkout.ts';
import { markedFiles } from '../../git/markers.ts';
import { listSome } from '../../git/paths.ts';
import { commitAt, isAncestor } from '../../git/run.ts';
import type { CallerEnvironment } from '../../process/environments.ts';
import { isInReview } from '../../rules/review.ts';
import { orderOf } from '../../rules/task-graph.ts';
import type { DispatchRow } from '../../store/dispatches.ts';
import { newId } from '../../store/ids.ts';
import type { LandingRow, LandingTarget, LandingTerms, Setback } from '../../store/landings.ts';
import { isOpen, queueOf } from '../../store/landings.ts';
import type { TaskRow } from '../../store/tasks.ts';
import type { Actor, Context } from '../context.ts';
import { saveEnvironment } from '../ledger/environments.ts';
import { queueLanding } from '../ledger/landings.ts';
import { audit } from '../ledger/runs.ts';
import { importFarWork } from '../links/home/far-work.ts';
import type { OutboundLinks } from '../links/home/links.ts';
import { repositoryOf } from '../views/landings.ts';
import { describeLaterEdits, describeReplacedEdits, heldView } from '../views/proof.ts';
import { worktreeView } from '../views/rows.ts';
import { causeOf, landingErrors } from '../wording/landing.ts';
import { reviewErrors } from '../wording/reviews.ts';
import { mergeErrors } from '../wording/worktrees.ts';
import { requireWorktree } from '../worktrees/rows.ts';
import { updateTaskOf } from './outcomes.ts';
import type { Work } from './work.ts';
import { changesOf, pathsOf } from './work.ts';

interface Item {
  dispatch: DispatchRow;
  /** `follows` and `partOf` name other items by task id. */
  follows: string[];
  partOf?: string;
  /** The work has landed before, and the branch still has its commit. */
  isOnBranch?: boolean;
  /** The work was already queued when the merge was planned, so it may have landed since. */
  wasQueued?: boolean;
}

export interface MergePlan {
  checkout: Checkout;
  target: LandingTarget;
  tip: string;
  /** By task id, in dependency order. */
  items: Map<string, Item>;
  refused: Map<DispatchRow, SaidsoError>;
}

export function requireMergeable(ctx: Context, dispatch: DispatchRow, force: boolean): void {
  const snapshot = ctx.store.snapshots.of(dispatch.id);
  const worker = requireWorktree(ctx.store.workers.get(dispatch.workerId));
  const held = heldView(ctx, dispatch, 'short');
  if (held && !force) throw mergeErrors.held(worker, dispatch, held);
  if (dispatch.isUnapproved && dispatch.state === 'succeeded' && !force) {
    const task = ctx.store.tasks.get(dispatch.taskId);
    throw reviewErrors.unapproved(worker, dispatch, task.dispatchId === dispatch.id && isInReview(task));
  }
  if (snapshot && (dispatch.state === 'succeeded' || force)) return;
  if (snapshot) throw mergeErrors.notSucceeded(worker, dispatch);
  if (dispatch.endedAt === null) throw mergeErrors.notReported(worker, dispatch);
  throw mergeErrors.noSnapshot(worker, dispatch, worktreeView(worker)?.keptAt);
}

/** Fetches remote work that the checkout lacks. Throws if the work belongs to another repository. */
async function requirePresent(ctx: Context, links: OutboundLinks, checkout: Checkout, dispatch: DispatchRow): Promise<void> {
  const { workers, tasks } = ctx.store;
  const worker = workers.get(dispatch.workerId);
  const earlier = worker.host === null ? [] : tasks.allDependencies(dispatch.taskId).flatMap(({ workerId }) => workerId ?? []);
  for (const workerId of [...earlier, worker.id]) await importFarWork(ctx, links, checkout, workerId);
  const row = ctx.store.worktrees.find(worker.id);
  if (row?.commonDir === checkout.commonDir || (await commitAt(checkout, changesOf(ctx, dispatch).commit))) return;
  throw mergeErrors.otherRepository(
    worker,
    row?.commonDir ?? `${worker.host}:${repositoryOf(ctx, worker.id)}`,
    checkout.directory,
  );
}

/**
 * Chooses which attempt at an earlier task lands before `follower`. Normally that is the newest. If the task is held or has not
 * succeeded, it is the attempt that the follower began from.
 */
function attemptBefore(ctx: Context, task: TaskRow, follower: DispatchRow): DispatchRow | undefined {
  const { store } = ctx;
  if (!task.hasWorktree || task.workerId === null || repositoryOf(ctx, task.workerId) !== repositoryOf(ctx, follower.workerId))
    return undefined;
  const isCurrent = task.state === 'succeeded' && !task.isHeld;
  return store.snapshots
    .versionsOf(task.workerId)
    .map(({ dispatchId }) => store.dispatches.get(dispatchId))
    .findLast(({ id, state, isUnapproved }) => state === 'succeeded' && !isUnapproved && (isCurrent || id < follower.id));
}

/** The chosen work and every task before it, in dependency order and otherwise oldest first. */
function itemsFor(ctx: Context, chosen: DispatchRow[]): MergePlan['items'] {
  const { tasks } = ctx.store;
  const items = new Map(chosen.map((dispatch): [string, Item] => [dispatch.taskId, { dispatch, follows: [] }]));
  for (const [taskId, { dispatch, follows }] of items) {
    // A task with no code to land is skipped, and the tasks before it take its place.
    const reached = new Map(tasks.before(taskId).map((task) => [task.id, task]));
    for (const task of reached.values()) {
      const attempt = items.get(task.id)?.dispatch ?? attemptBefore(ctx, task, dispatch);
      if (!attempt) for (const each of tasks.before(task.id)) reached.set(each.id, each);
      else if (!items.has(task.id)) items.set(task.id, { dispatch: attempt, follows: [] });
      if (attempt) follows.push(task.id);
    }
  }
  const order = orderOf([...items.keys()].sort(), (id) => ({ after: items.get(id)?.follows ?? [] }));
  return new Map((order as string[]).map((id) => [id, items.get(id) as Item]));
}

/**
 * Groups the tasks that must land as one commit, so that no commit has conflict markers. A task that began with markers resolved
 * a clash: the tasks that clashed, and the tasks in between, become part of its commit.
 */
async function groupClashes(ctx: Context, checkout: Checkout, items: MergePlan['items']): Promise<void> {
  const before = (id: string): string[] =>
    ctx.store.tasks
      .allDependencies(id)
      .map((task) => task.id)
      .filter((each) => items.has(each));
  for (const [taskId, { dispatch, isOnBranch }] of items) {
    if (dispatch.markedAt === null || isOnBranch) continue;
    const marked = new Set(await markedFiles(historyOf(checkout), changesOf(ctx, dispatch).base));
    const earlier = new Map(before(taskId).map((id) => [id, before(id)]));
    const touching = [...earlier.keys()].filter((id) =>
      pathsOf(ctx, items.get(id)?.dispatch.id ?? null).some((path) => marked.has(path)),
    );
    // A common ancestor of all the other tasks did not cause their clash.
    const isCommon = (id: string): boolean =>
      touching.length > 1 && touching.every((other) => other === id || earlier.get(other)?.includes(id));
    const clashing = touching.filter((id) => !isCommon(id));
    const joined = new Set(
      [...earlier].filter(([id, ancestors]) => [id, ...ancestors].some((each) => clashing.includes(each))).map(([id]) => id),
    );
    for (const [id, item] of items) {
      const isJoined = item.partOf === undefined ? joined.has(id) : joined.has(item.partOf);
      if (isJoined && !item.isOnBranch) item.partOf = taskId;
    }
  }
}

/** Reads from git everything that the merge needs, and queues nothing. */
export async function planMerge(
  ctx: Context,
  links: OutboundLinks,
  checkout: Checkout,
  chosen: DispatchRow[],
  force: boolean,
): Promise<MergePlan> {
  const { directory, gitDir, commonDir } = checkout;
  const target = { ref: await currentRef(checkout), directory, gitDir, commonDir };
  const branch = await readBranch(checkout, target.ref);
  if (!branch) throw landingErrors.unborn();
  const refused: MergePlan['refused'] = new Map();
  for (const dispatch of chosen) {
    try {
      requireMergeable(ctx, dispatch, force);
      await requirePresent(ctx, links, checkout, dispatch);
    } catch (error) {
      if (!(error instanceof SaidsoError)) throw error;
      refused.set(dispatch, error);
    }
  }
  const items = itemsFor(
    ctx,
    chosen.filter((dispatch) => !refused.has(dispatch)),
  );
  for (const item of items.values()) {
    const earlier = ctx.store.landings.of(item.dispatch.id, queueOf(target));
    item.wasQueued = earlier !== undefined && isOpen(earlier);
    item.isOnBranch = earlier?.commitId ? await isAncestor(checkout, earlier.commitId, target.ref) : false;
  }
  await groupClashes(ctx, checkout, items);
  return { checkout, target, tip: branch.tip, items, refused };
}

/**
 * Queues the plan's work and returns the landing ids. Call it in a transaction. A repeated request reuses the first request's
 * landings, and so reports a failure that the first caller did not wait for.
 */
export function queueMerge(
  ctx: Context,
  actor: Actor,
  { target, tip, items }: MergePlan,
  terms: LandingTerms,
  caller: CallerEnvironment,
): string[] {
  const { landings } = ctx.store;
  const earlier = new Map([...items].map(([taskId, { dispatch }]) => [taskId, landings.of(dispatch.id, queueOf(target))]));
  const isResumed = [...earlier.values()].some((landing) => landing && isOpen(landing) && !landing.isAuto);
  const isReusable = (landing: LandingRow, { isOnBranch, wasQueued }: Item): boolean => {
    if (landing.state === 'landed') return Boolean(isOnBranch || wasQueued);
    if (landing.state === 'blocked' || !isDeepStrictEqual(landing.terms, terms)) return false;
    if (landing.state !== 'failed') return true;
    const cause = causeOf(landing.setback as Setback);
    return !landing.isShown && (isResumed || (cause.is === 'check' && cause.tip === tip));
  };
  const ids = new Map([...earlier].map(([taskId, landing]) => [taskId, landing?.id ?? newId()]));
  let environment: string | undefined;
  for (const [taskId, item] of items) {
    const [{ dispatch, follows, partOf }, landing] = [item, earlier.get(taskId)];
    if (landing && isReusable(landing, item)) continue;
    environment ??= saveEnvironment(ctx, caller);
    // Work that the run's `land` queued stays automatic, so it is still retried if this merge is refused.
    const kind =
      landing?.isAuto && isOpen(landing)
        ? { isAuto: 1 }
        : { follows: follows.map((id) => ids.get(id) as string), partOf: ids.get(partOf ?? '') ?? null };
    const { runId, id: dispatchId } = dispatch;
    audit(ctx, actor, runId, 'merge_asked', { dispatch: dispatchId, branch: branchNameOf(target.ref), ...terms });
    updateTaskOf(
      ctx,
      queueLanding(ctx, { id: ids.get(taskId) as string, runId, taskId, dispatchId, target, terms, environment, ...kind }),
    );
  }
  return [...ids.values()];
}

/** The work for `merge --all`: every success that has not landed, or whose landing no `merge` has reported yet. */
export function unmergedIn({ store: { tasks, snapshots, landings, dispatches } }: Context, runId: string): DispatchRow[] {
  return [...tasks.inRun(runId), ...tasks.byHand(runId)]
    .filter(({ id, state, dispatchId }) => {
      const snapshot = state === 'succeeded' && snapshots.of(dispatchId ?? '');
      return (
        snapshot &&
        (!snapshot.isMerged ||
          landings.ofTask(id).some((each) => each.dispatchId === dispatchId && each.state === 'landed' && !each.isShown))
      );
    })
    .map(({ dispatchId }) => dispatches.get(dispatchId as string));
}

/** Warnings for the caller of `merge` about work that has landed. */
export function landedWarnings(
  ctx: Context,
  { task, dispatch, worker, changes: { nested } }: Work,
): (string | false | undefined)[] {
  const { name } = worker;
  return [
    dispatch.state === 'succeeded' &&
      (task.state !== 'succeeded' || task.dispatchId !== dispatch.id) &&
      `Task ${name} has been ${task.state === 'cancelled' ? 'cancelled' : 'sent back'}, and this is the work that it had before.`,
    nested.length > 0 &&
      `Any files and commits that ${name} made in ${listSome(nested)} are not merged. They are only in ${worktreeView(worker)?.path}.`,
    describeLaterEdits(ctx, dispatch),
    describeReplacedEdits(ctx, task),
  ];
}
