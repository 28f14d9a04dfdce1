// Reminds a coordinating agent of its runs after it has lost its context.

import { adviceText } from '../../../protocol/commands.ts';
import type { Params } from '../../../protocol/methods.ts';
import type { Need } from '../../../protocol/needs.ts';
import type { Ancestor } from '../../rules/process.ts';
import type { RunRow } from '../../store/runs.ts';
import { describeNeed, mainRemedy, remedyCommand, subjectOf } from '../../text/needs.ts';
import { plural } from '../../text/plural.ts';
import { cursorOf } from '../access/operators.ts';
import type { Context, Requester } from '../context.ts';
import { alarmsOf } from '../views/alarms.ts';
import { homeFlag } from '../views/brief.ts';
import { needsOf } from '../views/needs.ts';
import { isOwnerAlive } from '../views/rows.ts';
import { TaskViews } from '../views/tasks.ts';
import type { HookReply } from './news.ts';
import { PerProcess } from './per-process.ts';
import { Ruler } from './ruler.ts';

type Hook = Params<'agent_hook'>;

const MAX_RUNS = 3;
const MAX_LISTED = 8;
const GIST_SIZE = 200;
/** If the hook's reply has less room left than this, the recap waits for the next hook. */
const LEAST_ROOM = 2000;

function listed(lines: string[]): string[] {
  const shown = lines.slice(0, MAX_LISTED).map((line) => `- ${line}`);
  return lines.length > MAX_LISTED ? [...shown, '- and more'] : shown;
}

function recapOf(ctx: Context, { id, name }: RunRow, heading: string, cursor: number, ruler: Ruler): string {
  const { tasks, dispatches, workers, agents, journal } = ctx.store;
  const gist = (text: string): string => JSON.stringify(ruler.cut(text, GIST_SIZE, '…'));
  const plans = [new TaskViews(ctx).planOf(id) ?? []].flat();
  // Alarms are listed from the start of the run, because the agent has forgotten those that it had read.
  const needs = needsOf(ctx, dispatches.active(id), { plans, alarms: alarmsOf(ctx, id, 0).reverse() });
  const describe = (need: Need): string => {
    const remedy = mainRemedy(need);
    return `${subjectOf(need)} ${describeNeed({ ...need, options: [] }, gist)}${remedy ? `: ${adviceText(remedyCommand(need, remedy, false))}` : ''}`;
  };
  // Each kind is cut short apart, so that a flood of one hides none of another.
  const kinds = [...new Set(needs.map(({ type }) => type))].sort((a, b) => Number(b === 'question') - Number(a === 'question'));
  const counts = Object.entries(tasks.counts(id)).map(([state, count]) => `${count} ${state}`);
  const active = dispatches.active(id).map(({ workerId, state }) => {
    const activity = state === 'ready' ? agents.of(workerId)?.activity : undefined;
    return `${workers.get(workerId).name} (${activity ?? state})`;
  });
  const unread = journal.lastEventSeq(id) > cursor;
  return [
    `${heading} saidso run ${name} (${id}).`,
    ...kinds.flatMap((kind) => listed(needs.filter(({ type }) => type === kind).map(describe))),
    counts.length > 0 && `Tasks: ${counts.join(', ')}.`,
    active.length === 0
      ? 'No dispatch is active.'
      : `${plural(active.length, 'worker')} with a task: ${active.slice(0, 4 * MAX_LISTED).join(', ')}.`,
    `${unread ? 'It has unread events. ' : ''}Go on with the tools wait, status and results, or: saidso wait --run ${id}${homeFlag(ctx.home)}`,
  ]
    .filter(Boolean)
    .join('\n');
}

function withRecaps(reply: HookReply, recaps: string[], ruler: Ruler): HookReply {
  if (recaps.length === 0) return reply;
  const recap = ruler.cut(recaps.join('\n\n'), ruler.roomAfter(reply.text ?? ''), '\n[Cut short here. See status.]');
  return { ...reply, text: [reply.text, recap].filter(Boolean).join('\n\n') };
}

/** Remembers which agents are due a recap. Gemini CLI has no hook after a compaction, so its recap waits for a later hook. */
export class Recaps {
  readonly #memories = new PerProcess(() => ({ isDue: false, contextTokens: 0 }));

  /** Adds a recap to the reply if one is due. The hook must come from a coordinator's or an operator's own agent. */
  add(ctx: Context, actor: Requester, agent: Pick<Ancestor, 'pid' | 'incarnation'>, hook: Hook, reply: HookReply): HookReply {
    const { runs } = ctx.store;
    const { caller } = actor;
    const own = caller.runs.slice(0, MAX_RUNS).map((id) => runs.get(id));
    const session = hook.session ?? hook.hint?.session;
    for (const { id, owner, ownerSession } of own)
      if (session && owner === caller.decidedBy?.incarnation && ownerSession !== session) runs.setSession(id, session);
    const memory = this.#memories.of(ctx.processes, agent);
    const contextTokens = hook.contextTokens ?? memory.contextTokens;
    memory.isDue ||= hook.moment === 'start' || hook.moment === 'compacting' || contextTokens < memory.contextTokens;
    memory.contextTokens = contextTokens;
    const ruler = new Ruler(hook.agent);
    const hasRoom = ruler.roomAfter(reply.text ?? '') >= LEAST_ROOM;
    if (!memory.isDue || !['start', 'prompt', 'after_tool'].includes(hook.moment) || !hasRoom) return reply;
    memory.isDue = false;
    const recaps = own.map((run) => recapOf(ctx, run, 'You coordinate', cursorOf(ctx, actor, run.id), ruler));
    return withRecaps(reply, recaps, ruler);
  }
}

/**
 * Tells a resumed session of the ownerless runs that it coordinated, and how to take them over. It is a new process, and a
 * session id proves nothing, so it is not given them.
 */
export function recapForResumed(ctx: Context, { agent, moment, session, subagent }: Hook, reply: HookReply): HookReply {
  const { runs, tasks, dispatches } = ctx.store;
  if (moment !== 'start' || !session || subagent) return reply;
  const ruler = new Ruler(agent);
  const left = runs
    .ofSession(session)
    .filter((run) => !isOwnerAlive(ctx, run) && (tasks.count(run.id) > 0 || dispatches.active(run.id).length > 0))
    .slice(0, MAX_RUNS)
    .map((run) => {
      const takeover = `It has no coordinator now. First use the tool run_takeover, or: saidso run takeover ${run.id}${homeFlag(ctx.home)}`;
      return recapOf(ctx, run, 'This session coordinated', run.cursor, ruler).replace('\n', () => ` ${takeover}\n`);
    });
  return withRecaps(reply, left, ruler);
}
