import type { ChangeOf } from '../../../protocol/changes.ts';
import { SaidsoError } from '../../../protocol/errors.ts';
import type { Params } from '../../../protocol/methods.ts';
import type { Worker } from '../../../protocol/objects.ts';
import type { Placement } from '../../../protocol/placement.ts';
import { newId } from '../../store/ids.ts';
import type { RunRow } from '../../store/runs.ts';
import type { WorkerRow } from '../../store/workers.ts';
import { commandOn } from '../advice.ts';
import type { Call, Handlers } from '../call.ts';
import { record } from '../ledger/record.ts';
import { afterPlacement, announceName, orderPlacement, uplinkTo } from '../links/remote-workers.ts';
import { createRun, futureOwner } from '../ownership.ts';
import { pinWorker } from '../pinning.ts';
import { obtainProcess, settleTicket } from '../placing.ts';
import { ownedRun, requirePresent, workerIn } from '../scope.ts';
import { workerView } from '../views.ts';
import { giveTask, requireIdle, taskOrder } from './dispatches.ts';

type Hire = Pick<Params<'adopt'>, 'name' | 'run' | 'host' | 'transient'> & { firstTask?: ChangeOf<'dispatched'> | undefined };

/** The run that a new worker joins; undefined if the caller has none yet, and can have one. */
function checkHire(call: Call, hire: Hire): RunRow | undefined {
  const { store, caller } = call;
  if (hire.run === undefined && caller.runs.length === 0) {
    futureOwner(call, hire);
    return undefined;
  }
  const run = ownedRun(call, hire.run);
  const holder = store.workers.named(hire.name, run.id);
  const active = holder && store.dispatches.activeOf(holder.id);
  if (holder?.presence === 'present') {
    throw new SaidsoError(
      'conflict',
      `Worker ${hire.name} is still running.`,
      active ? 'Choose another name.' : `Choose another name, or give it a task: ${commandOn(call, 'dispatch', holder, ' TEXT')}`,
    );
  }
  if (active) {
    throw new SaidsoError(
      'conflict',
      `Worker ${hire.name} has exited, and its dispatch is still active.`,
      `saidso abandon ${active.id}`,
    );
  }
  return run;
}

/** Does the slow part of a placement, here or behind a link. Returns what completes it, inside a change. */
async function prepare(
  call: Call,
  worker: Pick<WorkerRow, 'id' | 'name' | 'peerId'>,
  placement: Placement,
  firstTask?: Hire['firstTask'],
): Promise<(row: WorkerRow) => void> {
  if (worker.peerId === null) {
    const found = await obtainProcess(call, placement, worker);
    return (row) => pinWorker(call, row, found);
  }
  const withoutEnvironment = 'launch' in placement ? { launch: { ...placement.launch, env: undefined } } : placement;
  await (await uplinkTo(call, worker.peerId)).request('relay_check', { worker: worker.id, placement: withoutEnvironment });
  return (row) => orderPlacement(call, row, withoutEnvironment, firstTask);
}

/** Finds or starts a process, then pins it and runs `finish` in one change. */
async function hireWorker<T extends { worker: Worker }>(
  call: Call,
  hire: Hire,
  placement: Placement,
  finish: (worker: WorkerRow) => T,
): Promise<T> {
  const { store, daemon } = call;
  const { name, host = null } = hire;
  const id = newId();
  const prepareAndHire = async (): Promise<T> => {
    const peerId = host === null ? null : daemon.links.named(host).id;
    const place = await prepare(call, { id, name, peerId }, placement, hire.firstTask);
    return call.change(() => {
      const run = checkHire(call, hire) ?? createRun(call, store.runs.nextDefaultName(), { transient: hire.transient });
      if (host !== null) daemon.links.named(host);
      const worker = store.workers.add({ id, runId: run.id, name, peerId, host });
      announceName(call, worker);
      place(worker);
      return finish(store.workers.get(id));
    });
  };
  const hired = await call.preparedChange(
    () => checkHire(call, hire),
    () => prepareAndHire().finally(() => settleTicket(daemon, id)),
  );
  return afterPlacement(call, hired);
}

function checkRebind(call: Call, params: Params<'rebind'>): WorkerRow {
  const worker = workerIn(call, ownedRun(call, params.run), params.name);
  if (worker.presence === 'released') requirePresent(call, worker);
  if (call.store.dispatches.activeOf(worker.id)?.state !== 'stopping') return worker;
  throw new SaidsoError(
    'conflict',
    `Worker ${worker.name} is being stopped.`,
    'Wait for the stop to end, then retry its dispatch on another worker.',
  );
}

export const workerHandlers: Handlers<'start' | 'adopt' | 'rebind' | 'release'> = {
  start(call, params) {
    const { command, agent, coordinator, cwd, env, background, tmuxSession, tmuxSocket, task } = params;
    const firstTask = task === undefined ? undefined : taskOrder(task, params);
    const launch = { command, agent, coordinator, dispatch: firstTask?.dispatch, cwd, env, background, tmuxSession, tmuxSocket };
    return hireWorker(call, { ...params, firstTask }, { launch }, (worker) => ({
      worker: workerView(call.daemon, worker),
      dispatch: firstTask ? giveTask(call, worker, firstTask) : null,
    }));
  },

  adopt(call, params) {
    const { pane, pid, tmuxSocket } = params;
    return hireWorker(call, params, { existing: { pane, pid, tmuxSocket } }, (worker) => ({
      worker: workerView(call.daemon, worker),
    }));
  },

  async rebind(call, params) {
    const { pane, pid, tmuxSocket } = params;
    const check = (): WorkerRow => checkRebind(call, params);
    const rebound = await call.preparedChange(check, async () => {
      const expected = await call.step(check);
      const place = await prepare(call, expected, { existing: { pane, pid, tmuxSocket } });
      return call.change(() => {
        const worker = check();
        if (worker.id !== expected.id)
          throw new SaidsoError('conflict', `The name ${worker.name} has just passed to a new worker.`, 'saidso status');
        place(worker);
        return { worker: workerView(call.daemon, call.store.workers.get(worker.id)) };
      });
    });
    return afterPlacement(call, rebound);
  },

  release(call, { name, run }) {
    return call.change(() => {
      const { id } = requireIdle(call, workerIn(call, ownedRun(call, run), name));
      record(call.daemon, id, { type: 'released' }, call.actor);
      return { worker: workerView(call.daemon, call.store.workers.get(id)) };
    });
  },
};
