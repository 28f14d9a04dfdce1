import type { Activity } from '../../../protocol/agents.ts';
import type { Call } from '../call.ts';
import { record } from '../ledger/record.ts';

/** Records a change in what the agent is doing. A worker that no agent has spoken for has none. */
export function noteActivity({ daemon, store, actor }: Call, workerId: string, activity: Activity): void {
  const agent = store.agents.of(workerId);
  if (!agent || agent.activity === activity) return;
  const dispatch = store.dispatches.activeOf(workerId)?.id ?? null;
  record(daemon, workerId, { type: 'agent_activity', activity, dispatch }, actor);
}
