import type { Appliers, Entry } from './entry.ts';

function markExited(entry: Entry, reason: string | null): void {
  const { store, worker } = entry;
  const dispatch = store.dispatches.activeOf(worker.id);
  store.workers.update(worker.id, { presence: 'exited' });
  const wasAskedToStop = dispatch?.state === 'stopping' || dispatch?.state === 'stop_unknown';
  const hasMoved = dispatch && entry.move(dispatch.id, 'exited', wasAskedToStop ? { settledBy: 'coordinator' } : {});
  // A stop in flight is answered by its own reply.
  if (hasMoved && dispatch.state !== 'stopping') {
    entry.raise('worker_exited', dispatch.id, { state: store.dispatches.get(dispatch.id).state, reason });
  } else entry.note(hasMoved ? 'stopped' : 'exited', dispatch?.id ?? null);
}

export const workerAppliers: Appliers<'pinned' | 'placement_failed' | 'exited' | 'released'> = {
  pinned(entry, { pid, pane, launched, logFile }) {
    const { store, worker } = entry;
    const patch = { pid, pane, logFile, launched: Number(launched), placing: 0, placementError: null };
    store.workers.update(worker.id, { ...patch, presence: 'present' });
    if (worker.pid === null) {
      entry.note(launched ? 'started' : 'adopted', null, { pid, pane });
      return;
    }
    // The new process has a session of its own, and may not know the task.
    store.agents.forget(worker.id);
    store.agents.set(worker.id, { needsBrief: 1 });
    const dispatch = store.dispatches.activeOf(worker.id)?.id ?? null;
    if (dispatch) {
      entry.assign(dispatch);
      entry.move(dispatch, 'rebound');
    }
    entry.raise('rebound', dispatch, { pid });
  },

  placement_failed(entry, { error }) {
    entry.store.workers.update(entry.worker.id, { placing: 0, placementError: JSON.stringify(error) });
    if (entry.worker.pid !== null) {
      entry.note('rebind_failed', null, { code: error.code });
      return;
    }
    markExited(entry, error.message);
    // It never ran, so there is nothing to rebind, and its name is free again.
    const dispatch = entry.store.dispatches.activeOf(entry.worker.id);
    if (dispatch) entry.move(dispatch.id, 'abandoned', { reason: error.message });
  },

  exited(entry) {
    markExited(entry, null);
  },

  released(entry) {
    entry.store.workers.unpin(entry.worker.id);
    entry.note('released', null);
  },
};
