import type { Params } from '../../../protocol/methods.ts';
import type { Demands } from '../../../protocol/proof.ts';
import { expandTilde } from '../../home/paths.ts';
import { parseJson } from '../../text/json.ts';
import type { Invocation } from '../invocation.ts';
import { renderChanged } from '../render/changes.ts';
import type { Option } from '../syntax.ts';
import { RUN_OPTION, type Verb } from '../verb.ts';

export const TIMING_OPTIONS: Record<string, Option> = {
  'start-timeout': { value: 'D', help: 'Raise start_unknown if it has not called by then (default: 2m)' },
  'silent-after': { value: 'D', help: 'Raise silent after this long without a call (default: 10m)' },
};

export const DEMAND_OPTIONS: Record<string, Option> = {
  check: { value: 'CMD', help: 'A shell line that must exit 0 for a report of success to count' },
  'check-timeout': { value: 'D', help: 'How long one run of it may take (default: 10m)' },
  'check-attempts': { value: 'N', help: 'How often it may fail before the dispatch does (default: 3)' },
  schema: { value: 'FILE', help: "A JSON Schema that such a report's --data must fit" },
};

export const GRACE_OPTION: Record<string, Option> = {
  grace: { value: 'D', help: 'The time between SIGTERM and SIGKILL (default: 10s)' },
};

export function demandsOf(args: Invocation): Demands {
  const file = args.value('schema');
  if (file?.trimStart().startsWith('{')) throw args.misuse('--schema takes the name of a file that holds the schema.');
  return {
    check: args.value('check'),
    checkTimeoutMs: args.durationMs('check-timeout'),
    checkAttempts: args.integer('check-attempts'),
    schema: file === undefined ? undefined : (parseJson(args.read(expandTilde(file)), file) as Demands['schema']),
  };
}

export function timingOf(args: Invocation): Pick<Params<'dispatch'>, 'startTimeoutMs' | 'silentAfterMs'> {
  return { startTimeoutMs: args.durationMs('start-timeout'), silentAfterMs: args.durationMs('silent-after') };
}

function targetOf(args: Invocation): Pick<Params<'stop'>, 'dispatch' | 'run' | 'short'> {
  return { dispatch: args.operand(0), run: args.value('run'), short: args.short };
}

export const dispatchVerbs: Verb[] = [
  {
    name: 'dispatch',
    summary: 'Give a task to an idle worker',
    operands: ['NAME', 'TEXT'],
    options: {
      inject: { help: 'Type a pointer to the brief at its prompt, if that is safe' },
      ...DEMAND_OPTIONS,
      ...TIMING_OPTIONS,
      ...RUN_OPTION,
    },
    example: "saidso dispatch api 'Now add tests for it'",
    async run(args) {
      const params = {
        name: args.operand(0),
        inject: args.has('inject'),
        run: args.value('run'),
        short: args.short,
        ...demandsOf(args),
        ...timingOf(args),
      };
      args.print(await args.call('dispatch', { ...params, task: args.text(args.operand(1)) }), renderChanged);
    },
  },
  {
    name: 'stop',
    summary: "Stop a dispatch: end a launched worker's processes, ask an adopted one",
    operands: ['DISPATCH'],
    options: { ...GRACE_OPTION, ...RUN_OPTION },
    example: 'saidso stop api --grace 30s',
    run: async (args) =>
      args.print(await args.call('stop', { ...targetOf(args), graceMs: args.durationMs('grace') }), renderChanged),
  },
  {
    name: 'abandon',
    summary: 'End a dispatch without a report; its process is left alone',
    operands: ['DISPATCH'],
    options: { reason: { value: 'TEXT', help: 'Why, for the record' }, ...RUN_OPTION },
    example: "saidso abandon api --reason 'No longer needed'",
    run: async (args) =>
      args.print(await args.call('abandon', { ...targetOf(args), reason: args.text(args.value('reason')) }), renderChanged),
  },
  {
    name: 'retry',
    summary: 'Dispatch the same task again',
    operands: ['DISPATCH'],
    options: {
      note: { value: 'TEXT', help: 'What to do differently. With it, work that succeeded can be sent back too' },
      worker: { value: 'NAME', help: 'A live, idle worker (default: the same one)' },
      force: { help: 'Even after three failed attempts, or one that succeeded' },
      ...RUN_OPTION,
    },
    example: "saidso retry api --note 'Use cents, not floats'",
    async run(args) {
      args.print(
        await args.call('retry', {
          ...targetOf(args),
          worker: args.value('worker'),
          force: args.has('force'),
          note: args.text(args.value('note')),
        }),
        renderChanged,
      );
    },
  },
  {
    name: 'accept',
    summary: 'Settle a dispatch with a refused report, as your own decision',
    operands: ['REFUSAL'],
    options: { dispatch: { value: 'ID', help: 'The dispatch, if the report named none' }, ...RUN_OPTION },
    example: 'saidso accept 01JFZ8Q7R5M3X9V2B4N6K8T0CD',
    async run(args) {
      const params = { refusal: args.operand(0), dispatch: args.value('dispatch'), run: args.value('run'), short: args.short };
      args.print(await args.call('accept', params), renderChanged);
    },
  },
];
