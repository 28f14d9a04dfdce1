import type { SaidsoError } from '../../../protocol/errors.ts';
import type { Params, Result } from '../../../protocol/methods.ts';
import { verify } from '../../rules/admission.ts';
import { describeCaller, nearestWorker } from '../../rules/caller.ts';
import { programName } from '../../rules/process.ts';
import { admitsCalls } from '../../rules/states.ts';
import { noteCall, StoreDirectory } from '../admitting.ts';
import { briefText } from '../briefing.ts';
import type { Call, Handlers } from '../call.ts';
import { refuse } from '../refusing.ts';
import { dispatchView } from '../views.ts';

function lookForBrief(call: Call, params: Params<'brief'>, isLast: boolean): Result<'brief'> | SaidsoError | undefined {
  const { daemon, store } = call;
  const verified = verify(call.caller, params, new StoreDirectory(store));
  if (verified.verdict === 'refused') return refuse(call, verified, params);
  const { target } = verified;
  // A dispatch that was named and has ended will never be active again.
  if (params.wait && !params.dispatch && target?.endedAt !== null) return isLast ? { dispatch: null, text: '' } : undefined;
  if (!target) return refuse(call, { verdict: 'refused', ground: 'no_dispatch', target }, params);
  if (admitsCalls(target.state)) noteCall(call, target);
  const dispatch = dispatchView(daemon, target.id);
  return { dispatch, text: briefText(daemon.home, dispatch, store.messages.unreadCount(target.workerId)) };
}

export const briefHandlers: Handlers<'brief' | 'whoami'> = {
  brief(call, params) {
    return call.until([call.caller.worker?.id ?? 'any'], params.timeoutMs, (isLast) => lookForBrief(call, params, isLast));
  },

  whoami(call) {
    return call.step(() => {
      const { caller, store } = call;
      const worker = nearestWorker(caller);
      const runId = worker?.runId ?? caller.runs[0];
      return {
        role: caller.role,
        worker: worker?.name ?? null,
        run: runId === undefined ? null : store.runs.get(runId).name,
        coordinates: caller.runs.map((id) => store.runs.get(id).name),
        reason: `You are ${describeCaller(caller)}.`,
        chain: caller.chain.map((process) => ({
          pid: process.pid,
          program: programName(process),
          decided: process === caller.decidedBy,
          sharedHost: process.sharedHost,
        })),
      };
    });
  },
};
