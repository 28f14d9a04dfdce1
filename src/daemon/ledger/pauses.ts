// Begins and ends the pauses in a run's launches. src/rules/pauses.ts says how long each is.

import { hasHooks } from '../../../protocol/agents.ts';
import { afterEarlyDeath, afterUsageLimit, EARLY_DEATH_MS, EVERY_AGENT } from '../../rules/pauses.ts';
import { countedTokens } from '../../rules/spending.ts';
import type { DispatchRow } from '../../store/dispatches.ts';
import { usageOf } from '../../store/readings.ts';
import type { Context } from '../context.ts';
import { publish } from './publish.ts';

export function endPause(ctx: Context, runId: string, agent: string): void {
  if (ctx.store.runs.setPause(runId, agent, undefined)) publish(ctx, 'tasks', runId);
}

export function pauseForUsageLimit(
  { store: { runs, tasks } }: Context,
  dispatch: DispatchRow,
  resetsAt: number | undefined,
): void {
  const { agent, runId } = tasks.get(dispatch.taskId);
  if (agent === '') return;
  const hasWorked = countedTokens(usageOf(dispatch)) > 0;
  runs.setPause(runId, agent, afterUsageLimit(runs.pausesOf(runId)[agent], Date.now(), resetsAt, hasWorked));
}

/**
 * Whether the worker has shown that it works. An agent's first hook is not enough: it runs before the model has answered, so it
 * runs even with a bad API key.
 */
export function hasCalledIn({ store, heartbeats }: Context, dispatch: DispatchRow): boolean {
  if (dispatch.state === 'starting' || dispatch.state === 'start_unknown') return false;
  const isHooked = hasHooks(store.tasks.find(dispatch.taskId)?.agent);
  const isJudged = dispatch.settledBy === 'worker' || store.submissions.of(dispatch.id).length > 0;
  return !isHooked || isJudged || heartbeats.of(dispatch).lastHeartbeatAt !== null || countedTokens(usageOf(dispatch)) > 0;
}

/** For a planned task whose worker has exited without a report. `dispatch` is the row from before the exit. */
export function pauseIfDiedEarly(ctx: Context, dispatch: DispatchRow): void {
  const [{ runs }, { runId }, now] = [ctx.store, dispatch, Date.now()];
  // Measure from the end of the set-up, which may be long.
  const begunAt = dispatch.state === 'start_unknown' ? dispatch.createdAt : dispatch.changedAt;
  if (now - begunAt < EARLY_DEATH_MS && !hasCalledIn(ctx, dispatch))
    runs.setPause(runId, EVERY_AGENT, afterEarlyDeath(runs.pausesOf(runId)[EVERY_AGENT], now));
}
