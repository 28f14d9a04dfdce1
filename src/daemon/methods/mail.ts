import { SaidsoError } from '../../../protocol/errors.ts';
import type { mailMethods } from '../../../protocol/methods/mail.ts';
import { startOf } from '../../store/texts.ts';
import { withWarning } from '../../text/warning.ts';
import { asWorker } from '../access/admission.ts';
import { ownedRun, requirePresent, workerIn } from '../access/lookup.ts';
import { blockedOnQuestionWarnings, markRead, sendMail } from '../dispatches/mail.ts';
import { markHeard } from '../dispatches/questions.ts';
import { awaitOrders, injectOnWorkerHost } from '../links/home/orders.ts';
import type { Handlers } from '../rpc/call.ts';
import { messageView } from '../views/rows.ts';
import { requestErrors } from '../wording/requests.ts';
import { runErrors } from '../wording/runs.ts';

export const mailHandlers: Handlers<keyof typeof mailMethods> = {
  async tell(call, { name, all, text, inject, run: givenRun }) {
    const { ctx, services } = call;
    const { workers, messages } = ctx.store;
    if ((name === undefined) === !all) throw requestErrors.needsOneOf('tell', "one worker's name, or all, and not both");
    if (all && inject) throw requestErrors.needsOneOf('tell', 'a name with inject, because it types into one pane');
    const shown = call.form === 'short' ? startOf(text) : text;
    const result = await call.change((actor) => {
      const run = ownedRun(ctx, actor, givenRun);
      const recipients = name === undefined ? workers.present(run.id) : [requirePresent(actor, workerIn(ctx, actor, run, name))];

      const sent = recipients.map(({ id }) => messageView(ctx, sendMail(ctx, actor, id, text), shown));
      const [message] = sent;
      // A message to one worker answers its escalations so far, so status stops showing them as alarms.
      if (!all) for (const { id } of recipients) workers.update(id, { toldAtSeq: ctx.store.journal.lastEventSeq(run.id) });
      if (!message) throw runErrors.noLiveWorker(actor, run);
      return withWarning(
        { message, messages: sent },
        recipients.flatMap((worker) => blockedOnQuestionWarnings(ctx, worker)).join('\n') || undefined,
      );
    });
    const workerIds = result.messages.flatMap(({ id }) => messages.find(id)?.workerId ?? []);
    const queued = await awaitOrders(ctx, services.links, workerIds);
    if (!inject || call.wasReplayed) return withWarning(result, queued);
    // The message is already stored, so a failure to type is only a warning. After an error, a retry would send it twice.
    const injectFailure = await injectOnWorkerHost(ctx, services.links, workers.get(workerIds[0] as string), {
      mail: true,
    }).catch((error) => {
      if (error instanceof SaidsoError) return `${error.message} It has not been woken, and the message waits in its inbox.`;
      throw error;
    });
    return withWarning(withWarning({ ...result, injected: !injectFailure }, queued), injectFailure ?? undefined);
  },

  inbox(call, { keep }) {
    const { ctx, method } = call;
    return call.change((actor) =>
      asWorker(ctx, actor, { method, stated: {} }, (workerId) => {
        const messages = ctx.store.messages.unread(workerId).map((message) => messageView(ctx, message));
        if (!keep)
          markRead(
            ctx,
            actor,
            workerId,
            messages.map(({ id }) => id),
          );
        return { messages };
      }),
    );
  },

  inbox_ack(call, { messages, answers = [] }) {
    const { ctx, method } = call;
    return call.step((actor) =>
      asWorker(ctx, actor, { method, stated: {} }, (workerId) => {
        markRead(ctx, actor, workerId, messages);
        markHeard(ctx, workerId, answers);
        return { unread: ctx.store.messages.unreadCount(workerId) };
      }),
    );
  },
};
