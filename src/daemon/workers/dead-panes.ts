// A launched worker's pane stays open after its exit, so that a crash can be read there. This releases panes that are not needed.

import pLimit from 'p-limit';
import { messageOf } from '../../../protocol/errors.ts';
import type { WorkerRow } from '../../store/workers.ts';
import type { Context } from '../context.ts';
import { forgetScreen, paneOf } from './output.ts';

const limitTerminalCalls = pLimit(4);

/** `worker` is the row from when the worker had the pane. Resolves to a warning if the terminal fails. */
export function releasePane(ctx: Context, worker: WorkerRow, how: 'stopKeepingOpen' | 'close'): Promise<string | undefined> {
  const { terminal, pane } = (worker.launched && paneOf(ctx, worker)) || {};
  if (!terminal || !pane) return Promise.resolve(undefined);
  return limitTerminalCalls(() => terminal[how](pane)).then(
    () => undefined,
    // An error is expected if the terminal's server exited with its last pane.
    (error) => (paneOf(ctx, worker) ? `Its pane ${pane.id} could not be closed. ${messageOf(error)}` : undefined),
  );
}

export function releasePanesOnExit(ctx: Context): void {
  const { notices, store, home } = ctx;
  notices.on('exited', (worker, { exit }) => {
    const state = store.dispatches.newestOf(worker.id)?.state;
    const hasCrashed = state === 'exited' || (state !== 'stopped' && exit?.code !== 0);
    if (!hasCrashed) releasePane(ctx, worker, 'stopKeepingOpen');
  });
  notices.on('ended', (worker) => worker.presence === 'exited' && releasePane(ctx, worker, 'stopKeepingOpen'));
  notices.on('released', (worker) => releasePane(ctx, worker, 'stopKeepingOpen'));
  notices.on('repinned', (worker, isRestart) => {
    releasePane(ctx, worker, isRestart ? 'close' : 'stopKeepingOpen');
    forgetScreen(home, worker.id);
  });
}
