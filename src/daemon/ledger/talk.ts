import type { QuestionRow } from '../../store/questions.ts';
import { questionView } from '../views.ts';
import type { Appliers } from './entry.ts';

// Time for a parked `ask` to take its answer, which counts as a call, before silence is looked at again.
const HEARING_MS = 1000;

export const talkAppliers: Appliers<'asked' | 'answered' | 'escalated' | 'told' | 'mail_read'> = {
  asked(entry, { dispatch, question: id, text, options }) {
    const { questions, dispatches } = entry.store;
    questions.add(id, dispatch, text, options);
    // It crossed the end of its dispatch on a link.
    if (dispatches.get(dispatch).endedAt !== null) questions.closeAll(dispatch);
    else entry.raise('question', dispatch, { question: questionView(entry.daemon, questions.find(id) as QuestionRow) });
  },

  answered(entry, { dispatch, question, answer }) {
    entry.store.questions.update(question, { answer, stage: 'answered' });
    entry.note('answered', dispatch, { question });
    entry.store.db.afterCommit(() => entry.daemon.deadlines.arm(Date.now() + HEARING_MS));
  },

  escalated(entry, { dispatch, text }) {
    entry.raise('escalation', dispatch, { text });
  },

  told(entry, { message, text }) {
    entry.store.messages.add(message, entry.worker.id, text);
    entry.note('told', null, { message });
  },

  mail_read(entry, { messages }) {
    for (const id of messages) entry.store.messages.markRead(id, entry.worker.id);
    entry.note('mail_read', null, { count: messages.length });
  },
};
