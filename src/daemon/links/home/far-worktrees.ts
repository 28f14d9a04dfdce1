// Asks far hosts what became of the worktrees of pruned runs. A host keeps its answer until the home has it.

import { setTimeout as sleep } from 'node:timers/promises';
import type { PrunedWorktree } from '../../../../protocol/proof.ts';
import type { RemoteRow } from '../../../store/remotes.ts';
import type { Context } from '../../context.ts';
import { whenDelivered } from '../delivery.ts';
import type { OutboundLinks } from './links.ts';

const REMOVING_MS = 30_000;
/** For a host that has only what earlier prunes left, if anything. */
const LEFTOVERS_MS = 3000;

/** The links behind which the runs that are being pruned have worktrees. */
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
  const hear = async ({ id, name }: RemoteRow): Promise<void> => {
    const patience = sleep(expected.has(id) ? REMOVING_MS : LEFTOVERS_MS, undefined, { ref: false });
    const told = await Promise.race([ask(id).catch(() => undefined), patience]);
    if (!told && expected.has(id)) warnings.push(`${name} has not said what became of its worktrees. The next prune asks again.`);
    if (!told?.length) return;
    worktrees.push(...told.map((worktree) => ({ ...worktree, host: name ?? undefined })));
    links
      .find(id)
      ?.request('relay_pruned', { paths: told.map(({ path }) => path) })
      .catch(() => {});
  };
  await Promise.all(ctx.store.remotes.links().map(hear));
  return { worktrees, warnings };
}
