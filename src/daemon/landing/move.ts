// Moves a branch to a build that has passed, together with the files of the checkout that has it.

import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import type { Branch } from '../../git/branch.ts';
import { isBeingRewritten, operationIn, readBranch } from '../../git/branch.ts';
import type { Checkout } from '../../git/checkout.ts';
import { historyOf } from '../../git/checkout.ts';
import { namedDifferences } from '../../git/differences.ts';
import type { Forward } from '../../git/fast-forward.ts';
import { editsInTheWay, fastForward, rehearse, undoHalfMove } from '../../git/fast-forward.ts';
import { shownPath } from '../../git/paths.ts';
import { gitFailure, isAncestor, tryGit } from '../../git/run.ts';
import { afterMove } from '../../rules/landing.ts';
import type { BuildRow, LandingRow, Setback } from '../../store/landings.ts';
import { isOpen } from '../../store/landings.ts';
import type { Context } from '../context.ts';
import { commit } from '../ledger/transactions.ts';
import { labelsOf } from '../worktrees/labels.ts';
import { occupantsOf } from '../worktrees/occupants.ts';
import { checkoutAt } from '../worktrees/rows.ts';
import { recordLanded, recordSetback, unblock } from './outcomes.ts';
import type { Turn } from './work.ts';
import { callerOfLanding, checkoutOfLanding } from './work.ts';

/** An editor's `git status` holds the index for a moment. */
const LOCK_ROUNDS = 20;
const ROUND_MS = 100;
/** So that a large batch does not hold up other callers. */
const LANDED_AT_ONCE = 20;

function forwardOf({ tip, commits }: BuildRow, { target }: LandingRow): Forward {
  return { ref: target.ref, from: tip, to: commits.findLast(Boolean) ?? tip };
}

/** The checkout that has the branch, if one does. */
async function holderOf(ctx: Context, landing: LandingRow, { checkedOutIn: cwd }: Branch): Promise<Checkout | undefined> {
  const own = checkoutOfLanding(ctx, landing);
  return cwd === undefined || cwd === own.directory
    ? (cwd && own) || undefined
    : checkoutAt(ctx, { ...callerOfLanding(ctx, landing), cwd, env: own.env });
}

/** What of the user's keeps the branch from moving to a commit. */
async function obstacleTo(ctx: Context, landing: LandingRow, branch: Branch, to: string): Promise<Setback | undefined> {
  const holder = await holderOf(ctx, landing, branch);
  if (!holder) {
    const isRewritten = await isBeingRewritten(checkoutOfLanding(ctx, landing), landing.target.ref);
    return isRewritten ? { is: 'busy', operation: 'a rebase or a bisection' } : undefined;
  }
  const operation = await operationIn(holder);
  if (operation) return { is: 'busy', operation };
  const paths = (await editsInTheWay(holder, { from: branch.tip, to })).map(shownPath);
  return paths.length > 0 ? { is: 'edits', tip: branch.tip, commit: to, paths, checkout: holder.directory } : undefined;
}

/** Records what is in a build's way, against only those of its members that it concerns. Resolves to whether anything is. */
export async function isObstructed({ ctx, branch, waiting }: Turn, build: BuildRow): Promise<boolean> {
  const first = waiting.find(({ id }) => id === build.members[0]) as LandingRow;
  const obstacle = await obstacleTo(ctx, first, branch, forwardOf(build, first).to);
  if (!obstacle) return false;
  const setbacks = new Map(obstacle.is === 'edits' ? [] : build.members.map((id) => [id, obstacle as Setback]));
  for (const [at, made] of obstacle.is === 'edits' ? build.commits.entries() : []) {
    if (obstacle.is !== 'edits' || made === null) continue;
    const changed = await namedDifferences(historyOf(checkoutOfLanding(ctx, first)), `${made}^`, made);
    const paths = labelsOf(changed.map(({ name }) => name).filter((name) => obstacle.paths.includes(name)));
    if (paths.length > 0) setbacks.set(build.members[at] as string, { ...obstacle, paths });
  }
  await commit(ctx, () => {
    for (const [id, setback] of setbacks) recordSetback(ctx, id, setback);
  });
  return true;
}

/** Queues blocked work again if what blocked it has gone. Nothing announces that, so this is called from time to time. */
export async function lookAgain(ctx: Context, blocked: LandingRow[]): Promise<void> {
  const [branches, obstacles] = [new Map<string, Branch | undefined>(), new Map<string, Setback | undefined>()];
  const isOver = async (landing: LandingRow, setback: Setback): Promise<boolean> => {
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
  for (const landing of blocked) if (await isOver(landing, landing.setback as Setback).catch(() => false)) freed.push(landing.id);
  const isFreed = (dispatchId: string): boolean =>
    blocked.some((each) => each.dispatchId === dispatchId && freed.includes(each.id));
  // Work that is behind other work goes on in the same change, so that no caller sees only one of the two go on.
  for (const { id, setback } of blocked) if (setback?.is === 'follows' && isFreed(setback.dispatchId)) freed.push(id);
  if (freed.length > 0) await commit(ctx, () => freed.map((id) => unblock(ctx, id)));
}

/** Resolves to git's complaint, if it has one. */
async function advance(holder: Checkout, forward: Forward): Promise<string | undefined> {
  for (let round = 1; ; round++) {
    const complaint = await fastForward(holder, forward);
    if (round === LOCK_ROUNDS || !complaint?.includes('index.lock')) return complaint;
    await sleep(ROUND_MS);
  }
}

/** Whether git gave up before it wrote anything. */
function isRefusal(complaint: string): boolean {
  return /would be overwritten|would be removed|would lose|index\.lock|HEAD has moved|Not possible to fast-forward/.test(
    complaint,
  );
}

/**
 * Ends a move by where the branch is now, which is all that the next daemon can know too. `hasRun` says that git has just failed
 * in the checkout. Resolves to whether the branch is as it was before the move.
 */
async function conclude(
  ctx: Context,
  queue: string,
  build: BuildRow,
  first: LandingRow,
  hasRun: boolean | undefined,
): Promise<boolean> {
  const { builds } = ctx.store;
  const [checkout, forward] = [checkoutOfLanding(ctx, first), forwardOf(build, first)];
  const branch = await readBranch(checkout, forward.ref);
  if (!branch || !(branch.tip === forward.to || (await isAncestor(historyOf(checkout), forward.to, branch.tip)))) {
    const holder = hasRun !== undefined && branch?.tip === forward.from && (await holderOf(ctx, first, branch));
    if (holder) await undoHalfMove(holder, forward, { hasRun: hasRun === true });
    await commit(ctx, () => builds.put(queue, { ...build, state: 'passed' }));
    return branch?.tip === forward.from;
  }
  const checkedAt = build.isChecked ? forward.to : null;
  for (let from = 0; from < build.members.length; from += LANDED_AT_ONCE) {
    await commit(ctx, () => {
      for (const [at, id] of [...build.members.entries()].slice(from, from + LANDED_AT_ONCE))
        recordLanded(ctx, id, {
          commit: build.commits[at] ?? null,
          checkedAt,
          candidates: build.candidates[at] ?? [],
          isNew: true,
        });
      if (from + LANDED_AT_ONCE < build.members.length) return;
      const earlier = builds.of(queue);
      for (const { id } of earlier) builds.remove(id);
      for (const rest of afterMove(earlier, build.members, forward.to)) builds.put(queue, rest);
    });
    await nextTurn();
  }
  return false;
}

/** For a move that the last daemon began, or that could not be concluded. Its git may still be writing the user's files. */
export async function recoverMove(ctx: Context, queue: string, build: BuildRow): Promise<void> {
  const members = build.members.flatMap((id) => ctx.store.landings.find(id) ?? []);
  // Work that has ended may have no environment left to run git with.
  const first = members.find(isOpen);
  if (!first) return commit(ctx, () => ctx.store.builds.remove(build.id));
  while ((await occupantsOf(ctx, forwardOf(build, first).to, { byArgument: true })).some((each) => /^(git|sh) /.test(each)))
    await sleep(ROUND_MS);
  await conclude(ctx, queue, build, first, false);
}

export async function moveBranchTo(turn: Turn, build: BuildRow): Promise<void> {
  const { ctx, queue, branch, waiting } = turn;
  const first = waiting.find(({ id }) => id === build.members[0]) as LandingRow;
  const [forward, holder] = [forwardOf(build, first), await holderOf(ctx, first, branch)];
  if (holder) await rehearse(holder, forward);
  if (await isObstructed(turn, build)) return;
  const isWanted = await commit(ctx, () => {
    const isStored = ctx.store.builds.has(build.id);
    if (isStored) ctx.store.builds.put(queue, { ...build, state: 'moving' });
    return isStored;
  });
  if (!isWanted) return;
  // Either way git moves the branch only from the tip that was checked.
  const complaint = holder
    ? await advance(holder, forward)
    : (
        await tryGit(historyOf(checkoutOfLanding(ctx, first)), [
          'update-ref',
          '-m',
          'saidso: landed',
          forward.ref,
          forward.to,
          forward.from,
        ])
      ).stderr;
  const isUnmoved = await conclude(ctx, queue, build, first, complaint && !isRefusal(complaint) ? true : undefined);
  if (!isUnmoved || complaint?.includes('HEAD has moved') || (await isObstructed(turn, build))) return;
  throw gitFailure('merge', (complaint ?? '').split('\n\n', 1)[0] as string, 'Nothing was changed. Fix what git names.');
}
