// Moves a branch to a build that has passed. If the branch is checked out, updates that checkout's files too.

import { existsSync } from 'node:fs';
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import { readBranch } from '../../git/branch.ts';
import type { Checkout } from '../../git/checkout.ts';
import { historyOf } from '../../git/checkout.ts';
import type { FastForward } from '../../git/fast-forward.ts';
import { dryRunFastForward, fastForward, undoHalfMove } from '../../git/fast-forward.ts';
import { gitFailure, isAncestor, tryGit } from '../../git/run.ts';
import { afterMove } from '../../rules/landing.ts';
import type { BuildRow, LandingRow } from '../../store/landings.ts';
import { lastCommitOf } from '../../store/landings.ts';
import type { Context } from '../context.ts';
import { commit } from '../ledger/transactions.ts';
import { landingErrors } from '../wording/landing.ts';
import { processesUsing } from '../worktrees/processes-using.ts';
import { checkoutOfBranch, isObstructed } from './obstacles.ts';
import { recordLanded } from './outcomes.ts';
import type { Tick } from './work.ts';
import { checkoutOfLanding, findCaller } from './work.ts';

/** How many times to try while `index.lock` exists. An editor's `git status` holds that lock briefly. */
const LOCK_ROUNDS = 20;
const ROUND_MS = 100;
/** Landings recorded per transaction, so that a large batch does not block other callers. */
const LANDINGS_PER_TRANSACTION = 20;

/** Matches the errors with which git gives up before it has written any file. */
const NOTHING_WRITTEN =
  /would be overwritten|would be removed|would lose|index\.lock|HEAD has moved|Not possible to fast-forward/;

function forwardOf(build: BuildRow, { target }: LandingRow): FastForward {
  return { ref: target.ref, from: build.tip, to: lastCommitOf(build) };
}

/** Moves the branch, but only from the tip that was checked. Resolves to git's error output, if any. */
async function advanceBranch(
  repository: Checkout,
  branchCheckout: Checkout | undefined,
  forward: FastForward,
): Promise<string | undefined> {
  const { ref, from, to } = forward;
  if (!branchCheckout) return (await tryGit(historyOf(repository), ['update-ref', '-m', 'saidso: landed', ref, to, from])).stderr;
  for (let round = 1; ; round++) {
    const gitError = await fastForward(branchCheckout, forward);
    if (round === LOCK_ROUNDS || !gitError?.includes('index.lock')) return gitError;
    await sleep(ROUND_MS);
  }
}

/** Records the members as landed. The build stays `moving` until the last is recorded, so recovery finishes after a crash. */
async function recordMove(ctx: Context, queue: string, build: BuildRow): Promise<void> {
  const { builds } = ctx.store;
  const [{ members, commits, candidates }, tip] = [build, lastCommitOf(build)];
  const checkedAt = build.isChecked ? tip : null;
  for (let from = 0; from < members.length; from += LANDINGS_PER_TRANSACTION) {
    await commit(ctx, () => {
      for (const [at, id] of [...members.entries()].slice(from, from + LANDINGS_PER_TRANSACTION))
        recordLanded(ctx, id, { commit: commits[at] ?? null, checkedAt, candidates: candidates[at] ?? [], isNew: true });
      if (from + LANDINGS_PER_TRANSACTION < members.length) return;
      const earlier = builds.of(queue);
      for (const { id } of earlier) builds.remove(id);
      for (const rest of afterMove(earlier, members, tip)) builds.put(queue, rest);
    });
    await nextTurn();
  }
}

/**
 * Records the result of a move, judging only by where the branch is, because crash recovery has nothing else to go by. If the
 * branch did not move, restores the files that git wrote; `written` says whether there are any. Resolves to whether the branch is
 * still at its old tip.
 */
async function finishMove(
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
  const branchCheckout = written !== 'none' && branch?.tip === forward.from && (await checkoutOfBranch(ctx, first, branch));
  if (branchCheckout) await undoHalfMove(branchCheckout, forward, { hasRun: written === 'some' });
  await commit(ctx, () => ctx.store.builds.put(first.queue, { ...build, state: 'passed' }));
  return branch?.tip === forward.from;
}

/**
 * Finishes a move that a crash or an error interrupted. First waits for that move's git, which outlives the daemon and may still
 * be writing the user's files.
 */
export async function recoverMove(ctx: Context, build: BuildRow): Promise<void> {
  const canRunGit = (landing: LandingRow): boolean =>
    existsSync(landing.target.commonDir) && findCaller(ctx, landing) !== undefined;
  const first = build.members.flatMap((id) => ctx.store.landings.find(id) ?? []).find(canRunGit);
  if (!first) return commit(ctx, () => ctx.store.builds.remove(build.id));
  const isGit = (process: string): boolean => /^(git|sh) /.test(process);
  while ((await processesUsing(ctx, lastCommitOf(build), { byArgument: true })).some(isGit)) await sleep(ROUND_MS);
  await finishMove(ctx, build, first, 'unknown');
}

export async function moveBranchTo(tick: Tick, build: BuildRow): Promise<void> {
  const { ctx, queue, branch, waiting } = tick;
  const first = waiting.find(({ id }) => id === build.members[0]) as LandingRow;
  const [forward, branchCheckout] = [forwardOf(build, first), await checkoutOfBranch(ctx, first, branch)];
  const repository = checkoutOfLanding(ctx, first);
  if (branchCheckout) await dryRunFastForward(branchCheckout, forward);
  if (await isObstructed(tick, build)) return;
  const isWanted = await commit(ctx, () => {
    const isStored = ctx.store.builds.has(build.id);
    if (isStored) ctx.store.builds.put(queue, { ...build, state: 'moving' });
    return isStored;
  });
  if (!isWanted) return;
  const gitError = (await advanceBranch(repository, branchCheckout, forward)) ?? '';
  const isUnmoved = await finishMove(ctx, build, first, gitError === '' || NOTHING_WRITTEN.test(gitError) ? 'none' : 'some');
  if (!isUnmoved || gitError.includes('HEAD has moved') || (await isObstructed(tick, build))) return;
  // git also refuses over edits that `git status` hides, such as those in skip-worktree files.
  const hidden = [...gitError.matchAll(/^\t(.+)/gm)].map(([, path = '']) => path);
  if (hidden.length > 0) throw landingErrors.hiddenEdits(hidden);
  throw gitFailure('merge', gitError.split('\n\n', 1)[0] as string, 'Nothing was changed. Fix what git names.');
}
