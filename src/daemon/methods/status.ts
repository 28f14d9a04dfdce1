import { adviceText } from '../../../protocol/commands.ts';
import { describeFlaws, RESTART_ADVICE } from '../../../protocol/flaws.ts';
import { DEFAULTS, LIMITS } from '../../../protocol/limits.ts';
import type { statusMethods } from '../../../protocol/methods/status.ts';
import type { Result } from '../../../protocol/methods.ts';
import type { Run } from '../../../protocol/objects.ts';
import type { RunRow } from '../../store/runs.ts';
import { withWarning } from '../../text/warning.ts';
import { joinCommand, requiredPin } from '../access/advice.ts';
import { findDispatch, readableRun } from '../access/lookup.ts';
import { cursorOf } from '../access/operators.ts';
import { otherRunsView } from '../access/other-runs.ts';
import type { Context, Requester } from '../context.ts';
import type { Handlers } from '../rpc/call.ts';
import { alarmsOf } from '../views/alarms.ts';
import { dispatchView } from '../views/dispatches.ts';
import { isOwnerAlive, worktreeView } from '../views/rows.ts';
import { totalsOf } from '../views/spending.ts';
import { statusView } from '../views/status.ts';
import { TaskViews } from '../views/tasks.ts';
import { formatAdvice } from '../wording/commands.ts';

function asSeenBy(ctx: Context, actor: Requester, runs: Run[]): Pick<Result<'status'>, 'yours' | 'joins' | 'alarms'> {
  const { runs: yours } = actor.caller;
  const rows = runs.map(({ id }) => ctx.store.runs.get(id));
  // An operator's cursor counts only if the coordinator has gone.
  const readUpTo = (run: RunRow): number => Math.max(run.cursor, isOwnerAlive(ctx, run) ? 0 : cursorOf(ctx, actor, run.id));
  return {
    yours,
    joins: rows.flatMap((run) => {
      const command = !yours.includes(run.id) && joinCommand(ctx, actor, run);
      return command ? { run: run.id, command: adviceText(command), pin: Number(requiredPin(actor)) || undefined } : [];
    }),
    alarms: rows.flatMap((run) => (run.remoteId === null ? alarmsOf(ctx, run.id, readUpTo(run)) : [])),
  };
}

export const statusHandlers: Handlers<keyof typeof statusMethods> = {
  status(call, { run, all = false, finished = LIMITS.finishedInStatus, changedSince, timeoutMs = DEFAULTS.waitTimeoutMs }) {
    const { ctx, services, form } = call;
    return call.until(['any'], timeoutMs, (actor, isLast) => {
      const revision = `${process.pid}.${ctx.store.db.commits}.${services.owners.deaths}`;
      if (revision === changedSince && !isLast) return undefined;
      const flaws = describeFlaws(services.eligibility.flawsFor(actor.pid));
      const status = statusView(ctx, { run: readableRun(ctx, actor, run), all, finished, form });
      const shown = [...status.runs, ...status.subruns.map((subrun) => subrun.run)];
      services.owners.follow(shown);
      const plans = shown.flatMap(({ id }) => new TaskViews(ctx).planOf(id) ?? []);
      return withWarning(
        {
          ...status,
          ...asSeenBy(ctx, actor, shown),
          ...(plans.length > 0 && { plans }),
          totals: shown.map(({ id }) => totalsOf(ctx, id)),
          otherRuns: status.run || all ? undefined : otherRunsView(ctx, actor),
          revision,
          lastSeq: ctx.store.journal.lastSeq(),
        },
        flaws && `${flaws} ${formatAdvice(ctx.home, RESTART_ADVICE)}`,
      );
    });
  },

  dispatch_show(call, { dispatch, run }) {
    const { ctx, form } = call;
    return call.step((actor) => {
      const view = dispatchView(ctx, findDispatch(ctx, actor, dispatch, () => readableRun(ctx, actor, run)).id, form);
      const isCut = view.abridged && form === 'whole';
      const cut = `Its texts exceed ${LIMITS.wholeTextBytes} bytes in all, so all but the task and the report are cut short. The log has them whole.`;
      return {
        dispatch: view,
        worktree: worktreeView(ctx.store.workers.get(view.workerId)) ?? undefined,
        warning: isCut ? cut : undefined,
      };
    });
  },
};
