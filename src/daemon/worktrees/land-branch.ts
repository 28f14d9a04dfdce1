// Finds or creates a run's `land` branch in a repository.

import type { Checkout } from '../../git/checkout.ts';
import { historyOf } from '../../git/checkout.ts';
import { commitAt, tryGit } from '../../git/run.ts';
import { queueOf } from '../../store/landings.ts';
import { oneLine } from '../../text/describe.ts';
import type { Context } from '../context.ts';
import { landingErrors } from '../wording/landing.ts';
import { worktreeErrors } from '../wording/worktrees.ts';

/** Resolves to the branch's tip, or to undefined if it does not exist. Refuses the name of a remote-tracking branch. */
export async function findLandBranch(origin: Checkout, branch: string): Promise<string | undefined> {
  const tip = await commitAt(historyOf(origin), `refs/heads/${branch}`);
  if (!tip && (await commitAt(historyOf(origin), `refs/remotes/${branch}`))) throw landingErrors.remoteBranch(branch);
  return tip;
}

/** Resolves to the branch's tip. Creates a missing branch from HEAD, but throws if the run had already landed work on it. */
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
