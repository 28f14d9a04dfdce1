// Finds what an idle agent should be woken for.
import { plural } from '../../text/quote.ts';
import { homeFlag } from '../briefing.ts';
import type { Call } from '../call.ts';
import { giveAnswers, giveBrief, isUnbriefed, openDispatch, type Told, withMail } from './news.ts';
import { resumeWork } from './turns.ts';

export function newsForWorker(call: Call, workerId: string): Told | undefined {
  const { agents, messages } = call.store;
  const agent = agents.of(workerId);
  if (!agent?.isAtPrompt) return undefined;
  const dispatch = openDispatch(call, workerId);
  const sections = dispatch ? (isUnbriefed(call, dispatch) ? [giveBrief(call, dispatch)] : giveAnswers(call, dispatch)) : [];
  const told = withMail(call, workerId, sections);
  // Mail that is too long to pass on stays unread, and must not wake the agent after every turn.
  const hasNewMail = told.messages.length > 0 || messages.unread(workerId).some(({ sentAt }) => sentAt >= agent.activitySince);
  if (sections.length === 0 && !hasNewMail) return undefined;
  resumeWork(call, workerId);
  return told;
}

/** Only points to the events: the cursor moves when `wait` has returned them. */
export function newsForCoordinator({ caller, store, daemon }: Call): Told | undefined {
  const { announced } = daemon.sleepers;
  const lines = caller.runs.flatMap((id) => {
    const { cursor, name } = store.runs.get(id);
    const last = store.journal.lastEventSeq(id);
    if (last <= Math.max(cursor, announced.get(id) ?? 0)) return [];
    announced.set(id, last);
    const events = store.journal.events(id, cursor);
    const gist = events.slice(0, 10).map(({ type, worker }) => (worker ? `${type} from ${worker}` : type));
    return `Your saidso run ${name} has ${plural(events.length, 'event')}: ${gist.join(', ')}. Use the wait tool, or: saidso wait --run ${id}${homeFlag(daemon.home)}`;
  });
  return lines.length > 0 ? { text: lines.slice(0, 5).join('\n'), messages: [] } : undefined;
}
