import type { SaidsoError } from '../../../protocol/errors.ts';
import { DEFAULTS, LIMITS, LONGEST_TIMER_MS } from '../../../protocol/limits.ts';
import type { Params } from '../../../protocol/methods.ts';
import { OUTCOMES } from '../../../protocol/states.ts';
import { parseJson } from '../../text/json.ts';
import { salvageText } from '../../text/salvage.ts';
import type { Invocation } from '../invocation.ts';
import { renderDone, renderHeartbeat } from '../render/worker.ts';
import type { Option } from '../syntax.ts';
import { TARGET, targetOf } from '../target.ts';
import { TIMED_OUT, type Verb } from '../verb.ts';

const OUTCOME: Option = { value: 'succeeded|failed', help: 'How it went (default: succeeded)' };

export const PHASE: Option = { value: 'P', help: 'What you are doing now, in a word or two' };

/** Sends a report. If its text is damaged, it settles nothing, and the readable part is kept as a refusal. */
export async function report(args: Invocation, params: Params<'worker_done'>): Promise<number | undefined> {
  const options = { patienceMs: args.durationMs('timeout') };
  const { damage } = args;
  if (!damage) {
    const timeoutMs = Math.min(options.patienceMs ?? DEFAULTS.waitTimeoutMs, LONGEST_TIMER_MS);
    const result = await args.call('worker_done', { ...params, timeoutMs, short: args.short }, options);
    args.print(result, renderDone);
    return result.checking && TIMED_OUT;
  }
  const { taskDigest: _digest, requestId: _id, summary = '', ...rest } = params;
  const salvaged = { ...rest, summary: salvageText(summary), reason: damage.message };
  const storage = await args.call('report_damaged', salvaged, options).then(
    ({ refusal }) =>
      refusal ? `What could be read is kept as refusal ${refusal}.` : 'You are past the limit of refused reports.',
    ({ message }) => message,
  );
  throw damage.reworded(`${damage.message} It settled nothing. ${storage}`);
}

export async function heartbeat(args: Invocation, params: Params<'heartbeat'>): Promise<undefined> {
  args.print(await args.call('heartbeat', params), renderHeartbeat);
}

export async function escalate(args: Invocation, params: Params<'escalation'>): Promise<undefined> {
  args.print(await args.call('escalation', params), () => 'The coordinator has been told.');
}

/** Parses --data. Invalid JSON marks the report as damaged, and is kept as text. */
function dataOf(args: Invocation): unknown {
  if (args.value('data') === '-' && args.operands[0] === '-')
    throw args.usageError('Standard input can give the summary or --data, and not both.');
  const given = args.text(args.value('data'));
  try {
    return given === undefined ? undefined : parseJson(given, '--data');
  } catch (error) {
    args.damage ??= error as SaidsoError;
    return salvageText(given as string, LIMITS.textBytes / 8);
  }
}

function done(args: Invocation): Promise<number | undefined> {
  return report(args, {
    outcome: args.choice('outcome', OUTCOMES) ?? 'succeeded',
    files: args.values('file'),
    taskDigest: args.value('task-digest'),
    ...targetOf(args),
    data: dataOf(args),
    because: args.value('because'),
    title: args.value('title'),
    summary: args.text(args.operands[0]),
  });
}

export const reportVerbs: Verb[] = [
  {
    name: 'done',
    summary: 'Report that your task is finished',
    operands: ['[TEXT]'],
    options: {
      outcome: OUTCOME,
      file: { value: 'PATH', help: 'A file that you changed; may be repeated', repeats: true },
      data: { value: 'JSON', help: 'Any JSON value, or - for standard input. The brief shows its schema, if it has one' },
      because: {
        value: 'TEXT',
        help: 'Why tests or the check had to change, or why the change is empty. The work then waits for approval',
      },
      title: { value: 'TEXT', help: 'The subject of the commit that your work lands as' },
      'task-digest': { value: 'HEX', help: "Refuse the report unless the task's text has this SHA-256" },
      timeout: { value: 'D', help: 'How long to wait for the check (default: 100s), and for a daemon or room on the disk (30s)' },
      ...TARGET,
    },
    example: "saidso done 'Added the endpoint; 14 tests pass' --file src/api.ts",
    isReport: () => true,
    run: done,
  },
  {
    name: 'heartbeat',
    summary: 'Say that you are still at work',
    operands: [],
    options: { phase: PHASE, ...TARGET },
    example: 'saidso heartbeat --phase testing',
    run: (args) => heartbeat(args, { phase: args.value('phase'), ...targetOf(args) }),
  },
  {
    name: 'escalate',
    summary: 'Tell the coordinator of a problem, and carry on',
    operands: ['TEXT'],
    options: TARGET,
    example: "saidso escalate 'The staging database is down'",
    run: (args) => escalate(args, { ...targetOf(args), text: args.text(args.operand(0)) }),
  },
];
