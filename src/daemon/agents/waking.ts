// Finds what an idle agent should be woken for.

import { plural } from '../../text/plural.ts';
import { cursorOf } from '../access/operators.ts';
import type { Context, Requester } from '../context.ts';
import { homeFlag } from '../views/brief.ts';
import type { IdleWaits } from './idle-waits.ts';
import { giveAnswers, giveBrief, type HookReply, isUnbriefed, openDispatch, withMail } from './news.ts';
import { resumeWork } from './turns.ts';

/** Any further runs are announced at the next wake-up. */
const MAX_RUNS = 5;
const MAX_EVENTS = 10;

export function newsForWorker(ctx: Context, actor: Requester, workerId: string): HookReply | undefined {
  const { agents, messages } = ctx.store;
  const agent = agents.of(workerId);
  if (!agent?.isAtPrompt) return undefined;
  const dispatch = openDispatch(ctx, workerId);
  const sections = dispatch ? (isUnbriefed(ctx, dispatch) ? [giveBrief(ctx, actor, dispatch)] : giveAnswers(ctx, dispatch)) : [];
  const reply = withMail(ctx, workerId, sections);
  // Mail too long for a hook stays unread, and must not wake the agent after every turn.
  const hasNewMail = reply.messages.length > 0 || messages.unread(workerId).some(({ sentAt }) => sentAt >= agent.activitySince);
  if (sections.length === 0 && !hasNewMail) return undefined;
  resumeWork(ctx, actor, workerId);
  return reply;
}

/** Only summarises the events. The cursor moves when `wait` returns them. */
export function newsForCoordinator(ctx: Context, actor: Requester, idleWaits: IdleWaits): HookReply | undefined {
  const { store } = ctx;
  const { runs, decidedBy } = actor.caller;
  if (runs.length === 0 || !decidedBy) return undefined;
  const announced = idleWaits.announced.of(ctx.processes, decidedBy);
  const lines = runs
    .filter((id) => store.journal.lastEventSeq(id) > Math.max(cursorOf(ctx, actor, id), announced.get(id) ?? 0))
    .slice(0, MAX_RUNS)
    .map((id) => {
      announced.set(id, store.journal.lastEventSeq(id));
      const events = store.journal.events(id, cursorOf(ctx, actor, id), 'short');
      const gist = events.slice(0, MAX_EVENTS).map(({ type, worker }) => (worker ? `${type} from ${worker}` : type));
      return `Your saidso run ${store.runs.get(id).name} has ${plural(events.length, 'event')}: ${gist.join(', ')}. Use the wait tool, or: saidso wait --run ${id}${homeFlag(ctx.home)}`;
    });
  return lines.length > 0 ? { text: lines.join('\n'), messages: [] } : undefined;
}
