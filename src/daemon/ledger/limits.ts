// Records what attempts and runs have spent, and stops an attempt that reaches a limit.

import { DEFAULTS } from '../../../protocol/limits.ts';
import type { Usage } from '../../../protocol/usage.ts';
import { setClock, withUsage } from '../../rules/spending.ts';
import { admitsCalls } from '../../rules/states.ts';
import type { DispatchRow } from '../../store/dispatches.ts';
import { usageOf } from '../../store/readings.ts';
import type { Context } from '../context.ts';
import { openSubmissionOf } from '../views/submissions.ts';
import type { Appliers, Entry } from './entry.ts';
import { pauseForUsageLimit } from './pauses.ts';
import { publish } from './publish.ts';
import { cancelRunsOf } from './runs.ts';

/** Adds an attempt's new usage to its run and that run's ancestors. */
function chargeRuns(ctx: Context, runId: string, after: Usage, before: Usage | null): void {
  const { runs, workers } = ctx.store;
  // A set, because takeovers can create a cycle of runs.
  const ids = new Set([runId]);
  for (const id of ids) {
    const run = runs.get(id);
    runs.update(id, { usage: JSON.stringify(withUsage(usageOf(run), after, before)) });
    publish(ctx, 'spent', id);
    if (run.parentWorkerId !== null) ids.add(workers.get(run.parentWorkerId).runId);
  }
}

export function failAtLimit(entry: Entry, id: string): void {
  const { limitMet, reason } = entry.store.dispatches.get(id);
  if (limitMet && entry.move(id, 'accepted_failed', { settledBy: 'limit' }))
    entry.raise('limit_reached', id, { limit: limitMet, reason: entry.store.texts.read(reason) ?? '' });
}

/** An open question is not enough: it stays open even if the worker has stopped waiting and gone back to work. */
function waitsForAnswer({ store, meters, heartbeats }: Context, dispatch: DispatchRow): boolean {
  const askedAt = store.questions.at('open', dispatch.id).at(-1)?.askedAt;
  if (askedAt === undefined) return false;
  const workedAt = store.agents.of(dispatch.workerId)?.activity === 'idle' ? 0 : (heartbeats.of(dispatch).lastHeartbeatAt ?? 0);
  return workedAt <= Math.max(askedAt, meters.lastAskingAt(dispatch.id));
}

/** Starts or stops an attempt's clock. The clock is stopped while the worker waits for its set-up, an answer or a verdict. */
export function updateAttemptClock(ctx: Context, dispatch: DispatchRow): void {
  const { dispatches, workers } = ctx.store;
  const isWorking =
    admitsCalls(dispatch.state) &&
    workers.get(dispatch.workerId).setup === null &&
    !waitsForAnswer(ctx, dispatch) &&
    !openSubmissionOf(ctx, dispatch);
  const clock = setClock(dispatch, isWorking, Date.now());
  if (clock) dispatches.update(dispatch.id, clock);
}

export const limitAppliers: Appliers<'used' | 'limit_met'> = {
  used({ ctx, store, worker }, { dispatch, usage }) {
    chargeRuns(ctx, worker.runId, usage, usageOf(store.dispatches.get(dispatch)));
    store.dispatches.update(dispatch, { usage: JSON.stringify(usage) });
  },

  limit_met(entry, { dispatch: id, limit, reason, resetsAt, isStopped }) {
    const { ctx, store, worker } = entry;
    const dispatch = store.dispatches.get(id);
    // The home may have ended or begun to stop the dispatch before this observation arrived.
    if (!admitsCalls(dispatch.state)) return;
    entry.note('limit_met', id, { limit, reason });
    store.dispatches.update(id, isStopped ? { limitMet: limit, reason } : { lastCause: reason });
    if (!isStopped) return;
    if (limit === 'usage') pauseForUsageLimit(ctx, dispatch, resetsAt);
    else cancelRunsOf(ctx, worker.id);
    if (!worker.launched) return failAtLimit(entry, id);
    // The dispatch fails only once its processes have exited, so that a retry never runs beside them.
    entry.move(id, 'stop_signalled');
    entry.noteAlive();
    publish(ctx, 'stopping', worker, id, DEFAULTS.stopGraceMs);
  },
};
