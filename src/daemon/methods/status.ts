import { describeFlaws, RESTART_ADVICE } from '../../../protocol/flaws.ts';
import { DEFAULTS, LIMITS } from '../../../protocol/limits.ts';
import type { statusMethods } from '../../../protocol/methods/status.ts';
import { findDispatch, readableRun } from '../access/lookup.ts';
import { dispatchView } from '../ledger/dispatch-views.ts';
import { statusView } from '../ledger/status-views.ts';
import { type Handlers, withWarning } from '../rpc/call.ts';

export const statusHandlers: Handlers<keyof typeof statusMethods> = {
  status(call, { run, all = false, finished = LIMITS.finishedInStatus, changedSince, timeoutMs = DEFAULTS.waitTimeoutMs }) {
    const { ctx, services, form } = call;
    return call.until(['any'], timeoutMs, (actor, isLast) => {
      const revision = `${process.pid}.${ctx.store.db.commits}`;
      if (revision === changedSince && !isLast) return undefined;
      const flaws = describeFlaws(services.fitness.flawsFor(actor.pid));
      const status = statusView(ctx, { run: readableRun(ctx, actor, run), all, finished, form });
      return withWarning({ ...status, yours: actor.caller.runs, revision }, flaws && `${flaws} ${RESTART_ADVICE}`);
    });
  },

  dispatch_show(call, { dispatch, run }) {
    const { ctx, form } = call;
    return call.step((actor) => ({
      dispatch: dispatchView(ctx, findDispatch(ctx, actor, dispatch, () => readableRun(ctx, actor, run)).id, form),
    }));
  },
};
