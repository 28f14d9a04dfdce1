import { rmSync } from 'node:fs';
import { SaidsoError } from '../../../protocol/errors.ts';
import type { Params } from '../../../protocol/methods.ts';
import { describeCaller } from '../../rules/caller.ts';
import type { RunRow } from '../../store/runs.ts';
import type { Call, Handlers } from '../call.ts';
import { createRun, futureOwner, handOver, refuseWorkers } from '../ownership.ts';
import { findRun, requireOwner } from '../scope.ts';
import { isOwnerAlive, runView } from '../views.ts';

/** Whether the caller, or any process above it, works in the run or intrudes on one that does. */
function worksIn({ caller, store }: Call, run: RunRow): boolean {
  const marks = [caller, ...caller.chain.map(({ incarnation }) => store.pins.of(incarnation))];
  return marks.some(
    ({ worker, runs, intrudes }) =>
      worker?.runId === run.id || (runs.length === 0 && intrudes.some(({ runId }) => runId === run.id)),
  );
}

function checkTakeover(call: Call, run: RunRow, { force = false, ...wish }: Params<'run_takeover'>): void {
  call.refusedRunId = run.id;
  if (run.peerId !== null && (!force || call.daemon.homes.isAttached(run.peerId))) requireOwner(call, run.id);
  if (call.caller.runs.includes(run.id)) return;
  if (worksIn(call, run)) {
    const message = `A run cannot be taken over from one of its workers' panes. You are ${describeCaller(call.caller)}.`;
    throw new SaidsoError('consumer_fenced', message, 'Run this in another pane.');
  }
  if (force || !isOwnerAlive(call.daemon, run)) return;
  // Force would not help a caller that cannot own a run.
  futureOwner(call, wish);
  const pin = wish.pin === undefined ? '' : ` --pin ${wish.pin}`;
  const message = `Run ${run.name} has a live coordinator: ${run.ownerProgram}, pid ${run.ownerPid}.`;
  throw new SaidsoError('conflict', message, `To take it all the same: saidso run takeover ${run.id} --force${pin}`);
}

function isPrunable(call: Call, run: RunRow, before: number): boolean {
  const { dispatches, workers, journal } = call.store;
  if (dispatches.active(run.id).length > 0 || workers.present(run.id).length > 0) return false;
  if (Math.max(run.createdAt, journal.lastActivityAt(run.id)) > before) return false;
  // A live coordinator prunes its own runs, once it has read their events.
  return !isOwnerAlive(call.daemon, run) || (call.caller.runs.includes(run.id) && run.cursor >= journal.lastEventSeq(run.id));
}

export const runHandlers: Handlers<'run_create' | 'run_list' | 'run_takeover' | 'prune'> = {
  run_create(call, params) {
    return call.change(() => {
      if (call.caller.runs.some((id) => call.store.runs.get(id).name === params.name)) {
        throw new SaidsoError(
          'conflict',
          `You already have a run named ${params.name}.`,
          'Choose another name, or name that one with --run.',
        );
      }
      return { run: runView(call.daemon, createRun(call, params.name ?? call.store.runs.nextDefaultName(), params)) };
    });
  },

  run_list(call) {
    const { store, daemon } = call;
    return call.step(() => ({
      runs: store.runs.list().map((run) => ({
        ...runView(daemon, run),
        mine: call.caller.runs.includes(run.id),
        active: store.dispatches.active(run.id).length,
      })),
    }));
  },

  run_takeover(call, params) {
    const { store, daemon } = call;
    return call.change(() => {
      const run = findRun(call, params.run);
      checkTakeover(call, run, params);
      const owner = futureOwner(call, params);
      const detail = {
        from: run.ownerPid,
        owner: owner.pid,
        forced: run.owner !== owner.incarnation && isOwnerAlive(daemon, run),
      };
      if (run.peerId !== null) store.runs.detachFromHome(run.id);
      handOver(daemon, run.id, owner, call.caller.worker?.id ?? null);
      store.journal.add({ runId: run.id, action: 'run_taken_over', actor: call.actor, detail }, false);
      return { run: runView(daemon, store.runs.get(run.id)) };
    });
  },

  prune(call, { olderThanMs }) {
    const { store, daemon } = call;
    return call.change(() => {
      refuseWorkers(call, 'prune');
      const before = Date.now() - olderThanMs;
      const finished = store.runs.list().filter((run) => isPrunable(call, run, before));
      const runs = finished.map((run) => runView(daemon, run));
      // Written first, so that the newest seq outlives the rows that go.
      store.journal.add({ runId: null, action: 'pruned', actor: call.actor, detail: { runs: runs.length } }, false);
      for (const { id } of finished) {
        const logFiles = store.workers.logFiles(id);
        store.runs.remove(id);
        store.receipts.removeMentioning(id);
        store.db.afterCommit(() => {
          daemon.waiters.wake(id);
          for (const file of logFiles) rmSync(file, { force: true });
        });
      }
      for (const { pid, incarnation } of store.assignments.unpinned()) {
        if (!daemon.processes.isAlive(pid, incarnation)) store.assignments.remove(incarnation);
      }
      store.refusals.removeStray(before);
      store.journal.removeStray(before);
      return { runs };
    });
  },
};
