// Finds what in the user's checkout stops a branch from moving, and unblocks work once the obstacle is gone.

import type { Branch } from '../../git/branch.ts';
import { isBeingRewritten, operationIn, readBranch } from '../../git/branch.ts';
import type { Checkout } from '../../git/checkout.ts';
import { historyOf } from '../../git/checkout.ts';
import { namedDifferences } from '../../git/differences.ts';
import { editsInTheWay } from '../../git/fast-forward.ts';
import { shownPath } from '../../git/paths.ts';
import type { BuildRow, LandingRow, Setback } from '../../store/landings.ts';
import { lastCommitOf } from '../../store/landings.ts';
import type { Context } from '../context.ts';
import { commit } from '../ledger/transactions.ts';
import { boundedPaths } from '../worktrees/bounded-paths.ts';
import { checkoutAt } from '../worktrees/rows.ts';
import { recordSetback, unblock } from './outcomes.ts';
import type { Tick } from './work.ts';
import { callerOfLanding, checkoutOfLanding } from './work.ts';

/** The checkout in which the branch is checked out, if any. */
export async function checkoutOfBranch(
  ctx: Context,
  landing: LandingRow,
  { checkedOutIn: cwd }: Branch,
): Promise<Checkout | undefined> {
  if (cwd === undefined) return undefined;
  const own = checkoutOfLanding(ctx, landing);
  return cwd === own.directory ? own : checkoutAt(ctx, { ...callerOfLanding(ctx, landing), cwd, env: own.env });
}

/** Finds uncommitted edits, or an unfinished git operation, that would stop the branch from moving to `to`. */
async function obstacleTo(ctx: Context, landing: LandingRow, branch: Branch, to: string): Promise<Setback | undefined> {
  const branchCheckout = await checkoutOfBranch(ctx, landing, branch);
  if (!branchCheckout) {
    const isRewritten = await isBeingRewritten(checkoutOfLanding(ctx, landing), landing.target.ref);
    return isRewritten ? { is: 'busy', operation: 'a rebase or a bisection' } : undefined;
  }
  const operation = await operationIn(branchCheckout);
  if (operation) return { is: 'busy', operation };
  const paths = (await editsInTheWay(branchCheckout, { from: branch.tip, to })).map(shownPath);
  return paths.length > 0 ? { is: 'edits', tip: branch.tip, commit: to, paths, checkout: branchCheckout.directory } : undefined;
}

/** A setback for each member of the build that changes a file which the user has edited. */
async function setbacksForEdits(
  history: Checkout,
  { members, commits }: BuildRow,
  edits: Setback & { is: 'edits' },
): Promise<Map<string, Setback>> {
  const [setbacks, edited] = [new Map<string, Setback>(), new Set(edits.paths)];
  for (const [at, made] of commits.entries()) {
    const changed = made === null ? [] : await namedDifferences(history, `${made}^`, made);
    const paths = boundedPaths(changed.map(({ name }) => name).filter((name) => edited.has(name)));
    if (paths.length > 0) setbacks.set(members[at] as string, { ...edits, paths });
  }
  return setbacks;
}

/** Looks for an obstacle to the build, and records a setback on the members that it affects. Resolves to whether there is one. */
export async function isObstructed({ ctx, branch, waiting }: Tick, build: BuildRow): Promise<boolean> {
  const first = waiting.find(({ id }) => id === build.members[0]) as LandingRow;
  const obstacle = await obstacleTo(ctx, first, branch, lastCommitOf(build));
  if (!obstacle) return false;
  const setbacks =
    obstacle.is === 'edits'
      ? await setbacksForEdits(historyOf(checkoutOfLanding(ctx, first)), build, obstacle)
      : new Map(build.members.map((id) => [id, obstacle]));
  await commit(ctx, () => {
    for (const [id, setback] of setbacks) recordSetback(ctx, id, setback);
  });
  return true;
}

/** Requeues blocked landings whose cause has gone. No event signals that, so the queue polls this function. */
export async function unblockCleared(ctx: Context, blocked: LandingRow[]): Promise<void> {
  const [branches, obstacles] = [new Map<string, Branch | undefined>(), new Map<string, Setback | undefined>()];
  const isCleared = async (landing: LandingRow, setback: Setback): Promise<boolean> => {
    const { queue, target } = landing;
    if (setback.is === 'error') return Date.now() >= setback.retryAt;
    if (setback.is === 'follows') return ctx.store.landings.of(setback.dispatchId, queue)?.state !== 'blocked';
    if (!branches.has(queue)) branches.set(queue, await readBranch(checkoutOfLanding(ctx, landing), target.ref));
    const branch = branches.get(queue);
    if (!branch || ('tip' in setback && setback.tip !== branch.tip)) return true;
    if (setback.is === 'check') return false;
    const to = setback.is === 'edits' ? setback.commit : branch.tip;
    if (!obstacles.has(queue + to)) obstacles.set(queue + to, await obstacleTo(ctx, landing, branch, to));
    const now = obstacles.get(queue + to);
    return now?.is === 'edits' && setback.is === 'edits' ? !now.paths.some((path) => setback.paths.includes(path)) : !now;
  };
  const freed: string[] = [];
  for (const landing of blocked)
    if (await isCleared(landing, landing.setback as Setback).catch(() => false)) freed.push(landing.id);
  const isFreed = (dispatchId: string): boolean =>
    blocked.some((each) => each.dispatchId === dispatchId && freed.includes(each.id));
  // Unblock followers in the same transaction, so that no caller sees a follower still blocked by work that is queued again.
  for (const { id, setback } of blocked) if (setback?.is === 'follows' && isFreed(setback.dispatchId)) freed.push(id);
  if (freed.length > 0) await commit(ctx, () => freed.map((id) => unblock(ctx, id)));
}
