// Moves a branch to a build that has passed, together with the files of the checkout that has it.

import { existsSync } from 'node:fs';
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import { readBranch } from '../../git/branch.ts';
import type { Checkout } from '../../git/checkout.ts';
import { historyOf } from '../../git/checkout.ts';
import type { Forward } from '../../git/fast-forward.ts';
import { fastForward, rehearse, undoHalfMove } from '../../git/fast-forward.ts';
import { gitFailure, isAncestor, tryGit } from '../../git/run.ts';
import { afterMove } from '../../rules/landing.ts';
import type { BuildRow, LandingRow } from '../../store/landings.ts';
import { lastCommitOf } from '../../store/landings.ts';
import type { Context } from '../context.ts';
import { commit } from '../ledger/transactions.ts';
import { landingErrors } from '../wording/landing.ts';
import { occupantsOf } from '../worktrees/occupants.ts';
import { holderOf, isObstructed } from './obstacles.ts';
import { recordLanded } from './outcomes.ts';
import type { Turn } from './work.ts';
import { checkoutOfLanding, findCaller } from './work.ts';

/** An editor's `git status` holds the index for a moment. */
const LOCK_ROUNDS = 20;
const ROUND_MS = 100;
/** So that a large batch does not hold up other callers. */
const LANDED_AT_ONCE = 20;

/** git's words when it has given up before it wrote anything. */
const REFUSAL = /would be overwritten|would be removed|would lose|index\.lock|HEAD has moved|Not possible to fast-forward/;

function forwardOf(build: BuildRow, { target }: LandingRow): Forward {
  return { ref: target.ref, from: build.tip, to: lastCommitOf(build) };
}

/** Resolves to git's complaint, if it has one. Either way git moves the branch only from the tip that was checked. */
async function advance(repository: Checkout, holder: Checkout | undefined, forward: Forward): Promise<string | undefined> {
  const { ref, from, to } = forward;
  if (!holder) return (await tryGit(historyOf(repository), ['update-ref', '-m', 'saidso: landed', ref, to, from])).stderr;
  for (let round = 1; ; round++) {
    const complaint = await fastForward(holder, forward);
    if (round === LOCK_ROUNDS || !complaint?.includes('index.lock')) return complaint;
    await sleep(ROUND_MS);
  }
}

/** The move stays stored until its last member has been recorded. */
async function recordMove(ctx: Context, queue: string, build: BuildRow): Promise<void> {
  const { builds } = ctx.store;
  const [{ members, commits, candidates }, tip] = [build, lastCommitOf(build)];
  const checkedAt = build.isChecked ? tip : null;
  for (let from = 0; from < members.length; from += LANDED_AT_ONCE) {
    await commit(ctx, () => {
      for (const [at, id] of [...members.entries()].slice(from, from + LANDED_AT_ONCE))
        recordLanded(ctx, id, { commit: commits[at] ?? null, checkedAt, candidates: candidates[at] ?? [], isNew: true });
      if (from + LANDED_AT_ONCE < members.length) return;
      const earlier = builds.of(queue);
      for (const { id } of earlier) builds.remove(id);
      for (const rest of afterMove(earlier, members, tip)) builds.put(queue, rest);
    });
    await nextTurn();
  }
}

/**
 * Ends a move by where the branch is now, which is all that the next daemon can know too. `written` is what is known of the
 * checkout's files, should the branch not have moved. Resolves to whether the branch is where it was.
 */
async function conclude(
  ctx: Context,
  build: BuildRow,
  first: LandingRow,
  written: 'none' | 'some' | 'unknown',
): Promise<boolean> {
  const [checkout, forward] = [checkoutOfLanding(ctx, first), forwardOf(build, first)];
  const branch = await readBranch(checkout, forward.ref);
  if (branch && (branch.tip === forward.to || (await isAncestor(historyOf(checkout), forward.to, branch.tip)))) {
    await recordMove(ctx, first.queue, build);
    return false;
  }
  const holder = written !== 'none' && branch?.tip === forward.from && (await holderOf(ctx, first, branch));
  if (holder) await undoHalfMove(holder, forward, { hasRun: written === 'some' });
  await commit(ctx, () => ctx.store.builds.put(first.queue, { ...build, state: 'passed' }));
  return branch?.tip === forward.from;
}

/** For a move that the last daemon began, or that could not be concluded. Its git may still be writing the user's files. */
export async function recoverMove(ctx: Context, build: BuildRow): Promise<void> {
  const canRunGit = (landing: LandingRow): boolean =>
    existsSync(landing.target.commonDir) && findCaller(ctx, landing) !== undefined;
  const first = build.members.flatMap((id) => ctx.store.landings.find(id) ?? []).find(canRunGit);
  if (!first) return commit(ctx, () => ctx.store.builds.remove(build.id));
  const isGit = (process: string): boolean => /^(git|sh) /.test(process);
  while ((await occupantsOf(ctx, lastCommitOf(build), { byArgument: true })).some(isGit)) await sleep(ROUND_MS);
  await conclude(ctx, build, first, 'unknown');
}

export async function moveBranchTo(turn: Turn, build: BuildRow): Promise<void> {
  const { ctx, queue, branch, waiting } = turn;
  const first = waiting.find(({ id }) => id === build.members[0]) as LandingRow;
  const [forward, holder] = [forwardOf(build, first), await holderOf(ctx, first, branch)];
  const repository = checkoutOfLanding(ctx, first);
  if (holder) await rehearse(holder, forward);
  if (await isObstructed(turn, build)) return;
  const isWanted = await commit(ctx, () => {
    const isStored = ctx.store.builds.has(build.id);
    if (isStored) ctx.store.builds.put(queue, { ...build, state: 'moving' });
    return isStored;
  });
  if (!isWanted) return;
  const complaint = (await advance(repository, holder, forward)) ?? '';
  const isUnmoved = await conclude(ctx, build, first, complaint === '' || REFUSAL.test(complaint) ? 'none' : 'some');
  if (!isUnmoved || complaint.includes('HEAD has moved') || (await isObstructed(turn, build))) return;
  // git also knows of edits that it was told to overlook, as with skip-worktree.
  const overlooked = [...complaint.matchAll(/^\t(.+)/gm)].map(([, path = '']) => path);
  if (overlooked.length > 0) throw landingErrors.hiddenEdits(overlooked);
  throw gitFailure('merge', complaint.split('\n\n', 1)[0] as string, 'Nothing was changed. Fix what git names.');
}
