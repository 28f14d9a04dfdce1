// A launched worker's pane outlasts it, so that a crash can be read where it happened. This lets those go that nobody needs.
import pLimit from 'p-limit';
import type { WorkerRow } from '../../store/workers.ts';
import type { Context } from '../context.ts';
import { forgetScreen, paneOf } from './output.ts';

const inTurn = pLimit(4);

/** `worker` is its row as it was while it had the pane. */
export function partWithPane(ctx: Context, worker: WorkerRow, how: 'letGo' | 'close'): Promise<void> {
  const { terminal, pane } = (worker.launched && paneOf(ctx, worker)) || {};
  if (!terminal || !pane) return Promise.resolve();
  return inTurn(() => terminal[how](pane)).catch((err) => ctx.log.warn({ err }, 'a pane could not be closed'));
}

export function tidyDeadPanes(ctx: Context): void {
  const { notices, store, home } = ctx;
  notices.on('exited', (worker, { exit }) => {
    const state = store.dispatches.newestOf(worker.id)?.state;
    const hasCrashed = state === 'exited' || (state !== 'stopped' && exit?.code !== 0);
    if (!hasCrashed) partWithPane(ctx, worker, 'letGo');
  });
  notices.on('ended', (worker) => worker.presence === 'exited' && partWithPane(ctx, worker, 'letGo'));
  notices.on('released', (worker) => partWithPane(ctx, worker, 'letGo'));
  notices.on('repinned', (worker, isRestart) => {
    partWithPane(ctx, worker, isRestart ? 'close' : 'letGo');
    forgetScreen(home, worker.id);
  });
}
