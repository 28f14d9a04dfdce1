// Updates a dispatch when its worker calls in.

import type { Activity } from '../../../protocol/agents.ts';
import { nextState } from '../../rules/states.ts';
import type { DispatchRow } from '../../store/dispatches.ts';
import type { Actor, Context } from '../context.ts';
import { type ActivityDetails, detailOf } from '../ledger/agents.ts';
import { record } from '../ledger/record.ts';

/** Marks a call as a heartbeat. Without a phase, the previous phase is kept. */
export interface Beat {
  phase?: string | undefined;
}

export function noteSignOfLife({ heartbeats }: Context, dispatch: DispatchRow, beat?: Beat): void {
  const { lastHeartbeatAt, phase } = heartbeats.of(dispatch);
  const now = Date.now();
  heartbeats.set(dispatch, { lastCallAt: now, lastHeartbeatAt: beat ? now : lastHeartbeatAt, phase: beat?.phase ?? phase });
}

/** Records a change in the agent's activity. Does nothing for a worker with no known agent. */
export function noteActivity(
  ctx: Context,
  actor: Actor,
  workerId: string,
  activity: Activity,
  details: ActivityDetails = {},
): void {
  const { agents, dispatches } = ctx.store;
  const agent = agents.of(workerId);
  // Two permission requests can come in a row, with no change of activity between them.
  const isNewCall = details.denied || (details.tool !== undefined && detailOf(details) !== agent?.detail);
  if (!agent || (agent.activity === activity && !isNewCall)) return;
  const dispatch = dispatches.activeOf(workerId)?.id ?? null;
  record(ctx, actor, workerId, { type: 'agent_activity', activity, dispatch, ...details });
}

/** Records a call from the worker, and returns the updated dispatch. */
export function noteCall(ctx: Context, actor: Actor, dispatch: DispatchRow, beat?: Beat): DispatchRow {
  noteActivity(ctx, actor, dispatch.workerId, 'working');
  noteSignOfLife(ctx, dispatch, beat);
  if (!nextState(dispatch.state, 'called')) return dispatch;
  record(ctx, actor, dispatch.workerId, { type: 'called', dispatch: dispatch.id });
  return ctx.store.dispatches.get(dispatch.id);
}
