import type { DispatchRow } from '../../store/dispatches.ts';
import { newId } from '../../store/ids.ts';
import type { QuestionRow } from '../../store/questions.ts';
import type { Actor, Context } from '../context.ts';
import { record } from '../ledger/record.ts';
import { dispatchErrors } from '../wording/dispatches.ts';
import { markShown } from './failed-checks.ts';

/** The same words resume a question until its answer has been heard, so one given between two tries is not lost. */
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

/** Returns false if the question already has another answer, which stands. */
export function answerQuestion(ctx: Context, actor: Actor, question: QuestionRow, answer: string): boolean {
  const dispatch = ctx.store.dispatches.get(question.dispatchId);
  const { id, workerId } = dispatch;
  if (question.stage === 'closed') throw dispatchErrors.questionClosed(dispatch);
  if (question.answer !== null) return ctx.store.texts.read(question.answer) === answer;
  record(ctx, actor, workerId, { type: 'answered', dispatch: id, question: question.id, answer });
  return true;
}

/**
 * Notes that the worker has heard these answers. An id is of a question, or of a submission whose check failed. Those that are another
 * worker's, or have no answer, are ignored.
 */
export function markHeard(ctx: Context, workerId: string, ids: string[]): void {
  const { store } = ctx;
  markShown(ctx, workerId, ids);
  for (const { id, dispatchId, stage } of ids.flatMap((each) => store.questions.find(each) ?? [])) {
    if (stage === 'answered' && store.dispatches.get(dispatchId).workerId === workerId) store.questions.markHeard(id);
  }
}
