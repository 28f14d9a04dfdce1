// The branch of a run's `land`, in each repository that the run has work in.

import type { Checkout } from '../../git/checkout.ts';
import { historyOf } from '../../git/checkout.ts';
import { commitAt, tryGit } from '../../git/run.ts';
import { queueOf } from '../../store/landings.ts';
import { oneLine } from '../../text/describe.ts';
import type { Context } from '../context.ts';
import { landingErrors } from '../wording/landing.ts';
import { worktreeErrors } from '../wording/worktrees.ts';

/** Refuses a name that cannot be used. Resolves to the branch's tip, or to undefined if it has yet to be made. */
export async function findLandBranch(origin: Checkout, branch: string): Promise<string | undefined> {
  const tip = await commitAt(historyOf(origin), `refs/heads/${branch}`);
  if (!tip && (await commitAt(historyOf(origin), `refs/remotes/${branch}`))) throw landingErrors.remoteBranch(branch);
  return tip;
}

/** Resolves to its tip. One that is missing is made from the checkout's HEAD, unless the run's work had landed on it. */
export async function makeLandBranch(ctx: Context, runId: string | undefined, origin: Checkout, branch: string): Promise<string> {
  const found = await findLandBranch(origin, branch);
  if (found) return found;
  const queue = queueOf({ ...origin, ref: `refs/heads/${branch}` });
  if (runId !== undefined && ctx.store.landings.inRun(runId, 'landed').some((landing) => landing.queue === queue))
    throw landingErrors.branchGone(branch);
  const head = await commitAt(origin, 'HEAD');
  if (!head) throw worktreeErrors.noCommit(origin.directory, 'HEAD');
  const { stderr } = await tryGit(origin, ['branch', '--no-track', '--', branch, head]);
  // Another launch may have made it meanwhile.
  const tip = await findLandBranch(origin, branch);
  if (!tip) throw landingErrors.notMade(branch, oneLine(stderr));
  return tip;
}
