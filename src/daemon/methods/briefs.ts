import type { SaidsoError } from '../../../protocol/errors.ts';
import type { briefMethods } from '../../../protocol/methods/briefs.ts';
import type { Result } from '../../../protocol/methods.ts';
import { describeCaller, nearestWorker, owns } from '../../rules/caller.ts';
import { programName } from '../../rules/process.ts';
import { admitsCalls } from '../../rules/states.ts';
import { asWorker } from '../access/admission.ts';
import { refuse } from '../access/refusals.ts';
import { noteCall } from '../dispatches/calls.ts';
import { markShown, unshownFailure } from '../dispatches/failed-checks.ts';
import type { Handlers } from '../rpc/call.ts';
import { briefText } from '../views/brief.ts';
import { dispatchView } from '../views/dispatches.ts';

export const briefHandlers: Handlers<keyof typeof briefMethods> = {
  brief(call, stated) {
    const { ctx, method } = call;
    return call.until([call.actor.caller.worker?.id ?? 'any'], stated.timeoutMs, (actor, isLast) =>
      asWorker(ctx, actor, { method, stated }, (workerId, target): Result<'brief'> | SaidsoError | undefined => {
        // Waits for the next dispatch only if none was named, because a dispatch that has ended never becomes active again.
        if (stated.wait && !stated.dispatch && target?.endedAt !== null) return isLast ? { dispatch: null, text: '' } : undefined;
        if (!target) return refuse(ctx, actor, { method, stated }, { verdict: 'refused', ground: 'no_dispatch', target });
        if (admitsCalls(target.state)) {
          noteCall(ctx, actor, target);
          markShown(ctx, workerId, [unshownFailure(ctx, target)?.id ?? []].flat());
        }
        const dispatch = dispatchView(ctx, target.id);
        return { dispatch, text: briefText(ctx, dispatch, { unread: ctx.store.messages.unreadCount(workerId) }) };
      }),
    );
  },

  whoami(call) {
    const { runs } = call.ctx.store;
    return call.step(({ caller }) => {
      const worker = nearestWorker(caller);
      const runId = worker?.runId ?? caller.runs[0];
      return {
        role: caller.role,
        worker: worker?.name ?? null,
        run: runId === undefined ? null : runs.get(runId).name,
        coordinates: caller.runs.filter((id) => owns(caller, id)).map((id) => runs.get(id).name),
        operates: caller.operates.map((id) => runs.get(id).name),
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
