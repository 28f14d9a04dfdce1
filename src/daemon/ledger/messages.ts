import { questionView } from '../views/rows.ts';
import type { Appliers } from './entry.ts';

export const messageAppliers: Appliers<'asked' | 'answered' | 'escalated' | 'told' | 'mail_read'> = {
  asked(entry, { dispatch, question: id, text, options }) {
    const { questions, dispatches } = entry.store;
    questions.add(entry.worker.runId, { id, dispatchId: dispatch, text, options });
    // A remote host admitted the question before it learned that the home had ended the dispatch.
    if (dispatches.get(dispatch).endedAt !== null) questions.closeAll(dispatch);
    else entry.raise('question', dispatch, { question: questionView(entry.ctx, questions.get(id)) });
  },

  answered(entry, { dispatch, question, answer }) {
    entry.store.questions.answer(entry.worker.runId, question, answer);
    entry.note('answered', dispatch, { question });
  },

  escalated(entry, { dispatch, text }) {
    entry.raise('escalation', dispatch, { text });
  },

  told(entry, { message, text }) {
    entry.store.messages.add(entry.worker.runId, message, entry.worker.id, text);
    entry.note('told', null, { message });
  },

  mail_read(entry, { messages }) {
    for (const id of messages) entry.store.messages.markRead(id, entry.worker.id);
    entry.note('mail_read', null, { count: messages.length });
  },
};
