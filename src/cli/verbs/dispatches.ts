import type { Params } from '../../../protocol/methods.ts';
import type { Invocation } from '../invocation.ts';
import { flagsFor, GRACE_OPTION, optionsFrom, RETRY_OPTIONS, retryOf } from '../options.ts';
import { renderChanged, renderRetried } from '../render/changes.ts';
import { RUN_OPTION, type Verb } from '../verb.ts';

function dispatchOf(args: Invocation): Pick<Params<'stop'>, 'dispatch' | 'short'> {
  return { dispatch: args.operand(0), short: args.short };
}

export const dispatchVerbs: Verb[] = [
  {
    name: 'dispatch',
    summary: 'Give a task to an idle worker',
    operands: ['NAME', 'TEXT'],
    options: {
      inject: { help: "Type a line at the worker's prompt that tells it to read its brief, if that is safe" },
      ...flagsFor(['attempt']),
      ...RUN_OPTION,
    },
    example: "saidso dispatch api 'Now add tests for it'",
    run(args) {
      const params = { name: args.operand(0), inject: args.has('inject'), short: args.short, ...optionsFrom(args, ['attempt']) };
      return args.show('dispatch', { ...params, task: args.text(args.operand(1)) }, renderChanged);
    },
  },
  {
    name: 'stop',
    summary: 'Stop an attempt and its processes. An adopted worker is only asked to stop',
    operands: ['DISPATCH'],
    options: { ...GRACE_OPTION, ...RUN_OPTION },
    example: 'saidso stop api --grace 30s',
    run: (args) => args.show('stop', { ...dispatchOf(args), graceMs: args.durationMs('grace') }, renderChanged),
  },
  {
    name: 'abandon',
    summary: 'End an attempt, and leave its process running',
    operands: ['DISPATCH'],
    options: { reason: { value: 'TEXT', help: 'Why, for the record' }, ...RUN_OPTION },
    example: "saidso abandon api --reason 'No longer needed'",
    run: (args) => args.show('abandon', { ...dispatchOf(args), reason: args.text(args.value('reason')) }, renderChanged),
  },
  {
    name: 'retry',
    summary: "Try a task again, or send it back with a note. Options that you give replace the task's own",
    operands: ['DISPATCH'],
    options: RETRY_OPTIONS,
    example: "saidso retry api --note 'Use cents, not floats'",
    run: (args) => args.show('retry', { ...dispatchOf(args), ...retryOf(args) }, renderRetried),
  },
  {
    name: 'accept',
    summary: 'Settle an attempt with a report that was refused. It is recorded as your decision',
    operands: ['REFUSAL'],
    options: { dispatch: { value: 'ID', help: 'The dispatch, if the report named none' }, ...RUN_OPTION },
    example: 'saidso accept 01JFZ8Q7R5M3X9V2B4N6K8T0CD',
    run(args) {
      const params = { refusal: args.operand(0), dispatch: args.value('dispatch'), short: args.short };
      return args.show('accept', params, renderChanged);
    },
  },
];
