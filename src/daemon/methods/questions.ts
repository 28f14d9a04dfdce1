import { SaidsoError } from '../../../protocol/errors.ts';
import { DEFAULTS } from '../../../protocol/limits.ts';
import type { Params, Result } from '../../../protocol/methods.ts';
import type { Question } from '../../../protocol/objects.ts';
import { admit } from '../../rules/admission.ts';
import type { DispatchRow } from '../../store/dispatches.ts';
import { newId } from '../../store/ids.ts';
import type { QuestionRow } from '../../store/questions.ts';
import { admitted, StoreDirectory } from '../admitting.ts';
import { commandOn } from '../advice.ts';
import type { Call, Handlers } from '../call.ts';
import { record } from '../ledger/record.ts';
import { refusalError } from '../refusing.ts';
import { onlyMatch, requireOwner } from '../scope.ts';
import { questionView } from '../views.ts';

/** The same words resume a question until its answer has been heard, so one given between two tries is not lost. */
function openQuestion(call: Call, dispatch: DispatchRow, text: string, options: string[] = []): QuestionRow {
  const earlier = call.store.questions.unheard(dispatch.id, text);
  if (earlier) return earlier;
  const id = newId();
  record(call.daemon, dispatch.workerId, { type: 'asked', dispatch: dispatch.id, question: id, text, options }, call.actor);
  return call.store.questions.find(id) as QuestionRow;
}

function hear(call: Call, question: QuestionRow, keep = false): Question {
  if (question.stage === 'answered' && !keep) call.store.questions.markHeard(question.id);
  return questionView(call.daemon, question);
}

function openOrResume(call: Call, params: Params<'ask'>): Result<'ask'> | SaidsoError {
  const { question: text, resume } = params;
  if ((text === undefined) === (resume === undefined)) {
    throw new SaidsoError('invalid_params', 'Give a question, or the id of one to resume, and not both.', 'saidso ask --help');
  }
  const matches = resume === undefined ? [] : call.store.questions.startingWith(resume);
  // A question belongs to its dispatch, so resuming one is a claim on that dispatch.
  const claim = { from: params.from, dispatch: params.dispatch || (matches.length === 1 ? matches[0]?.dispatchId : undefined) };
  return admitted(call, claim, (dispatch) => {
    const own = matches.filter(({ dispatchId }) => dispatchId === dispatch.id);
    const question = text
      ? openQuestion(call, dispatch, text, params.options)
      : onlyMatch(own, 'question', resume ?? '', 'Ask it again in words.');
    return { question: questionView(call.daemon, question) };
  });
}

export const questionHandlers: Handlers<'ask' | 'decision_gate' | 'reply'> = {
  async ask(call, params) {
    const { store, daemon } = call;
    const opened = await call.change(() => openOrResume(call, params));
    const claim = { dispatch: opened.question.dispatch };
    const { workerId } = store.dispatches.get(claim.dispatch);
    return call.until([workerId], params.timeoutMs ?? DEFAULTS.waitTimeoutMs, (isLast) => {
      // The dispatch may have ended, or been handed to another process, during the wait.
      const admission = admit(call.caller, claim, new StoreDirectory(store));
      if (admission.verdict === 'refused') throw refusalError(call, admission, claim);
      const question = store.questions.find(opened.question.id) as QuestionRow;
      if (question.answer === null && !isLast) return undefined;
      daemon.signs.noteCall(admission.target);
      return { ...opened, question: hear(call, question, params.keep) };
    });
  },

  decision_gate(call, params) {
    return call.change(() =>
      admitted(call, params, (dispatch) => ({
        question: hear(call, openQuestion(call, dispatch, params.question, params.options), params.keep),
      })),
    );
  },

  reply(call, { question: typed, answer }) {
    const { store, daemon } = call;
    return call.change(() => {
      const question = onlyMatch(store.questions.startingWith(typed), 'question', typed, '`saidso status` lists the open ones.');
      const dispatch = store.dispatches.get(question.dispatchId);
      requireOwner(call, dispatch.runId);
      if (question.stage === 'closed') {
        throw new SaidsoError(
          'dispatch_inactive',
          `The question closed when its dispatch became ${dispatch.state}.`,
          `saidso show ${dispatch.id}`,
        );
      }
      if (question.answer === null) {
        record(daemon, dispatch.workerId, { type: 'answered', dispatch: dispatch.id, question: question.id, answer }, call.actor);
      } else if (question.answer !== answer) {
        const worker = store.workers.get(dispatch.workerId);
        throw new SaidsoError(
          'conflict',
          'That question already has another answer.',
          worker.presence === 'present'
            ? `To correct it: ${commandOn(call, 'tell', worker, ' TEXT')}`
            : `saidso show ${dispatch.id}`,
        );
      }
      return { question: questionView(daemon, store.questions.find(question.id) as QuestionRow) };
    });
  },
};
