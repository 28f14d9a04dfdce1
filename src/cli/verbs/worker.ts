import type { Params } from '../../../protocol/methods.ts';
import { OUTCOMES } from '../../../protocol/states.ts';
import type { Invocation } from '../invocation.ts';
import { renderDone, renderHeartbeat, renderInbox, renderQuestion, renderWhoami } from '../render/worker.ts';
import { type Option, TIMED_OUT, type Verb } from '../verb.ts';

const CLAIM: Record<string, Option> = {
  from: { value: 'NAME', help: 'Your name. It can only narrow: the kernel says who you are' },
  dispatch: { value: 'ID', help: 'Your dispatch, as the brief gives it' },
};
const OUTCOME: Option = { value: 'succeeded|failed', help: 'How it went (default: succeeded)' };
const PHASE: Option = { value: 'P', help: 'What you are doing now, in a word or two' };
const OPTIONS: Option = { value: 'A,B', help: 'Suggested answers', repeats: true };
const SEND_TYPES = ['worker_done', 'heartbeat', 'escalation', 'decision_gate'] as const;

function claimOf(typed: Invocation): Pick<Params<'heartbeat'>, 'from' | 'dispatch'> {
  const [dispatch, alias] = [typed.value('dispatch'), typed.value('dispatch-id')];
  if (dispatch && alias && dispatch !== alias) throw typed.misuse('--dispatch and --dispatch-id name different dispatches.');
  return { from: typed.value('from'), dispatch: dispatch || alias };
}

async function done(typed: Invocation, summary: () => string | undefined): Promise<undefined> {
  const outcome = typed.choice('outcome', OUTCOMES) ?? 'succeeded';
  const params = {
    outcome,
    files: typed.values('file'),
    taskDigest: typed.value('task-digest'),
    ...claimOf(typed),
    summary: summary(),
  };
  typed.print(await typed.call('worker_done', params), renderDone);
}

async function heartbeat(typed: Invocation): Promise<undefined> {
  typed.print(await typed.call('heartbeat', { phase: typed.value('phase'), ...claimOf(typed) }), renderHeartbeat);
}

async function escalate(typed: Invocation, text: string): Promise<undefined> {
  typed.print(await typed.call('escalation', { text, ...claimOf(typed) }), () => 'The coordinator has been told.');
}

async function send(typed: Invocation): Promise<undefined> {
  const type = typed.choice('type', SEND_TYPES);
  if (!type) throw typed.misuse(`send needs --type: ${SEND_TYPES.join(', ')}.`);
  const text = (): string => [typed.value('subject'), typed.text(typed.value('body'))].filter(Boolean).join('\n\n');
  if (type === 'worker_done') return done(typed, text);
  if (type === 'heartbeat') return heartbeat(typed);
  if (!typed.has('subject') && !typed.has('body')) throw typed.misuse(`send --type ${type} needs --subject or --body.`);
  if (type === 'escalation') return escalate(typed, text());
  return typed.print(
    await typed.call('decision_gate', { question: text(), options: typed.list('options'), ...claimOf(typed) }),
    renderQuestion,
  );
}

export const workerVerbs: Verb[] = [
  {
    name: 'done',
    summary: 'Report that your task is finished',
    operands: ['[TEXT]'],
    options: {
      outcome: OUTCOME,
      file: { value: 'PATH', help: 'A file that you changed; may be repeated', repeats: true },
      'task-digest': { value: 'HEX', help: 'Refuse unless the task has this SHA-256' },
      ...CLAIM,
    },
    example: "saidso done 'Added the endpoint; 14 tests pass' --file src/api.ts",
    run: (typed) => done(typed, () => typed.text(typed.operands[0])),
  },
  {
    name: 'heartbeat',
    summary: 'Say that you are still at work',
    operands: [],
    options: { phase: PHASE, ...CLAIM },
    example: 'saidso heartbeat --phase testing',
    run: heartbeat,
  },
  {
    name: 'ask',
    summary: 'Ask the coordinator, and wait for the answer',
    operands: ['[TEXT]'],
    options: {
      options: OPTIONS,
      timeout: { value: 'D', help: 'Exit with status 4 after this long (default: 100s)' },
      resume: { value: 'ID', help: 'Go on waiting for an earlier question' },
      ...CLAIM,
    },
    example: "saidso ask 'Which port?' --options 80,8080",
    async run(typed) {
      if (typed.has('resume') === (typed.operands.length === 1))
        throw typed.misuse('ask needs TEXT or --resume ID, and not both.');
      const params = {
        resume: typed.value('resume'),
        options: typed.list('options'),
        timeoutMs: typed.durationMs('timeout'),
        ...claimOf(typed),
      };
      const result = await typed.call('ask', { ...params, question: typed.text(typed.operands[0]) });
      typed.print(result, renderQuestion);
      return result.question.answer === null ? TIMED_OUT : 0;
    },
  },
  {
    name: 'escalate',
    summary: 'Tell the coordinator of a problem, and carry on',
    operands: ['TEXT'],
    options: CLAIM,
    example: "saidso escalate 'The staging database is down'",
    run: (typed) => escalate(typed, typed.text(typed.operand(0))),
  },
  {
    name: 'brief',
    summary: 'Read your task, and how to report on it',
    operands: [],
    options: {
      dispatch: CLAIM.dispatch as Option,
      wait: { help: 'Block until you have an active dispatch' },
      timeout: { value: 'D', help: 'With --wait, exit with status 4 after this long' },
    },
    example: 'saidso brief --wait',
    async run(typed) {
      const result = await typed.call('brief', {
        dispatch: typed.value('dispatch'),
        wait: typed.has('wait'),
        timeoutMs: typed.durationMs('timeout'),
      });
      typed.print(result, ({ text }) => text || 'No task yet.');
      return result.dispatch ? 0 : TIMED_OUT;
    },
  },
  {
    name: 'inbox',
    summary: 'Read what the coordinator told you',
    operands: [],
    options: {},
    example: 'saidso inbox',
    async run(typed) {
      const result = await typed.call('inbox', { keep: true });
      typed.print(result, renderInbox);
      // The mail is out. If this fails it is only shown again.
      if (result.messages.length > 0)
        await typed.call('inbox_ack', { messages: result.messages.map(({ id }) => id) }).catch(() => {});
    },
  },
  {
    name: 'whoami',
    summary: 'Show who saidso takes you for, and which process decided',
    operands: [],
    options: {},
    example: 'saidso whoami',
    run: async (typed) => typed.print(await typed.call('whoami', {}), renderWhoami),
  },
  {
    name: 'send',
    summary: 'The same messages, as prompts written for Orca send them',
    operands: [],
    options: {
      type: { value: 'TYPE', help: SEND_TYPES.join(', ') },
      subject: { value: 'S', help: 'The first line of the text' },
      body: { value: 'TEXT', help: 'The rest of the text' },
      outcome: OUTCOME,
      phase: PHASE,
      options: OPTIONS,
      ...CLAIM,
      'dispatch-id': { value: 'ID', help: 'The same as --dispatch' },
      'task-id': { value: 'ID', help: 'Ignored' },
      'dispatch-capability': { value: 'X', help: 'Ignored: no token grants anything' },
    },
    example: "saidso send --type worker_done --subject 'Done' --body 'All tests pass'",
    run: send,
  },
];
