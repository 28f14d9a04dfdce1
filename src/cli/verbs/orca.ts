// The worker's messages, as prompts written for Orca spell them.

import { OUTCOMES, type Outcome } from '../../../protocol/states.ts';
import { STANDARD_INPUT } from '../input.ts';
import type { Invocation } from '../invocation.ts';
import { ORCA_ADDRESS, ORCA_TARGET, TARGET, targetOf } from '../target.ts';
import type { Verb } from '../verb.ts';
import { readInbox } from './mail.ts';
import { OPTIONS, printAnswer } from './questions.ts';
import { escalate, heartbeat, PHASE, report } from './reports.ts';

const TYPES = ['worker_done', 'heartbeat', 'escalation', 'decision_gate'] as const;

interface Payload {
  dispatch: string | undefined;
  phase: string | undefined;
  outcome: string | undefined;
  files: string[];
  /** The members that saidso has no place for, as JSON. They are added to the text. */
  rest: string | undefined;
}

function payloadOf(args: Invocation): Payload {
  const malformed = (why: string): Error => args.usageError(`--payload ${why}. For example: {"filesModified": ["src/api.ts"]}`);
  let value: unknown;
  try {
    value = JSON.parse(args.value('payload') || '{}');
  } catch {
    throw malformed('is not valid JSON');
  }
  if (typeof value !== 'object' || value === null || Array.isArray(value)) throw malformed('is not a JSON object');
  const { taskId: _task, dispatchId, phase, outcome, filesModified, reportPath, ...rest } = value as Record<string, unknown>;
  const text = (member: unknown): string | undefined => {
    if (typeof member === 'string' || member === undefined || member === null) return member || undefined;
    throw malformed(`has ${JSON.stringify(member).slice(0, 60)} where text belongs`);
  };
  return {
    dispatch: text(dispatchId),
    phase: text(phase),
    outcome: text(outcome),
    files: [filesModified, reportPath].flat().flatMap((file) => text(file) ?? []),
    rest: Object.keys(rest).length > 0 ? JSON.stringify(rest) : undefined,
  };
}

function bodyOf(args: Invocation): string | undefined {
  const file = args.value('body-file');
  if (file === undefined) return args.text(args.value('body'));
  if (args.has('body')) throw args.usageError('Give --body or --body-file, and not both.');
  return args.read(file === '-' ? STANDARD_INPUT : file);
}

function outcomeOf(args: Invocation, payload: Payload): Outcome {
  const flag = args.choice('outcome', OUTCOMES);
  const member = OUTCOMES.find((outcome) => outcome === payload.outcome?.trim().toLowerCase());
  if (payload.outcome !== undefined && (!member || (flag && flag !== member)))
    throw args.usageError(`The outcome in --payload is "${payload.outcome}", where ${flag ?? OUTCOMES.join(' or ')} belongs.`);
  // Some of Orca's prompts give no outcome, and tell a worker that could not finish to begin its subject with "Failed".
  return flag ?? member ?? (/^\W*failed/i.test(args.value('subject') ?? '') ? 'failed' : 'succeeded');
}

async function send(args: Invocation): Promise<number | undefined> {
  const type = args.choice('type', TYPES);
  if (!type) throw args.usageError(`send needs --type: ${TYPES.join(', ')}.`);
  const payload = payloadOf(args);
  const target = targetOf(args, payload.dispatch);
  if (type === 'heartbeat') return heartbeat(args, { phase: args.value('phase') ?? payload.phase, ...target });
  const text = [args.value('subject'), bodyOf(args), payload.rest].filter(Boolean).join('\n\n');
  if (type === 'worker_done') {
    const files = [...(args.list('files-modified') ?? []), ...(args.values('report-path') ?? []), ...payload.files];
    return report(args, {
      outcome: outcomeOf(args, payload),
      summary: text,
      files: [...new Set(files.filter(Boolean))],
      ...target,
    });
  }
  if (!['subject', 'body', 'body-file'].some((name) => args.has(name)))
    throw args.usageError(`send --type ${type} needs --subject or --body.`);
  if (type === 'escalation') return escalate(args, { text, ...target });
  return printAnswer(
    args,
    await args.call('decision_gate', { question: text, options: args.list('options'), keep: true, ...target }),
  );
}

export const orcaVerbs: Verb[] = [
  {
    name: 'send',
    summary: "Send a worker's message in Orca's syntax",
    operands: [],
    options: {
      type: { value: 'TYPE', help: TYPES.join(', ') },
      subject: { value: 'S', help: 'The first line of the text' },
      body: { value: 'TEXT', help: 'The rest of the text' },
      'body-file': { value: 'PATH', help: 'A file that holds the rest of the text' },
      outcome: { value: 'succeeded|failed', help: 'How it went (default: failed if the subject starts with "Failed")' },
      'files-modified': { value: 'A,B', help: 'The files that you changed', repeats: true },
      'report-path': { value: 'PATH', help: 'A longer report; it is listed with those files' },
      payload: {
        value: 'JSON',
        help: 'An object with dispatchId, outcome, filesModified, reportPath or phase. Other members, except taskId, are added to the text',
      },
      phase: PHASE,
      options: OPTIONS,
      ...TARGET,
      ...ORCA_TARGET,
    },
    example: "saidso send --type worker_done --subject 'Done' --body 'All tests pass'",
    isReport: (args) => args.choice('type', TYPES) === 'worker_done',
    run: send,
  },
  {
    name: 'check',
    summary: "Read the inbox in Orca's syntax",
    operands: [],
    options: { unread: { help: 'Only unread mail, as always' }, ...ORCA_ADDRESS },
    example: 'saidso check',
    run: readInbox,
  },
];
