import type { ChangeOf } from '../../../protocol/changes.ts';
import { SaidsoError } from '../../../protocol/errors.ts';
import { DEFAULTS } from '../../../protocol/limits.ts';
import type { Params } from '../../../protocol/methods.ts';
import type { Dispatch } from '../../../protocol/objects.ts';
import type { DispatchRow } from '../../store/dispatches.ts';
import { newId } from '../../store/ids.ts';
import type { WorkerRow } from '../../store/workers.ts';
import { quote } from '../../text/quote.ts';
import type { Call, Handlers } from '../call.ts';
import { inject } from '../injecting.ts';
import { record } from '../ledger/record.ts';
import { uplinkTo, whenDelivered } from '../links/remote-workers.ts';
import { ownedDispatch, ownedRun, requirePresent, workerIn } from '../scope.ts';
import { dispatchView } from '../views.ts';

type Terms = Pick<Params<'dispatch'>, 'startTimeoutMs' | 'silentAfterMs'> &
  Partial<Pick<DispatchRow, 'firstAttempt' | 'attempt'>>;

const INJECTION_PATIENCE_MS = 20_000;

export function requireIdle({ store }: Call, worker: WorkerRow): WorkerRow {
  const active = store.dispatches.activeOf(worker.id);
  if (!active) return worker;
  const next = `Wait for its report, or: saidso abandon ${active.id}`;
  throw new SaidsoError('conflict', `Worker ${worker.name} still has dispatch ${active.id}, which is ${active.state}.`, next);
}

export function taskOrder(task: string, terms: Terms): ChangeOf<'dispatched'> {
  const id = newId();
  const {
    startTimeoutMs = DEFAULTS.startTimeoutMs,
    silentAfterMs = DEFAULTS.silentAfterMs,
    firstAttempt = id,
    attempt = 1,
  } = terms;
  return { type: 'dispatched', dispatch: id, task, firstAttempt, attempt, startTimeoutMs, silentAfterMs };
}

export function giveTask(call: Call, worker: WorkerRow, order: ChangeOf<'dispatched'>): Dispatch {
  requirePresent(call, requireIdle(call, worker));
  if (worker.peerId !== null && worker.launched && call.store.peers.hasQueued(worker.peerId, worker.id, 'stop_asked')) {
    const message = `A stop of ${worker.name} is still on its way to ${worker.host}, and would end this task too.`;
    throw new SaidsoError('conflict', message, 'Give the task to another worker.');
  }
  record(call.daemon, worker.id, order, call.actor);
  return dispatchView(call.daemon, order.dispatch);
}

function isLive({ state, endedAt }: DispatchRow): boolean {
  return endedAt === null && state !== 'exited';
}

/** Why only --force may retry this task, if that is so. */
function objectionToRetry(attempts: DispatchRow[]): string | undefined {
  const standing = attempts.find((attempt) => isLive(attempt) || attempt.state === 'succeeded');
  if (standing) return `Attempt ${standing.attempt} at this task (${standing.id}) is ${standing.state}.`;
  return attempts.length >= DEFAULTS.failedAttempts ? `This task has failed ${attempts.length} times.` : undefined;
}

/** The worker that is to try again. */
function checkRetry(call: Call, old: DispatchRow, attempts: DispatchRow[], params: Params<'retry'>): WorkerRow {
  const { runs, workers } = call.store;
  if (isLive(old))
    throw new SaidsoError('conflict', `Dispatch ${old.id} is ${old.state}, and may yet report.`, `saidso abandon ${old.id}`);
  const worker = workerIn(call, runs.get(old.runId), params.worker ?? workers.get(old.workerId).name);
  const objection = objectionToRetry(attempts);
  const again = (name: string): string => `saidso retry ${old.id} --worker ${name}${objection ? ' --force' : ''}`;
  if (worker.presence !== 'present')
    throw new SaidsoError('conflict', `Worker ${worker.name} is gone, and a retry needs a live one.`, again('NAME'));
  requireIdle(call, worker);
  if (objection && !params.force)
    throw new SaidsoError('conflict', objection, `To go ahead anyway: ${again(quote(worker.name))}`);
  return worker;
}

/** With no dispatch, only checks that typing would be safe. */
async function injectOnItsHost(call: Call, worker: WorkerRow, dispatch?: string): Promise<void> {
  if (worker.peerId === null) return inject(call.daemon, worker, dispatch);
  const link = await uplinkTo(call, worker.peerId);
  // The line points to a dispatch, which must be there first.
  if (dispatch) await whenDelivered(call, worker.peerId, INJECTION_PATIENCE_MS);
  await link.request('relay_inject', { worker: worker.id, dispatch });
}

export const dispatchHandlers: Handlers<'dispatch' | 'retry'> = {
  dispatch(call, params) {
    const findWorker = (): WorkerRow =>
      requirePresent(call, requireIdle(call, workerIn(call, ownedRun(call, params.run), params.name)));
    const change = () =>
      call.change(() => ({
        dispatch: giveTask(call, findWorker(), taskOrder(params.task, params)),
        injected: false,
      }));
    if (!params.inject) return change();
    return call.preparedChange(findWorker, async () => {
      await injectOnItsHost(call, await call.step(findWorker));
      const { dispatch } = await change();
      if (!call.wasReplayed) await injectOnItsHost(call, call.store.workers.get(dispatch.workerId), dispatch.id);
      return { dispatch, injected: !call.wasReplayed };
    });
  },

  retry(call, params) {
    const { store, daemon } = call;
    return call.change(() => {
      const old = ownedDispatch(call, params.dispatch, params.run);
      const attempts = store.dispatches.attemptsAt(old.firstAttempt);
      const worker = checkRetry(call, old, attempts, params);
      if (old.state === 'exited')
        record(daemon, old.workerId, { type: 'ended', dispatch: old.id, reason: 'retried', report: null }, call.actor);
      return {
        dispatch: giveTask(call, worker, taskOrder(store.dispatches.task(old.id), { ...old, attempt: attempts.length + 1 })),
      };
    });
  },
};
