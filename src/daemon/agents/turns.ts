// Updates a worker at each hook of its agent's turn, and builds the hook's reply.

import { hash } from 'node:crypto';
import type { Params } from '../../../protocol/methods.ts';
import type { DispatchRow } from '../../store/dispatches.ts';
import type { Actor, Context, Requester } from '../context.ts';
import { noteActivity, noteCall, noteSignOfLife } from '../dispatches/calls.ts';
import type { HookReply, Section } from './news.ts';
import { EMPTY_REPLY, giveAnswers, giveBrief, giveFailure, isUnbriefed, openDispatch, withMail } from './news.ts';
import { giveReminder, markReminderIfNew } from './reminders.ts';

type Hook = Params<'agent_hook'>;

export function resumeWork(ctx: Context, actor: Requester, workerId: string): void {
  ctx.store.agents.set(workerId, { isAtPrompt: 0 });
  noteActivity(ctx, actor, workerId, 'working');
}

export function markIdle(
  ctx: Context,
  actor: Actor,
  workerId: string,
  { cause = 'no_report', lastMessage }: Pick<Hook, 'cause' | 'lastMessage'>,
): HookReply {
  ctx.store.agents.set(workerId, { isAtPrompt: 1 });
  noteActivity(ctx, actor, workerId, 'idle', { cause, lastMessage });
  return EMPTY_REPLY;
}

/** Whether the agent is at its prompt, where it can be woken, while its background tasks still run. */
function isPaused({ store }: Context, workerId: string): boolean {
  const agent = store.agents.of(workerId);
  return agent?.isAtPrompt === 1 && agent.activity === 'working';
}

/** A headless agent is denied at once and keeps working. The coordinator is told once of each distinct tool call. */
function askPermission(ctx: Context, actor: Requester, workerId: string, { tool, command }: Hook, isHeadless: boolean): void {
  if (!isHeadless) noteActivity(ctx, actor, workerId, 'awaiting_permission', { tool, command });
  else if (
    ctx.store.agents.markNoticeIfNew(
      workerId,
      `denied ${hash('sha256', `${openDispatch(ctx, workerId)?.id} ${tool} ${command}`)}`,
    )
  )
    noteActivity(ctx, actor, workerId, 'working', { tool, command, denied: true });
}

function noteContextSize({ store }: Context, workerId: string, contextTokens: number | undefined): void {
  if (contextTokens === undefined) return;
  const hasShrunk = contextTokens < (store.agents.of(workerId)?.contextTokens ?? 0);
  store.agents.set(workerId, { contextTokens, ...(hasShrunk && { needsBrief: 1 }) });
}

function stopNotice({ store }: Context, dispatch: DispatchRow): string[] {
  const isNews = dispatch.state === 'stop_unknown' && store.agents.markNoticeIfNew(dispatch.workerId, `stop ${dispatch.id}`);
  return isNews ? [`The coordinator has asked you to stop work on dispatch ${dispatch.id}.`] : [];
}

function afterTool(ctx: Context, actor: Requester, workerId: string, hook: Hook, isFirstHook: boolean): HookReply {
  const { store } = ctx;
  const dispatch = openDispatch(ctx, workerId);
  if (hook.subagent) {
    // A subagent's tool call counts as a heartbeat, but the brief and the mail are for the main agent.
    if (dispatch) noteSignOfLife(ctx, dispatch, {});
    if (store.agents.of(workerId)?.activity === 'awaiting_permission') noteActivity(ctx, actor, workerId, 'working');
    return EMPTY_REPLY;
  }
  resumeWork(ctx, actor, workerId);
  if (!dispatch) return withMail(ctx, workerId, []);
  // If a launched agent's first hook follows a tool call, its launch command has already given it the first task.
  const cameWithTask = isFirstHook && store.workers.get(workerId).launched === 1 && !store.dispatches.hasSeveral(workerId);
  const sections =
    isUnbriefed(ctx, dispatch) && !cameWithTask
      ? [giveBrief(ctx, actor, dispatch)]
      : [...stopNotice(ctx, dispatch), ...giveFailure(ctx, dispatch)];
  noteCall(ctx, actor, store.dispatches.get(dispatch.id), {});
  return withMail(ctx, workerId, sections);
}

function beforeTurn(ctx: Context, actor: Requester, workerId: string, hook: Hook): HookReply {
  const dispatch = openDispatch(ctx, workerId);
  resumeWork(ctx, actor, workerId);
  if (!dispatch) return withMail(ctx, workerId, []);
  const brief = hook.moment === 'start' || isUnbriefed(ctx, dispatch) ? [giveBrief(ctx, actor, dispatch)] : [];
  noteSignOfLife(ctx, dispatch);
  return withMail(ctx, workerId, brief.length > 0 ? brief : giveAnswers(ctx, dispatch));
}

/** Each reason to keep a turn going applies only once, so no agent is trapped in a loop. */
function atTurnEnd(ctx: Context, actor: Requester, workerId: string, hook: Hook): HookReply {
  const { dispatches } = ctx.store;
  const dispatch = openDispatch(ctx, workerId);
  const sections: Section[] = [];
  if (dispatch) {
    const isNextTask = dispatch.state !== 'ready' && dispatches.hasSeveral(workerId);
    if (isUnbriefed(ctx, dispatch) && (!hook.continued || isNextTask)) {
      if (!isNextTask) markReminderIfNew(ctx, dispatch);
      sections.push(giveBrief(ctx, actor, dispatch));
    } else {
      sections.push(...giveAnswers(ctx, dispatch));
      if (sections.length === 0 && !hook.paused) sections.push(...giveReminder(ctx, dispatch, hook));
      noteSignOfLife(ctx, dispatch);
    }
  }
  const reply = withMail(ctx, workerId, sections);
  const isOver = sections.length === 0 && reply.messages.length === 0;
  if (isOver && !hook.paused) return markIdle(ctx, actor, workerId, hook);
  resumeWork(ctx, actor, workerId);
  if (isOver) ctx.store.agents.set(workerId, { isAtPrompt: 1 });
  return isOver ? EMPTY_REPLY : reply;
}

export function handleWorkerHook(
  ctx: Context,
  actor: Requester,
  workerId: string,
  hook: Hook,
  { isFirstHook, isHeadless }: { isFirstHook: boolean; isHeadless(): boolean },
): HookReply {
  noteContextSize(ctx, workerId, hook.contextTokens);
  if (hook.moment === 'after_tool') return afterTool(ctx, actor, workerId, hook, isFirstHook);
  if (hook.moment === 'permission') askPermission(ctx, actor, workerId, hook, isHeadless());
  if (hook.subagent) return EMPTY_REPLY;
  if (hook.moment === 'start' || hook.moment === 'prompt') return beforeTurn(ctx, actor, workerId, hook);
  if (hook.moment === 'turn_end') return atTurnEnd(ctx, actor, workerId, hook);
  if (hook.moment === 'at_prompt' && (hook.cause || !isPaused(ctx, workerId))) return markIdle(ctx, actor, workerId, hook);
  if (hook.moment === 'compacting') ctx.store.agents.set(workerId, { needsBrief: 1 });
  return EMPTY_REPLY;
}
