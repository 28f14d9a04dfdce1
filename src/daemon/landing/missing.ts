// Detects landed work that has left its branch, because the user reset or deleted the branch.

import { existsSync } from 'node:fs';
import { NAME, saidso } from '../../../protocol/commands.ts';
import { branchNameOf } from '../../git/branch.ts';
import { historyOf } from '../../git/checkout.ts';
import { isAncestor } from '../../git/run.ts';
import { holds } from '../../git/shared-work.ts';
import type { Context } from '../context.ts';
import { isOntoLand } from '../views/landings.ts';
import { formatAdvice } from '../wording/commands.ts';
import { checkoutOf } from '../worktrees/rows.ts';
import { workOf } from './work.ts';

/** Warns if the run's `land` branch lacks the most recently landed work, in any of the run's repositories. */
export async function describeMissing(ctx: Context, runId: string): Promise<string | undefined> {
  const { landings, worktrees, runs } = ctx.store;
  const landed = runs.settingsOf(runId).land === null ? [] : landings.inRun(runId, 'landed');
  const newest = new Map(landed.filter(({ commitId }) => commitId !== null).map((landing) => [landing.queue, landing]));
  for (const landing of [...newest.values()].filter((each) => isOntoLand(ctx, each))) {
    const [{ worker, changes }, { ref }] = [workOf(ctx, landing), landing.target];
    const row = worktrees.find(worker.id);
    if (!row || !existsSync(row.commonDir)) continue;
    const history = historyOf(checkoutOf(ctx, row));
    if ((await isAncestor(history, landing.commitId as string, ref)) || (await holds(history, ref, changes.commit))) continue;
    const again = formatAdvice(ctx.home, saidso('merge', NAME));
    return `${branchNameOf(ref)} has been reset or deleted, and no longer has the work of ${worker.name}. To land a task again, on the branch that you are on: ${again}`;
  }
  return undefined;
}
