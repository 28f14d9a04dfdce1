import type { DispatchRow } from '../../store/dispatches.ts';
import { newId } from '../../store/ids.ts';
import type { QuestionRow } from '../../store/questions.ts';
import type { Actor, Context } from '../context.ts';
import { record } from '../ledger/record.ts';
import { dispatchErrors } from '../wording/dispatches.ts';
import { markShown } from './failed-checks.ts';

/**
 * Asking the same text again resumes the earlier question until its answer is delivered, so an answer given in between is not
 * lost.
 */
export function openQuestion(
  ctx: Context,
  actor: Actor,
  dispatch: DispatchRow,
  text: string,
  options: string[] = [],
): QuestionRow {
  const { questions } = ctx.store;
  const earlier = questions.unheard(dispatch.id, text);
  if (earlier) return earlier;
  const id = newId();
  record(ctx, actor, dispatch.workerId, { type: 'asked', dispatch: dispatch.id, question: id, text, options });
  return questions.get(id);
}

/** Returns false if the question already has a different answer. The first answer is kept. */
export function answerQuestion(ctx: Context, actor: Actor, question: QuestionRow, answer: string): boolean {
  const dispatch = ctx.store.dispatches.get(question.dispatchId);
  const { id, workerId } = dispatch;
  if (question.stage === 'closed') throw dispatchErrors.questionClosed(dispatch);
  if (question.answer !== null) return ctx.store.texts.read(question.answer) === answer;
  record(ctx, actor, workerId, { type: 'answered', dispatch: id, question: question.id, answer });
  return true;
}

/**
 * Marks answers and failed checks as delivered to the worker. Each id names a question or a submission. Unanswered questions, and
 * ids that belong to another worker, are ignored.
 */
export function markHeard(ctx: Context, workerId: string, ids: string[]): void {
  const { store } = ctx;
  markShown(ctx, workerId, ids);
  for (const { id, dispatchId, stage } of ids.flatMap((each) => store.questions.find(each) ?? [])) {
    if (stage === 'answered' && store.dispatches.get(dispatchId).workerId === workerId) store.questions.markHeard(id);
  }
}
