// Where a worker of this host works, which is where its reports are checked.

import { type WorkerRow, whereIs } from '../../store/workers.ts';
import type { Context } from '../context.ts';

/** Null where the kernel will not say. */
export function directoryOf({ store, processes }: Context, { id, pid, launched, worktree }: WorkerRow): string | null {
  const stored = launched || worktree ? store.launches.of(id)?.cwd : store.agents.of(id)?.resumedIn;
  return stored ?? (pid === null ? null : processes.kernel.details(pid).cwd);
}

/** Call it when a worker gets a dispatch, a new process or a resumed session. Changing directory moves no check. */
export function updateCheckDirectory(ctx: Context, workerId: string): void {
  const { dispatches, workers } = ctx.store;
  const [dispatch, worker] = [dispatches.activeOf(workerId), workers.get(workerId)];
  if (!dispatch || dispatch.checkCommand === null || whereIs(worker).is === 'far') return;
  dispatches.update(dispatch.id, { directory: directoryOf(ctx, worker) ?? dispatch.directory });
}
