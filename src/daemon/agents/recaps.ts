// Reminds a coordinating agent of its runs after it has lost its context.

import { adviceText } from '../../../protocol/commands.ts';
import type { Params } from '../../../protocol/methods.ts';
import type { Need } from '../../../protocol/needs.ts';
import type { Ancestor } from '../../rules/process.ts';
import type { RunRow } from '../../store/runs.ts';
import { describeNeed, mainRemedy, remedyCommand, subjectOf } from '../../text/needs.ts';
import { listCounts, plural } from '../../text/plural.ts';
import { cursorOf } from '../access/operators.ts';
import type { Context, Requester } from '../context.ts';
import { alarmsOf } from '../views/alarms.ts';
import { homeFlag } from '../views/brief.ts';
import { needsOf } from '../views/needs.ts';
import { isOwnerAlive } from '../views/rows.ts';
import { TaskViews } from '../views/tasks.ts';
import { HookTextSizer } from './hook-text-sizer.ts';
import type { HookReply } from './news.ts';
import { PerProcess } from './per-process.ts';

type Hook = Params<'agent_hook'>;

const MAX_RUNS = 3;
const MAX_LISTED = 8;
const EXCERPT_SIZE = 200;
/** If the hook's reply has less room left than this, the recap waits for the next hook. */
const MIN_ROOM = 2000;

function listed(lines: string[]): string[] {
  const shown = lines.slice(0, MAX_LISTED).map((line) => `- ${line}`);
  return lines.length > MAX_LISTED ? [...shown, '- and more'] : shown;
}

function recapOf(ctx: Context, { id, name }: RunRow, heading: string, cursor: number, sizer: HookTextSizer): string {
  const { tasks, dispatches, workers, agents, journal } = ctx.store;
  const excerpt = (text: string): string => JSON.stringify(sizer.cut(text, EXCERPT_SIZE, '…'));
  const plans = [new TaskViews(ctx).planOf(id) ?? []].flat();
  // List alarms from the start of the run, because the agent has forgotten even the ones that it read.
  const needs = needsOf(ctx, dispatches.active(id), { plans, alarms: alarmsOf(ctx, id, 0).reverse() });
  const describe = (need: Need): string => {
    const remedy = mainRemedy(need);
    return `${subjectOf(need)} ${describeNeed({ ...need, options: [] }, excerpt)}${remedy ? `: ${adviceText(remedyCommand(need, remedy, false))}` : ''}`;
  };
  // Each kind of need is truncated separately, so that a flood of one kind cannot hide another.
  const kinds = [...new Set(needs.map(({ type }) => type))].sort((a, b) => Number(b === 'question') - Number(a === 'question'));
  const counts = listCounts(tasks.counts(id));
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

function withRecaps(reply: HookReply, recaps: string[], sizer: HookTextSizer): HookReply {
  if (recaps.length === 0) return reply;
  const recap = sizer.cut(recaps.join('\n\n'), sizer.roomAfter(reply.text ?? ''), '\n[Cut short here. See status.]');
  return { ...reply, text: [reply.text, recap].filter(Boolean).join('\n\n') };
}

/** Remembers which agents are due a recap. Gemini CLI has no hook after a compaction, so its recap waits for a later hook. */
export class Recaps {
  readonly #states = new PerProcess(() => ({ isDue: false, contextTokens: 0 }));

  /** Adds a recap to the reply if one is due. The hook must come from a coordinator's or an operator's own agent. */
  add(ctx: Context, actor: Requester, agent: Pick<Ancestor, 'pid' | 'incarnation'>, hook: Hook, reply: HookReply): HookReply {
    const { runs } = ctx.store;
    const { caller } = actor;
    const own = caller.runs.slice(0, MAX_RUNS).map((id) => runs.get(id));
    const session = hook.session ?? hook.hint?.session;
    for (const { id, owner, ownerSession } of own)
      if (session && owner === caller.decidedBy?.incarnation && ownerSession !== session) runs.setSession(id, session);
    const state = this.#states.of(ctx.processes, agent);
    const contextTokens = hook.contextTokens ?? state.contextTokens;
    state.isDue ||= hook.moment === 'start' || hook.moment === 'compacting' || contextTokens < state.contextTokens;
    state.contextTokens = contextTokens;
    const sizer = new HookTextSizer(hook.agent);
    const hasRoom = sizer.roomAfter(reply.text ?? '') >= MIN_ROOM;
    if (!state.isDue || !['start', 'prompt', 'after_tool'].includes(hook.moment) || !hasRoom) return reply;
    state.isDue = false;
    const recaps = own.map((run) => recapOf(ctx, run, 'You coordinate', cursorOf(ctx, actor, run.id), sizer));
    return withRecaps(reply, recaps, sizer);
  }
}

/**
 * Tells a resumed session about the runs that it coordinated and that have no coordinator, and how to take them over. The runs
 * are not handed over automatically, because this is a new process and a session id proves nothing.
 */
export function recapForResumed(ctx: Context, { agent, moment, session, subagent }: Hook, reply: HookReply): HookReply {
  const { runs, tasks, dispatches } = ctx.store;
  if (moment !== 'start' || !session || subagent) return reply;
  const sizer = new HookTextSizer(agent);
  const left = runs
    .ofSession(session)
    .filter((run) => !isOwnerAlive(ctx, run) && (tasks.count(run.id) > 0 || dispatches.active(run.id).length > 0))
    .slice(0, MAX_RUNS)
    .map((run) => {
      const takeover = `It has no coordinator now. First use the tool run_takeover, or: saidso run takeover ${run.id}${homeFlag(ctx.home)}`;
      return recapOf(ctx, run, 'This session coordinated', run.cursor, sizer).replace('\n', () => ` ${takeover}\n`);
    });
  return withRecaps(reply, left, sizer);
}
