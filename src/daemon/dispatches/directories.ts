// Tracks a local worker's directory, in which its checks run.

import { type WorkerRow, whereIs } from '../../store/workers.ts';
import type { Context } from '../context.ts';

/** Null if the directory is not stored and the kernel does not give it. */
export function directoryOf({ store, processes }: Context, { id, pid, launched, worktree }: WorkerRow): string | null {
  const stored = launched || worktree ? store.launches.of(id)?.cwd : store.agents.of(id)?.resumedIn;
  return stored ?? (pid === null ? null : processes.kernel.details(pid).cwd);
}

/** Call when a worker gets a dispatch, a new process or a resumed session. A later `cd` by the worker does not move its check. */
export function updateCheckDirectory(ctx: Context, workerId: string): void {
  const { dispatches, workers } = ctx.store;
  const [dispatch, worker] = [dispatches.activeOf(workerId), workers.get(workerId)];
  if (!dispatch || dispatch.checkCommand === null || whereIs(worker).is === 'far') return;
  dispatches.update(dispatch.id, { directory: directoryOf(ctx, worker) ?? dispatch.directory });
}
