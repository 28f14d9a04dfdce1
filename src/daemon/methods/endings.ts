// The ways in which a coordinator ends a dispatch.

import { SaidsoError } from '../../../protocol/errors.ts';
import { DEFAULTS } from '../../../protocol/limits.ts';
import { admitsCalls } from '../../rules/states.ts';
import type { DispatchRow } from '../../store/dispatches.ts';
import { commandOn } from '../advice.ts';
import type { Call, Handlers } from '../call.ts';
import { record } from '../ledger/record.ts';
import { uplinkTo } from '../links/remote-workers.ts';
import { onlyMatch, ownedDispatch, ownedRun, requireOwner } from '../scope.ts';
import { stopUnrecorded } from '../stopping.ts';
import { dispatchView, refusalView } from '../views.ts';
import { sendMail } from './mail.ts';

function inactive({ id, state }: DispatchRow, next = `saidso show ${id}`): SaidsoError {
  return new SaidsoError('dispatch_inactive', `Dispatch ${id} is already ${state}.`, next);
}

function askToStop(call: Call, dispatch: DispatchRow, graceMs: number): void {
  const { id, workerId, state } = dispatch;
  if (state === 'stopping' || state === 'stopped') return;
  if (state === 'exited') throw inactive(dispatch, `saidso abandon ${id}`);
  if (!admitsCalls(state)) {
    const worker = call.store.workers.get(workerId);
    const isIdle = worker.presence === 'present' && !call.store.dispatches.activeOf(workerId);
    throw inactive(dispatch, isIdle ? `To let its worker go: ${commandOn(call, 'release', worker)}` : undefined);
  }
  if (state !== 'stop_unknown') sendMail(call, workerId, `The coordinator asks you to stop work on dispatch ${id}.`);
  record(call.daemon, workerId, { type: 'stop_asked', dispatch: id, graceMs }, call.actor);
}

/** A full disk does not prevent the signals. The stop still fails, because nothing of it is on disk yet. */
async function stopDespite(call: Call, error: unknown, find: () => DispatchRow, graceMs: number): Promise<never> {
  if (!(error instanceof SaidsoError) || error.code !== 'storage_failed') throw error;
  const { daemon, store, actor } = call;
  const { id, workerId, state } = find();
  const worker = store.workers.get(workerId);
  if (!admitsCalls(state) || !worker.launched || worker.host !== null) throw error;
  const hasGone = await stopUnrecorded(daemon, worker, id, graceMs, () =>
    record(daemon, workerId, { type: 'stop_asked', dispatch: id, graceMs }, actor),
  );
  const fate = `Worker ${worker.name} was signalled all the same, and ${hasGone ? 'has exited' : 'is still running'}.`;
  throw new SaidsoError(
    error.code,
    `${error.message} ${fate}`,
    'Free some space or make it writable. The stop is recorded then.',
  );
}

export const endingHandlers: Handlers<'stop' | 'abandon' | 'accept'> = {
  async stop(call, params) {
    const find = (): DispatchRow => ownedDispatch(call, params.dispatch, params.run);
    const link = await call.step(() => call.store.workers.get(find().workerId).peerId);
    if (link && call.daemon.links.find(link)) await uplinkTo(call, link);
    const { graceMs = DEFAULTS.stopGraceMs } = params;
    const { id, workerId } = await call
      .change(() => {
        const dispatch = find();
        askToStop(call, dispatch, graceMs);
        return dispatch;
      })
      .catch((error) => stopDespite(call, error, find, graceMs));
    return call.until([workerId], undefined, () =>
      call.store.dispatches.get(id).state === 'stopping' ? undefined : { dispatch: dispatchView(call.daemon, id) },
    );
  },

  abandon(call, params) {
    return call.change(() => {
      const dispatch = ownedDispatch(call, params.dispatch, params.run);
      if (dispatch.endedAt === null) {
        record(
          call.daemon,
          dispatch.workerId,
          { type: 'ended', dispatch: dispatch.id, reason: params.reason ?? null, report: null },
          call.actor,
        );
      } else if (dispatch.state !== 'abandoned') throw inactive(dispatch);
      return { dispatch: dispatchView(call.daemon, dispatch.id) };
    });
  },

  accept(call, params) {
    const { store, daemon } = call;
    return call.change(() => {
      const refusal = refusalView(
        onlyMatch(store.refusals.startingWith(params.refusal), 'refusal', params.refusal, 'saidso status --all'),
      );
      // Another run's refusal is not the caller's to take, whichever dispatch it would settle.
      if (refusal.dispatch) requireOwner(call, store.dispatches.get(refusal.dispatch).runId);
      else ownedRun(call, params.run);
      const { id, outcome, text, files } = refusal;
      if (outcome === null)
        throw new SaidsoError('invalid_params', `Refusal ${id} is of a ${refusal.method}, not of a report.`, 'saidso status');
      const target = params.dispatch ?? refusal.dispatch;
      if (target === null)
        throw new SaidsoError('invalid_params', `Refusal ${id} named no dispatch.`, `saidso accept ${id} --dispatch ID`);
      const dispatch = ownedDispatch(call, target, params.run);
      if (dispatch.endedAt !== null) throw inactive(dispatch);
      if (refusal.accepted)
        throw new SaidsoError('conflict', `Refusal ${id} has settled a dispatch already.`, `saidso show ${refusal.dispatch}`);
      store.refusals.markAccepted(id, refusal.dispatch ?? dispatch.id);
      const report = { outcome, summary: text ?? '', files };
      record(
        daemon,
        dispatch.workerId,
        { type: 'ended', dispatch: dispatch.id, reason: `accepted refusal ${id}`, report },
        call.actor,
      );
      return { dispatch: dispatchView(daemon, dispatch.id) };
    });
  },
};
