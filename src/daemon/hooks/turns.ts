// What each moment of its agent's turn does to a worker, and what the agent is told.
import type { Params } from '../../../protocol/methods.ts';
import type { DispatchRow } from '../../store/dispatches.ts';
import { noteCall } from '../admitting.ts';
import type { Call } from '../call.ts';
import { noteActivity } from './activity.ts';
import {
  giveAnswers,
  giveBrief,
  isUnbriefed,
  NOTHING,
  openDispatch,
  reminder,
  type Section,
  type Told,
  withMail,
} from './news.ts';

type Hook = Params<'agent_hook'>;

export function resumeWork(call: Call, workerId: string): void {
  call.store.agents.set(workerId, { isAtPrompt: 0 });
  noteActivity(call, workerId, 'working');
}

function rest(call: Call, workerId: string): Told {
  call.store.agents.set(workerId, { isAtPrompt: 1 });
  noteActivity(call, workerId, 'idle');
  return NOTHING;
}

function noteContextSize({ store }: Call, workerId: string, contextTokens: number | undefined): void {
  if (contextTokens === undefined) return;
  const hasShrunk = contextTokens < (store.agents.of(workerId)?.contextTokens ?? 0);
  store.agents.set(workerId, { contextTokens, ...(hasShrunk && { needsBrief: 1 }) });
}

function stopNotice({ store }: Call, dispatch: DispatchRow): string[] {
  const isNews = dispatch.state === 'stop_unknown' && store.agents.isFirstNotice(dispatch.workerId, `stop ${dispatch.id}`);
  return isNews ? [`The coordinator has asked you to stop work on dispatch ${dispatch.id}.`] : [];
}

function afterTool(call: Call, workerId: string, hook: Hook, isFirstHook: boolean): Told {
  const { store, daemon } = call;
  const dispatch = openDispatch(call, workerId);
  if (hook.subagent) {
    // A subagent's work is the worker's, but the task and the mail are for the main agent.
    if (dispatch) daemon.signs.noteHeartbeat(dispatch, undefined);
    if (store.agents.of(workerId)?.activity === 'awaiting_permission') noteActivity(call, workerId, 'working');
    return NOTHING;
  }
  resumeWork(call, workerId);
  if (!dispatch) return withMail(call, workerId, []);
  // An agent that is at work before it has run any start hook got its first task from whoever launched it.
  const cameWithTask = isFirstHook && store.workers.get(workerId).launched === 1 && !store.dispatches.hasSeveral(workerId);
  const sections = isUnbriefed(call, dispatch) && !cameWithTask ? [giveBrief(call, dispatch)] : stopNotice(call, dispatch);
  daemon.signs.noteHeartbeat(noteCall(call, store.dispatches.get(dispatch.id)), undefined);
  return withMail(call, workerId, sections);
}

function beforeTurn(call: Call, workerId: string, hook: Hook): Told {
  const dispatch = openDispatch(call, workerId);
  resumeWork(call, workerId);
  if (!dispatch) return withMail(call, workerId, []);
  const brief = hook.moment === 'start' || isUnbriefed(call, dispatch) ? [giveBrief(call, dispatch)] : [];
  call.daemon.signs.noteCall(dispatch);
  return withMail(call, workerId, brief.length > 0 ? brief : giveAnswers(call, dispatch));
}

/** Each thing that can keep a turn from ending does so once, so no agent is held in a loop. */
function atTurnEnd(call: Call, workerId: string, hook: Hook): Told {
  if (hook.paused) return NOTHING;
  const { agents, dispatches } = call.store;
  const dispatch = openDispatch(call, workerId);
  const sections: Section[] = [];
  if (dispatch) {
    const remind = (): boolean => agents.isFirstNotice(workerId, `reminder ${dispatch.id}`);
    const isNextTask = dispatch.state !== 'ready' && dispatches.hasSeveral(workerId);
    if (isUnbriefed(call, dispatch) && (!hook.continued || isNextTask)) {
      if (!isNextTask) remind();
      sections.push(giveBrief(call, dispatch));
    } else {
      sections.push(...giveAnswers(call, dispatch));
      if (sections.length === 0 && !hook.continued && remind()) sections.push(reminder(call, dispatch));
      call.daemon.signs.noteCall(dispatch);
    }
  }
  const told = withMail(call, workerId, sections);
  if (sections.length === 0 && told.messages.length === 0) return rest(call, workerId);
  resumeWork(call, workerId);
  return told;
}

export function hearWorker(call: Call, workerId: string, hook: Hook, isFirstHook: boolean): Told {
  noteContextSize(call, workerId, hook.contextTokens);
  if (hook.moment === 'after_tool') return afterTool(call, workerId, hook, isFirstHook);
  if (hook.moment === 'permission') noteActivity(call, workerId, 'awaiting_permission');
  if (hook.subagent) return NOTHING;
  if (hook.moment === 'start' || hook.moment === 'prompt') return beforeTurn(call, workerId, hook);
  if (hook.moment === 'turn_end') return atTurnEnd(call, workerId, hook);
  if (hook.moment === 'at_prompt') return rest(call, workerId);
  if (hook.moment === 'compacting') call.store.agents.set(workerId, { needsBrief: 1 });
  return NOTHING;
}
