import { OUTCOMES } from '../../../protocol/states.ts';
import type { Invocation } from '../invocation.ts';
import { renderWhoami } from '../render/worker.ts';
import { TIMED_OUT, type Verb } from '../verb.ts';
import {
  CLAIM,
  claimOf,
  escalate,
  heartbeat,
  OPTIONS,
  ORCA_CLAIM,
  OUTCOME,
  PHASE,
  printAnswer,
  readInbox,
  report,
} from './messages.ts';

function done(typed: Invocation): Promise<undefined> {
  return report(typed, {
    outcome: typed.choice('outcome', OUTCOMES) ?? 'succeeded',
    files: typed.values('file'),
    taskDigest: typed.value('task-digest'),
    ...claimOf(typed),
    summary: typed.text(typed.operands[0]),
  });
}

async function ask(typed: Invocation): Promise<number> {
  const given = [typed.operands[0], typed.value('question'), typed.value('resume')].filter((each) => each !== undefined);
  if (given.length !== 1) throw typed.misuse('ask needs TEXT or --resume ID, and not both.');
  if (typed.has('timeout') && typed.has('timeout-ms')) throw typed.misuse('Give --timeout or --timeout-ms, and not both.');
  const result = await typed.call('ask', {
    resume: typed.value('resume'),
    options: typed.list('options'),
    timeoutMs: typed.durationMs('timeout') ?? typed.integer('timeout-ms'),
    keep: true,
    ...claimOf(typed),
    question: typed.text(typed.operands[0] ?? typed.value('question')),
  });
  await printAnswer(typed, result);
  return result.question.answer === null ? TIMED_OUT : 0;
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
      timeout: { value: 'D', help: 'How long to wait for a daemon, or for room on the disk (default: 30s)' },
      ...CLAIM,
    },
    example: "saidso done 'Added the endpoint; 14 tests pass' --file src/api.ts",
    isReport: () => true,
    run: done,
  },
  {
    name: 'heartbeat',
    summary: 'Say that you are still at work',
    operands: [],
    options: { phase: PHASE, ...CLAIM },
    example: 'saidso heartbeat --phase testing',
    run: (typed) => heartbeat(typed, { phase: typed.value('phase'), ...claimOf(typed) }),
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
      question: { value: 'TEXT', help: 'The same as TEXT' },
      'timeout-ms': { value: 'N', help: 'The same as --timeout, in milliseconds' },
      ...ORCA_CLAIM,
    },
    example: "saidso ask 'Which port?' --options 80,8080",
    run: ask,
  },
  {
    name: 'escalate',
    summary: 'Tell the coordinator of a problem, and carry on',
    operands: ['TEXT'],
    options: CLAIM,
    example: "saidso escalate 'The staging database is down'",
    run: (typed) => escalate(typed, { ...claimOf(typed), text: typed.text(typed.operand(0)) }),
  },
  {
    name: 'brief',
    summary: 'Read your task, and how to report on it',
    operands: [],
    options: {
      dispatch: CLAIM.dispatch,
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
    run: readInbox,
  },
  {
    name: 'whoami',
    summary: 'Show who saidso takes you for, and which process decided',
    operands: [],
    options: {},
    example: 'saidso whoami',
    run: async (typed) => typed.print(await typed.call('whoami', {}), renderWhoami),
  },
];
