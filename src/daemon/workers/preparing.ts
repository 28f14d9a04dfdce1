// Finds or starts the process of a worker on this host, ready to be pinned.

import { isDeepStrictEqual } from 'node:util';
import type { Placement } from '../../../protocol/placement.ts';
import type { CallerEnvironment } from '../../process/environments.ts';
import type { WorkerRow } from '../../store/workers.ts';
import type { Context } from '../context.ts';
import { makeWorktree, restoreWorktree } from '../worktrees/making.ts';
import { sharingWarning } from '../worktrees/sharing.ts';
import { findProcess } from './finding.ts';
import { launchProcess } from './launching.ts';
import type { Candidate } from './pinning.ts';
import { planRelaunch } from './relaunching.ts';

export function placementWarning(ctx: Context, { cwd }: CallerEnvironment, placement: Placement): string | undefined {
  return 'launch' in placement && !placement.launch.worktree ? sharingWarning(ctx, cwd) : undefined;
}

/** A process that it starts waits at its latch. `settlePlacement` must follow, whatever happens. */
export async function prepareProcess(
  ctx: Context,
  caller: CallerEnvironment,
  placement: Placement,
  worker: Pick<WorkerRow, 'id' | 'name'>,
): Promise<Candidate> {
  if ('existing' in placement) return findProcess(ctx, caller, placement.existing, worker.id);
  if ('launch' in placement) {
    const { launch } = placement;
    const cwd = launch.worktree ? await makeWorktree(ctx, caller, launch.base, worker) : caller.cwd;
    return launchProcess(ctx, { ...caller, cwd }, launch, worker);
  }
  const { workers, launches } = ctx.store;
  const isRemade = await restoreWorktree(ctx, caller, worker.id);
  const { launch, kept, restart } = planRelaunch(ctx, caller, worker.id, placement.relaunch);
  const before = launches.of(worker.id);
  const isAsPrepared = before?.setup === launch.setup && isDeepStrictEqual(before?.extraEnv, launch.extraEnv);
  const isSetUp = !isRemade && workers.get(worker.id).setup === null && isAsPrepared;
  const candidate = await launchProcess(
    ctx,
    { ...caller, cwd: kept.cwd },
    isSetUp ? { ...launch, setup: undefined } : launch,
    worker,
  );
  return { ...candidate, launch: kept, restart };
}
