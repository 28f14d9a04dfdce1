// A launched worker's pane outlasts it, so that a crash can be read where it happened. This lets those go that nobody needs.

import pLimit from 'p-limit';
import { messageOf } from '../../../protocol/errors.ts';
import type { WorkerRow } from '../../store/workers.ts';
import type { Context } from '../context.ts';
import { forgetScreen, paneOf } from './output.ts';

const inTurn = pLimit(4);

/** `worker` is its row as it was while it had the pane. Resolves to why the terminal could not do it, if so. */
export function partWithPane(ctx: Context, worker: WorkerRow, how: 'letGo' | 'close'): Promise<string | undefined> {
  const { terminal, pane } = (worker.launched && paneOf(ctx, worker)) || {};
  if (!terminal || !pane) return Promise.resolve(undefined);
  return inTurn(() => terminal[how](pane)).then(
    () => undefined,
    // The server goes with its last pane.
    (error) => (paneOf(ctx, worker) ? `Its pane ${pane.id} could not be closed. ${messageOf(error)}` : undefined),
  );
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
