import type { Result } from '../../../protocol/methods.ts';
import type { Invocation } from '../invocation.ts';
import { renderQuestion } from '../render/worker.ts';
import type { Option } from '../syntax.ts';
import { ORCA_TARGET, TARGET, targetOf } from '../target.ts';
import { RUN_OPTION, TIMED_OUT, type Verb } from '../verb.ts';
import { acknowledge } from './mail.ts';

export const OPTIONS: Option = { value: 'A,B', help: 'Suggested answers', repeats: true };

export function printAnswer(args: Invocation, result: Result<'ask'>): Promise<undefined> {
  const { id, answer } = result.question;
  args.print(result, renderQuestion);
  return acknowledge(args, [], answer === null ? [] : [id]);
}

async function ask(args: Invocation): Promise<number> {
  const given = [args.operands[0], args.value('question'), args.value('resume')].filter((each) => each !== undefined);
  if (given.length !== 1) throw args.usageError('ask needs TEXT or --resume ID, and not both.');
  if (args.has('timeout') && args.has('timeout-ms')) throw args.usageError('Give --timeout or --timeout-ms, and not both.');
  const result = await args.call('ask', {
    resume: args.value('resume'),
    options: args.list('options'),
    timeoutMs: args.durationMs('timeout') ?? args.integer('timeout-ms'),
    keep: true,
    ...targetOf(args),
    question: args.text(args.operands[0] ?? args.value('question')),
  });
  await printAnswer(args, result);
  return result.question.answer === null ? TIMED_OUT : 0;
}

export const askVerb: Verb = {
  name: 'ask',
  summary: 'Ask the coordinator, and wait for the answer',
  operands: ['[TEXT]'],
  options: {
    options: OPTIONS,
    timeout: { value: 'D', help: 'Exit with status 4 after this long (default: 100s)' },
    resume: { value: 'ID', help: 'Go on waiting for an earlier question' },
    ...TARGET,
    question: { value: 'TEXT', help: 'The same as TEXT' },
    'timeout-ms': { value: 'N', help: 'The same as --timeout, in milliseconds' },
    ...ORCA_TARGET,
  },
  example: "saidso ask 'Which port?' --options 80,8080",
  run: ask,
};

export const replyVerb: Verb = {
  name: 'reply',
  summary: "Answer a worker's question. Name the worker, or the question's id",
  operands: ['QUESTION', 'TEXT'],
  options: RUN_OPTION,
  example: 'saidso reply api 8080',
  run(args) {
    const params = { question: args.operand(0), answer: args.text(args.operand(1)) };
    return args.show('reply', params, ({ question }) => `answered ${question.worker}`);
  },
};
