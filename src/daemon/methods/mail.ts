import { SaidsoError } from '../../../protocol/errors.ts';
import type { Message } from '../../../protocol/objects.ts';
import { verify } from '../../rules/admission.ts';
import { newId } from '../../store/ids.ts';
import type { MessageRow } from '../../store/messages.ts';
import type { WorkerRow } from '../../store/workers.ts';
import { StoreDirectory } from '../admitting.ts';
import { runFlag } from '../advice.ts';
import type { Call, Handlers } from '../call.ts';
import { record } from '../ledger/record.ts';
import { refuse } from '../refusing.ts';
import { ownedRun, requirePresent, workerIn } from '../scope.ts';
import { messageView } from '../views.ts';

function asWorker<T>(call: Call, body: (workerId: string) => T): T | SaidsoError {
  const verified = verify(call.caller, {}, new StoreDirectory(call.store));
  return verified.verdict === 'refused' ? refuse(call, verified, {}) : body(call.caller.worker?.id as string);
}

function markRead(call: Call, workerId: string, messages: string[]): void {
  if (messages.length > 0) record(call.daemon, workerId, { type: 'mail_read', messages }, call.actor);
}

export function sendMail({ daemon, store, actor }: Call, workerId: string, text: string): Message {
  const id = newId();
  record(daemon, workerId, { type: 'told', message: id, text }, actor);
  return messageView(daemon, store.messages.find(id) as MessageRow);
}

function blockedNotices({ store }: Call, worker: WorkerRow): string[] {
  const dispatch = store.dispatches.activeOf(worker.id);
  const open = dispatch ? store.questions.openOf(dispatch.id) : [];
  return open.map(
    ({ id }) => `${worker.name} is blocked on question ${id}, and mail does not answer it: saidso reply ${id} TEXT`,
  );
}

export const mailHandlers: Handlers<'tell' | 'inbox' | 'inbox_ack'> = {
  tell(call, { name, all, text, run: typedRun }) {
    return call.change(() => {
      if ((name === undefined) === !all)
        throw new SaidsoError('invalid_params', 'Name one worker, or all, and not both.', 'saidso tell --help');
      const run = ownedRun(call, typedRun);
      const workers = name === undefined ? call.store.workers.present(run.id) : [requirePresent(call, workerIn(call, run, name))];
      const messages = workers.map((worker) => sendMail(call, worker.id, text));
      const [message] = messages;
      if (!message)
        throw new SaidsoError('not_found', `Run ${run.name} has no live worker.`, `saidso status${runFlag(call, run.id)}`);
      const warning = workers.flatMap((worker) => blockedNotices(call, worker)).join('\n');
      return { message, messages, ...(warning && { warning }) };
    });
  },

  inbox(call, { keep }) {
    return call.change(() =>
      asWorker(call, (workerId) => {
        const messages = call.store.messages.unread(workerId).map((message) => messageView(call.daemon, message));
        if (!keep)
          markRead(
            call,
            workerId,
            messages.map(({ id }) => id),
          );
        return { messages };
      }),
    );
  },

  inbox_ack(call, { messages, answers = [] }) {
    const { questions, dispatches } = call.store;
    return call.step(() =>
      asWorker(call, (workerId) => {
        const own = messages.filter((id) => call.store.messages.find(id)?.workerId === workerId);
        markRead(call, workerId, own);
        for (const question of answers.flatMap((id) => questions.find(id) ?? [])) {
          if (dispatches.get(question.dispatchId).workerId === workerId) questions.markHeard(question.id);
        }
        return { unread: call.store.messages.unreadCount(workerId) };
      }),
    );
  },
};
