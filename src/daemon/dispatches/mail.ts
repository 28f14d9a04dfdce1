import { saidso, TEXT } from '../../../protocol/commands.ts';
import { newId } from '../../store/ids.ts';
import type { MessageRow } from '../../store/messages.ts';
import type { WorkerRow } from '../../store/workers.ts';
import type { Actor, Context } from '../context.ts';
import { record } from '../ledger/record.ts';
import { formatAdvice } from '../wording/commands.ts';

export function sendMail(ctx: Context, actor: Actor, workerId: string, text: string): MessageRow {
  const id = newId();
  record(ctx, actor, workerId, { type: 'told', message: id, text });
  return ctx.store.messages.get(id);
}

/** Ids of another worker's messages are ignored. */
export function markRead(ctx: Context, actor: Actor, workerId: string, messageIds: string[]): void {
  const messages = messageIds.filter((id) => ctx.store.messages.find(id)?.workerId === workerId);
  if (messages.length > 0) record(ctx, actor, workerId, { type: 'mail_read', messages });
}

/** Warnings for the sender of mail, one for each question that the worker is blocked on. Mail does not answer a question. */
export function blockedOnQuestionWarnings({ store, home }: Context, worker: WorkerRow): string[] {
  const dispatch = store.dispatches.activeOf(worker.id);
  const open = dispatch ? store.questions.at('open', dispatch.id) : [];
  return open.map(({ id }) =>
    formatAdvice(home, [`${worker.name} is blocked on question ${id}, and mail does not answer it:`, saidso('reply', id, TEXT)]),
  );
}
