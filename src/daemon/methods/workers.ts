import { SaidsoError } from '../../../protocol/errors.ts';
import type { Params } from '../../../protocol/methods.ts';
import type { Placement } from '../../../protocol/placement.ts';
import { newId } from '../../store/ids.ts';
import type { RunRow } from '../../store/runs.ts';
import type { WorkerRow } from '../../store/workers.ts';
import { quote } from '../../text/quote.ts';
import type { Call, Handlers } from '../call.ts';
import { record } from '../ledger/record.ts';
import { createRun, futureOwner } from '../ownership.ts';
import { obtainProcess, pinWorker, settleTicket } from '../placing.ts';
import { ownedRun, requirePresent, workerIn } from '../scope.ts';
import { dispatchView, workerView } from '../views.ts';
import { giveTask, requireIdle } from './dispatches.ts';

type Hire = Pick<Params<'adopt'>, 'name' | 'run' | 'host' | 'transient'>;

/** The run that a new worker joins; undefined if the caller has none yet, and can have one. */
function checkHire(call: Call, hire: Hire): RunRow | undefined {
  const { store, caller } = call;
  if (hire.run === undefined && caller.runs.length === 0) {
    futureOwner(call, hire);
    return undefined;
  }
  const run = ownedRun(call, hire.run);
  const holder = store.workers.named(hire.name, run.id);
  const name = quote(hire.name);
  if (holder?.presence === 'present') {
    throw new SaidsoError(
      'conflict',
      `Worker ${hire.name} is still running.`,
      `Choose another name, or give it a task: saidso dispatch ${name} TEXT`,
    );
  }
  if (holder && store.dispatches.activeOf(holder.id)) {
    throw new SaidsoError(
      'conflict',
      `Worker ${hire.name} has exited, and its dispatch is still active.`,
      `saidso abandon ${name}`,
    );
  }
  return run;
}

/** Finds or starts a process, then pins it and runs `finish` in one change. */
function hireWorker<T>(call: Call, hire: Hire, placement: Placement, finish: (worker: WorkerRow) => T): Promise<T> {
  const { store, daemon } = call;
  const id = newId();
  return call.preparedChange(
    () => checkHire(call, hire),
    async () => {
      try {
        const found = await obtainProcess(call, placement, { id, name: hire.name });
        return await call.change(() => {
          const run = checkHire(call, hire) ?? createRun(call, store.runs.nextDefaultName(), { transient: hire.transient });
          pinWorker(call, store.workers.add({ id, runId: run.id, name: hire.name, peerId: null, host: null }), found);
          return finish(store.workers.get(id));
        });
      } finally {
        settleTicket(daemon, id);
      }
    },
  );
}

function checkRebind(call: Call, params: Params<'rebind'>): WorkerRow {
  const worker = workerIn(call, ownedRun(call, params.run), params.name);
  if (worker.presence === 'released') requirePresent(worker);
  if (call.store.dispatches.activeOf(worker.id)?.state !== 'stopping') return worker;
  throw new SaidsoError(
    'conflict',
    `Worker ${worker.name} is being stopped.`,
    'Wait for the stop to end, then use `saidso retry`.',
  );
}

export const workerHandlers: Handlers<'start' | 'adopt' | 'rebind' | 'release'> = {
  start(call, params) {
    const { command, cwd, env, background, tmuxSession, tmuxSocket, task } = params;
    return hireWorker(call, params, { launch: { command, cwd, env, background, tmuxSession, tmuxSocket } }, (worker) => ({
      worker: workerView(call.daemon, worker),
      dispatch: task === undefined ? null : dispatchView(call.daemon, giveTask(call, worker, task, params)),
    }));
  },

  adopt(call, params) {
    const { pane, pid, tmuxSocket } = params;
    return hireWorker(call, params, { existing: { pane, pid, tmuxSocket } }, (worker) => ({
      worker: workerView(call.daemon, worker),
    }));
  },

  rebind(call, params) {
    const { pane, pid, tmuxSocket } = params;
    let worker: WorkerRow;
    return call.preparedChange(
      () => {
        worker = checkRebind(call, params);
      },
      async () => {
        const found = await obtainProcess(call, { existing: { pane, pid, tmuxSocket } }, worker);
        return call.change(() => {
          worker = checkRebind(call, params);
          pinWorker(call, worker, found);
          return { worker: workerView(call.daemon, call.store.workers.get(worker.id)) };
        });
      },
    );
  },

  release(call, { name, run }) {
    return call.change(() => {
      const { id } = requireIdle(call, workerIn(call, ownedRun(call, run), name));
      record(call.daemon, id, { type: 'released' }, call.actor);
      return { worker: workerView(call.daemon, call.store.workers.get(id)) };
    });
  },
};
