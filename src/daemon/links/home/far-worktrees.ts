// Asks remote hosts what became of pruned runs' worktrees. A host keeps its answer until the home acknowledges it.

import { setTimeout as sleep } from 'node:timers/promises';
import type { PrunedWorktree } from '../../../../protocol/proof.ts';
import type { RemoteRow } from '../../../store/remotes.ts';
import type { Context } from '../../context.ts';
import { whenDelivered } from '../delivery.ts';
import type { OutboundLinks } from './links.ts';

const REMOVING_MS = 30_000;
/** The shorter timeout, for a host that can have only results left over from earlier prunes. */
const LEFTOVERS_MS = 3000;

/** The ids of the links whose hosts have worktrees of the runs being pruned. */
export function linksWithPrunedWorktrees({ store }: Context): Set<string | null> {
  const workers = store.pruning.marked().flatMap((runId) => store.workers.inRun(runId));
  return new Set(workers.filter(({ worktree }) => worktree !== null).map(({ remoteId }) => remoteId));
}

export async function pruneFarWorktrees(
  ctx: Context,
  links: OutboundLinks,
  expected: Set<string | null>,
): Promise<{ worktrees: PrunedWorktree[]; warnings: string[] }> {
  const [worktrees, warnings]: [PrunedWorktree[], string[]] = [[], []];
  const ask = async (linkId: string): Promise<PrunedWorktree[]> => {
    const link = await links.opened(linkId);
    await whenDelivered(ctx, linkId);
    return (await link.request('relay_prune', { isIdle: !ctx.store.tasks.hasUnfinishedOn(link.name) })).worktrees;
  };
  const collect = async ({ id, name }: RemoteRow): Promise<void> => {
    const timeout = sleep(expected.has(id) ? REMOVING_MS : LEFTOVERS_MS, undefined, { ref: false });
    const answer = await Promise.race([ask(id).catch(() => undefined), timeout]);
    if (!answer && expected.has(id))
      warnings.push(`${name} has not said what became of its worktrees. The next prune asks again.`);
    if (!answer?.length) return;
    worktrees.push(...answer.map((worktree) => ({ ...worktree, host: name ?? undefined })));
    links
      .find(id)
      ?.request('relay_pruned', { paths: answer.map(({ path }) => path) })
      .catch(() => {});
  };
  await Promise.all(ctx.store.remotes.links().map(collect));
  return { worktrees, warnings };
}
