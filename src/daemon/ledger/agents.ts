import { admitsCalls } from '../../rules/states.ts';
import { openClaimOf } from './claim-rows.ts';
import type { Appliers } from './entry.ts';

export const agentAppliers: Appliers<'agent_seen' | 'agent_activity'> = {
  agent_seen(entry, { agent, session, verified }) {
    entry.store.agents.set(entry.worker.id, { name: agent, session, sessionVerified: Number(verified) });
    entry.note('agent_seen', null, { agent, session, verified });
  },

  agent_activity(entry, { activity, dispatch }) {
    const { agents, dispatches } = entry.store;
    agents.set(entry.worker.id, { activity, activitySince: Date.now() });
    if (activity === 'working' || dispatch === null || !admitsCalls(dispatches.get(dispatch).state)) return;
    // It has reported, and the verdict is what the coordinator waits for.
    if (activity === 'idle' && openClaimOf(entry.ctx, dispatches.get(dispatch))) return;
    entry.raise(activity === 'idle' ? 'worker_idle' : 'permission_needed', dispatch, {});
  },
};
