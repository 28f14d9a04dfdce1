import type { Activity } from '../../../protocol/agents.ts';
import { wakesForMail } from '../../../protocol/agents.ts';
import type { ChangeOf } from '../../../protocol/changes.ts';
import { admitsCalls } from '../../rules/states.ts';
import { openSubmissionOf } from '../views/submissions.ts';
import type { Appliers, Entry } from './entry.ts';

export type ActivityDetails = Omit<ChangeOf<'agent_activity'>, 'type' | 'activity' | 'dispatch'>;

const DETAIL_CHARACTERS = 120;

function endOf(text: string): string {
  return text.length > DETAIL_CHARACTERS ? `…${text.slice(-DETAIL_CHARACTERS).toWellFormed()}` : text;
}

/**
 * What `status` shows of the agent's last message or tool call. The end of each is kept, because a message may end with a
 * question, and two commands may differ only at their ends.
 */
export function detailOf({ lastMessage = '', tool, command = '' }: ActivityDetails): string | null {
  const call = command.slice(0, DETAIL_CHARACTERS) + endOf(command.slice(DETAIL_CHARACTERS));
  return [endOf(lastMessage), tool, call.toWellFormed()].filter(Boolean).join(': ') || null;
}

/** Describes an activity that would explain the dispatch's failure, should it fail. */
function causeIn(activity: Activity, details: ActivityDetails): string | undefined {
  const [{ cause, denied }, detail] = [details, detailOf(details) ?? ''];
  if (denied) return `It was denied ${detail || 'a tool'}`;
  if (activity === 'awaiting_permission') return `It had asked permission for ${detail || 'a tool'}`;
  if (activity !== 'idle' || cause === undefined || ['no_report', 'background'].includes(cause)) return undefined;
  return `Its turn had ended with ${cause}${detail && `: ${detail}`}`;
}

export function canBeWoken({ store, worker }: Entry): boolean {
  const agent = store.agents.of(worker.id);
  return wakesForMail(agent?.name, agent?.cause);
}

export function raiseIdle(entry: Entry, dispatchId: string, ending: Pick<ActivityDetails, 'cause' | 'lastMessage'>): void {
  const needsInject = !canBeWoken(entry) && entry.worker.pane !== null;
  entry.raise('worker_idle', dispatchId, { ...ending, ...(needsInject && { needsInject }) });
}

export const agentAppliers: Appliers<'agent_seen' | 'agent_activity'> = {
  agent_seen(entry, { agent, session, verified }) {
    entry.store.agents.set(entry.worker.id, { name: agent, session, sessionVerified: Number(verified) });
    entry.note('agent_seen', null, { agent, session, verified });
  },

  agent_activity(entry, { activity, dispatch, cause, lastMessage, tool, command, denied }) {
    const { agents, dispatches } = entry.store;
    const detail = denied ? null : detailOf({ lastMessage, tool, command });
    agents.set(entry.worker.id, { activity, activitySince: Date.now(), cause: cause ?? null, detail });
    if (dispatch === null || !admitsCalls(dispatches.get(dispatch).state)) return;
    const lastCause = causeIn(activity, { cause, lastMessage, tool, command, denied });
    if (lastCause) dispatches.update(dispatch, { lastCause });
    if (denied || activity === 'awaiting_permission') entry.raise('permission_needed', dispatch, { tool, command, denied });
    // While a report awaits its verdict, idleness is expected and raises no event.
    else if (activity === 'idle' && !openSubmissionOf(entry.ctx, dispatches.get(dispatch)))
      raiseIdle(entry, dispatch, { cause, lastMessage });
  },
};
