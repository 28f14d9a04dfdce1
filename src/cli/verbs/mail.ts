import type { Invocation } from '../invocation.ts';
import { renderTold } from '../render/changes.ts';
import { renderInbox } from '../render/worker.ts';
import { isOutputClosed } from '../streams.ts';
import { RUN_OPTION, type Verb } from '../verb.ts';

/** Marks mail and answers that have just been printed as read. If this fails, they are only shown again. */
export async function acknowledge(args: Invocation, messages: string[], answers: string[]): Promise<undefined> {
  if (messages.length + answers.length > 0 && !isOutputClosed())
    await args.call('inbox_ack', { messages, answers }).catch(() => {});
}

export async function readInbox(args: Invocation): Promise<undefined> {
  const result = await args.call('inbox', { keep: true });
  args.print(result, renderInbox);
  return acknowledge(
    args,
    result.messages.map(({ id }) => id),
    [],
  );
}

export const inboxVerb: Verb = {
  name: 'inbox',
  summary: 'Read what the coordinator told you',
  operands: [],
  options: {},
  example: 'saidso inbox',
  run: readInbox,
};

export const tellVerb: Verb = {
  name: 'tell',
  summary: "Put a message in a worker's inbox",
  operands: ['[NAME]', 'TEXT'],
  options: {
    all: { help: 'Every live worker of the run, in place of NAME' },
    inject: { help: "Also type a line at the worker's prompt that tells it to read its inbox, if that is safe" },
    ...RUN_OPTION,
  },
  example: "saidso tell api 'Use port 8080'",
  run(args) {
    const all = args.has('all');
    if (args.operands.length !== (all ? 1 : 2)) throw args.usageError('tell needs NAME and TEXT, or --all and TEXT.');
    const params = {
      all,
      name: all ? undefined : args.operand(0),
      text: args.text(args.operand(all ? 0 : 1)),
      inject: args.has('inject') || undefined,
      short: args.short,
    };
    return args.show('tell', params, renderTold);
  },
};
