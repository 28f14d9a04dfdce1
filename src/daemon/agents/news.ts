// Builds a hook's reply from what the worker's agent has not seen yet: its brief, answers, failed checks and mail.

import { HOOK_TEXT_SIZE } from '../../../protocol/agents.ts';
import type { Result } from '../../../protocol/methods.ts';
import type { Dispatch } from '../../../protocol/objects.ts';
import { admitsCalls } from '../../rules/states.ts';
import type { DispatchRow } from '../../store/dispatches.ts';
import { plural } from '../../text/plural.ts';
import type { Context, Requester } from '../context.ts';
import { noteCall } from '../dispatches/calls.ts';
import { describeFailure, unshownFailure } from '../dispatches/failed-checks.ts';
import { briefText, homeFlag, questionsOf } from '../views/brief.ts';
import { dispatchView } from '../views/dispatches.ts';
import { HookTextSizer } from './hook-text-sizer.ts';

export type HookReply = Result<'agent_hook'>;

export const EMPTY_REPLY: HookReply = { text: null, messages: [] };

/** Leaves room for the rest of a brief, and for a notice of mail. */
const TASK_SIZE = HOOK_TEXT_SIZE - 2500;
const ANSWER_SIZE = 2000;
/** How much of the end of a failed check's output is shown. Each character may take three bytes. */
const FAILURE_CHARACTERS = 2000;
const NOTICE_SIZE = 300;
const TERM_SIZE = 800;

function sizerFor({ store }: Context, workerId: string): HookTextSizer {
  return new HookTextSizer(store.agents.of(workerId)?.name);
}

function cut(sizer: HookTextSizer, text: string, size: number, rest: string): string {
  return sizer.cut(text, size, `\n[Cut short here. ${rest}]`);
}

/** The dispatch that the worker may still report on. */
export function openDispatch({ store }: Context, workerId: string): DispatchRow | undefined {
  const dispatch = store.dispatches.activeOf(workerId);
  return dispatch && admitsCalls(dispatch.state) ? dispatch : undefined;
}

export function isUnbriefed({ store }: Context, dispatch: DispatchRow): boolean {
  return (
    dispatch.state === 'starting' || dispatch.state === 'start_unknown' || store.agents.of(dispatch.workerId)?.needsBrief === 1
  );
}

/** A brief that fits in a hook. Keeps the reporting instructions whole, and cuts the task, its terms and the questions. */
function shortBrief(ctx: Context, view: Dispatch, sizer: HookTextSizer): string {
  const whole = `Before you start, read all of it with the brief tool, or: saidso brief --dispatch ${view.id}${homeFlag(ctx.home)}`;
  const shortenTo = (size: number) => (text: string) => cut(sizer, text, size, 'See the whole brief.');
  const questions = questionsOf(ctx.home, view).join('\n');
  const terms = [
    questions,
    view.note,
    view.handover,
    view.check?.command,
    view.checks?.at(-1)?.tail,
    JSON.stringify(view.schema),
    ctx.store.workers.get(view.workerId).worktree,
  ];
  const room = terms.reduce(
    (left, term) => (term ? left - Math.min(sizer.sizeOf(term), TERM_SIZE) - NOTICE_SIZE : left),
    TASK_SIZE,
  );
  const task = cut(sizer, view.task, room, whole);
  // The questions also get the room that the task leaves.
  const questionsSize = TERM_SIZE + Math.max(0, room - sizer.sizeOf(task));
  // A long question must not crowd out its answer.
  const asked = questionsOf(ctx.home, view, shortenTo(Math.floor(questionsSize / 2)));
  const newestFirst = ['Your questions, newest first:', ...asked.toReversed()].join('\n');
  return briefText(
    ctx,
    { ...view, task },
    {
      shorten: shortenTo(TERM_SIZE),
      questions: sizer.sizeOf(questions) <= questionsSize ? questions : cut(sizer, newestFirst, questionsSize, whole),
    },
  );
}

export function giveBrief(ctx: Context, actor: Requester, dispatch: DispatchRow): string {
  noteCall(ctx, actor, dispatch);
  ctx.store.agents.set(dispatch.workerId, { needsBrief: 0 });
  const view = dispatchView(ctx, dispatch.id);
  const sizer = sizerFor(ctx, dispatch.workerId);
  const ending = `\nIf you have saidso's MCP tools (worker_done, ask, escalation), use them in place of these commands, with dispatch ${view.id}. Heartbeats and mail are automatic.`;
  const whole = briefText(ctx, view, {}) + ending;
  return sizer.sizeOf(whole) <= HOOK_TEXT_SIZE - NOTICE_SIZE ? whole : shortBrief(ctx, view, sizer) + ending;
}

/** A part of a hook's reply. `question` is the id of the question or submission that the part answers. */
export type Section = string | { text: string; question: string };

export function giveFailure(ctx: Context, dispatch: DispatchRow): Section[] {
  const failure = unshownFailure(ctx, dispatch);
  if (!failure) return [];
  const { message, next } = describeFailure(ctx, failure, FAILURE_CHARACTERS);
  return [{ text: `${message}\n${next}`, question: failure.id }];
}

/** Any failed check and answers that have not been delivered to the worker. */
export function giveAnswers(ctx: Context, dispatch: DispatchRow): Section[] {
  const unheard = ctx.store.questions.at('answered', dispatch.id);
  const answers = unheard.slice(0, 3).map(({ id, answer }) => {
    const whole = `Read all of it with the ask tool, or: saidso ask --resume ${id}${homeFlag(ctx.home)}`;
    return {
      text: `The coordinator has answered your question ${id}:\n${cut(sizerFor(ctx, dispatch.workerId), ctx.store.texts.read(answer) ?? '', ANSWER_SIZE, whole)}`,
      question: id,
    };
  });
  return [...giveFailure(ctx, dispatch), ...answers];
}

/** Adds the unread messages that fit whole, in order, and a notice of the rest. */
export function withMail(ctx: Context, workerId: string, sections: Section[]): HookReply {
  const { store } = ctx;
  const sizer = sizerFor(ctx, workerId);
  const parts: string[] = [];
  const answers: string[] = [];
  let room = HOOK_TEXT_SIZE - NOTICE_SIZE;
  for (const section of sections) {
    const { text, question } = typeof section === 'string' ? { text: section, question: undefined } : section;
    room -= sizer.sizeOf(text) + 2;
    // An answer that does not fit whole stays undelivered, and goes with the next hook.
    if (room < 0 && question && parts.length > 0) break;
    parts.push(text);
    if (question) answers.push(question);
  }
  const messages: string[] = [];
  const unread = store.messages.unreadCount(workerId);
  for (const { id, text } of unread > 0 ? store.messages.unread(workerId) : []) {
    const part = `Message from the coordinator:\n${store.texts.read(text)}`;
    room -= sizer.sizeOf(part) + 2;
    if (room < 0) break;
    parts.push(part);
    messages.push(id);
  }
  const left = unread - messages.length;
  if (left > 0)
    parts.push(`You have ${plural(left, 'unread message')}. Use the inbox tool, or: saidso inbox${homeFlag(ctx.home)}`);
  if (parts.length === 0) return EMPTY_REPLY;
  return {
    text: cut(sizer, parts.join('\n\n'), HOOK_TEXT_SIZE, `For the rest: saidso brief${homeFlag(ctx.home)}`),
    messages,
    answers,
  };
}
