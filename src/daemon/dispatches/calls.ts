// What it means for a dispatch that its worker has been heard from.

import type { Activity } from '../../../protocol/agents.ts';
import { nextState } from '../../rules/states.ts';
import type { DispatchRow } from '../../store/dispatches.ts';
import type { Actor, Context } from '../context.ts';
import { type Circumstances, detailOf } from '../ledger/agents.ts';
import { record } from '../ledger/record.ts';

/** A call that is also a heartbeat. With no phase, the last one stands. */
export interface Beat {
  phase?: string | undefined;
}

export function noteSignOfLife({ heartbeats }: Context, dispatch: DispatchRow, beat?: Beat): void {
  const { lastHeartbeatAt, phase } = heartbeats.of(dispatch);
  const now = Date.now();
  heartbeats.set(dispatch, { lastCallAt: now, lastHeartbeatAt: beat ? now : lastHeartbeatAt, phase: beat?.phase ?? phase });
}

/** Records a change in what the agent is doing. A worker that no agent has spoken for has none. */
export function noteActivity(
  ctx: Context,
  actor: Actor,
  workerId: string,
  activity: Activity,
  circumstances: Circumstances = {},
): void {
  const { agents, dispatches } = ctx.store;
  const agent = agents.of(workerId);
  // One request for permission can follow another with nothing in between.
  const isNewCall = circumstances.denied || (circumstances.tool !== undefined && detailOf(circumstances) !== agent?.detail);
  if (!agent || (agent.activity === activity && !isNewCall)) return;
  const dispatch = dispatches.activeOf(workerId)?.id ?? null;
  record(ctx, actor, workerId, { type: 'agent_activity', activity, dispatch, ...circumstances });
}

/** Returns the dispatch as it is now. */
export function noteCall(ctx: Context, actor: Actor, dispatch: DispatchRow, beat?: Beat): DispatchRow {
  noteActivity(ctx, actor, dispatch.workerId, 'working');
  noteSignOfLife(ctx, dispatch, beat);
  if (!nextState(dispatch.state, 'called')) return dispatch;
  record(ctx, actor, dispatch.workerId, { type: 'called', dispatch: dispatch.id });
  return ctx.store.dispatches.get(dispatch.id);
}
