import type { SaidsoError } from '../../../protocol/errors.ts';
import { DEFAULTS } from '../../../protocol/limits.ts';
import type { questionMethods } from '../../../protocol/methods/questions.ts';
import type { Params, Result } from '../../../protocol/methods.ts';
import { withWarning } from '../../text/warning.ts';
import { admitted, requireStillAdmitted } from '../access/admission.ts';
import { findQuestion, onlyMatch, requireOwner } from '../access/lookup.ts';
import type { Context, Requester } from '../context.ts';
import { noteSignOfLife } from '../dispatches/calls.ts';
import { answerQuestion, markHeard, openQuestion } from '../dispatches/questions.ts';
import { awaitOrders } from '../links/home/orders.ts';
import type { Handlers } from '../rpc/call.ts';
import { questionView } from '../views/rows.ts';
import { dispatchErrors } from '../wording/dispatches.ts';
import { requestErrors } from '../wording/requests.ts';

function openOrResume(ctx: Context, actor: Requester, params: Params<'ask'>): Result<'ask'> | SaidsoError {
  const { question: text, resume } = params;
  if ((text === undefined) === (resume === undefined))
    throw requestErrors.needsOneOf('ask', 'a question, or the id of one to resume, and not both');
  const matches = resume === undefined ? [] : ctx.store.questions.startingWith(resume);
  // A question belongs to its dispatch, so resuming one names that dispatch.
  const stated = { from: params.from, dispatch: params.dispatch || (matches.length === 1 ? matches[0]?.dispatchId : undefined) };
  return admitted(ctx, actor, { method: 'ask', stated }, (dispatch) => {
    const own = matches.filter(({ dispatchId }) => dispatchId === dispatch.id);
    const question = text
      ? openQuestion(ctx, actor, dispatch, text, params.options)
      : onlyMatch(own, 'question', resume ?? '', 'Ask it again in words.');
    // Only the question's id is needed later, so the receipt stores the short form.
    return { question: questionView(ctx, question, 'short') };
  });
}

export const questionHandlers: Handlers<keyof typeof questionMethods> = {
  async ask(call, params) {
    const { ctx } = call;
    const opened = await call.change((actor) => openOrResume(ctx, actor, params));
    const { id, dispatch } = opened.question;
    const { workerId } = ctx.store.dispatches.get(dispatch);
    const waiting = call.until([workerId], params.timeoutMs ?? DEFAULTS.waitTimeoutMs, (actor, isLast) => {
      const target = requireStillAdmitted(ctx, actor, dispatch);
      const question = ctx.store.questions.get(id);
      if (question.answer === null && !isLast) return undefined;
      noteSignOfLife(ctx, target);
      if (!params.keep) markHeard(ctx, workerId, [id]);
      return { ...opened, question: questionView(ctx, question) };
    });
    return ctx.meters.whileAsking(dispatch, waiting);
  },

  decision_gate(call, params) {
    const { ctx, method } = call;
    return call.change((actor) =>
      admitted(ctx, actor, { method, stated: params }, (dispatch) => {
        const question = openQuestion(ctx, actor, dispatch, params.question, params.options);
        if (!params.keep) markHeard(ctx, dispatch.workerId, [question.id]);
        return { question: questionView(ctx, question) };
      }),
    );
  },

  async reply(call, params) {
    const { ctx, services } = call;
    const { questions, dispatches, workers } = ctx.store;
    const result = await call.change((actor) => {
      const question = findQuestion(ctx, actor, params.question, params.run);
      const { id, runId, workerId } = dispatches.get(question.dispatchId);
      requireOwner(ctx, actor, runId);
      if (answerQuestion(ctx, actor, question, params.answer)) return { question: questionView(ctx, questions.get(question.id)) };
      throw dispatchErrors.answeredAlready(actor, workers.get(workerId), id);
    });
    const workerId = dispatches.find(result.question.dispatch)?.workerId;
    return withWarning(result, await awaitOrders(ctx, services.links, workerId ? [workerId] : []));
  },
};
