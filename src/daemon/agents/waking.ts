// Finds what an idle agent should be woken for.

import { plural } from '../../text/quote.ts';
import { cursorOf } from '../access/operators.ts';
import type { Context, Requester } from '../context.ts';
import { homeFlag } from '../dispatches/brief.ts';
import { giveAnswers, giveBrief, type HookReply, isUnbriefed, openDispatch, withMail } from './news.ts';
import type { Sleepers } from './sleepers.ts';
import { resumeWork } from './turns.ts';

export function newsForWorker(ctx: Context, actor: Requester, workerId: string): HookReply | undefined {
  const { agents, messages } = ctx.store;
  const agent = agents.of(workerId);
  if (!agent?.isAtPrompt) return undefined;
  const dispatch = openDispatch(ctx, workerId);
  const sections = dispatch ? (isUnbriefed(ctx, dispatch) ? [giveBrief(ctx, actor, dispatch)] : giveAnswers(ctx, dispatch)) : [];
  const reply = withMail(ctx, workerId, sections);
  // Mail that is too long to pass on stays unread, and must not wake the agent after every turn.
  const hasNewMail = reply.messages.length > 0 || messages.unread(workerId).some(({ sentAt }) => sentAt >= agent.activitySince);
  if (sections.length === 0 && !hasNewMail) return undefined;
  resumeWork(ctx, actor, workerId);
  return reply;
}

/** Only points to the events: the cursor moves when `wait` has returned them. */
export function newsForCoordinator(ctx: Context, actor: Requester, { announced }: Sleepers): HookReply | undefined {
  const { store } = ctx;
  const { caller } = actor;
  const lines = caller.runs.flatMap((id) => {
    const [{ name }, cursor] = [store.runs.get(id), cursorOf(ctx, actor, id)];
    const reader = `${id} ${caller.decidedBy?.incarnation}`;
    const last = store.journal.lastEventSeq(id);
    if (last <= Math.max(cursor, announced.get(reader) ?? 0)) return [];
    announced.set(reader, last);
    const events = store.journal.events(id, cursor, 'short');
    const gist = events.slice(0, 10).map(({ type, worker }) => (worker ? `${type} from ${worker}` : type));
    return `Your saidso run ${name} has ${plural(events.length, 'event')}: ${gist.join(', ')}. Use the wait tool, or: saidso wait --run ${id}${homeFlag(ctx.home)}`;
  });
  return lines.length > 0 ? { text: lines.slice(0, 5).join('\n'), messages: [] } : undefined;
}
