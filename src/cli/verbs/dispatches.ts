// The verbs that hand out tasks, talk to workers, and end dispatches.
import type { Params } from '../../../protocol/methods.ts';
import type { Dispatch } from '../../../protocol/objects.ts';
import type { Invocation } from '../invocation.ts';
import { dispatchLine } from '../render/dispatch.ts';
import { lines } from '../render/style.ts';
import { type Option, RUN_OPTION, type Verb } from '../verb.ts';

export const TIMING_OPTIONS: Record<string, Option> = {
  'start-timeout': { value: 'D', help: 'Raise start_unknown if it has not called by then (default: 2m)' },
  'silent-after': { value: 'D', help: 'Raise silent after this long without a call (default: 10m)' },
};

export function timingOf(typed: Invocation): Pick<Params<'dispatch'>, 'startTimeoutMs' | 'silentAfterMs'> {
  return { startTimeoutMs: typed.durationMs('start-timeout'), silentAfterMs: typed.durationMs('silent-after') };
}

function targetOf(typed: Invocation): Pick<Params<'stop'>, 'dispatch' | 'run'> {
  return { dispatch: typed.operand(0), run: typed.value('run') };
}

function renderChanged({ dispatch }: { dispatch: Dispatch }): string {
  const unproven = 'It may still be running. The request is in its inbox, and its report would still count.';
  return lines(dispatchLine(dispatch), dispatch.state === 'stop_unknown' && unproven);
}

export const dispatchVerbs: Verb[] = [
  {
    name: 'dispatch',
    summary: 'Give a task to an idle worker',
    operands: ['NAME', 'TEXT'],
    options: { inject: { help: 'Type a pointer to the brief at its prompt, if that is safe' }, ...TIMING_OPTIONS, ...RUN_OPTION },
    example: "saidso dispatch api 'Now add tests for it'",
    async run(typed) {
      const params = { name: typed.operand(0), inject: typed.has('inject'), run: typed.value('run'), ...timingOf(typed) };
      typed.print(await typed.call('dispatch', { ...params, task: typed.text(typed.operand(1)) }), renderChanged);
    },
  },
  {
    name: 'reply',
    summary: "Answer a worker's question",
    operands: ['QUESTION', 'TEXT'],
    options: RUN_OPTION,
    example: 'saidso reply 01JFZ8Q7R5M3X9V2B4N6K8T0CD 8080',
    async run(typed) {
      const params = { question: typed.operand(0), answer: typed.text(typed.operand(1)), run: typed.value('run') };
      typed.print(await typed.call('reply', params), ({ question }) => `answered ${question.worker}`);
    },
  },
  {
    name: 'tell',
    summary: "Put a message in a worker's inbox",
    operands: ['[NAME]', 'TEXT'],
    options: { all: { help: 'Every live worker of the run, in place of NAME' }, ...RUN_OPTION },
    example: "saidso tell api 'Use port 8080'",
    async run(typed) {
      const all = typed.has('all');
      if (typed.operands.length !== (all ? 1 : 2)) throw typed.misuse('tell needs NAME and TEXT, or --all and TEXT.');
      const params = {
        all,
        name: all ? undefined : typed.operand(0),
        text: typed.text(typed.operand(all ? 0 : 1)),
        run: typed.value('run'),
      };
      typed.print(await typed.call('tell', params), ({ messages }) => `told ${messages.map(({ worker }) => worker).join(', ')}`);
    },
  },
  {
    name: 'stop',
    summary: 'Stop a dispatch: signal a launched worker, ask an adopted one',
    operands: ['DISPATCH'],
    options: { grace: { value: 'D', help: 'The time between SIGTERM and SIGKILL (default: 10s)' }, ...RUN_OPTION },
    example: 'saidso stop api --grace 30s',
    run: async (typed) =>
      typed.print(await typed.call('stop', { ...targetOf(typed), graceMs: typed.durationMs('grace') }), renderChanged),
  },
  {
    name: 'abandon',
    summary: 'End a dispatch without a report; its process is left alone',
    operands: ['DISPATCH'],
    options: { reason: { value: 'TEXT', help: 'Why, for the record' }, ...RUN_OPTION },
    example: "saidso abandon api --reason 'No longer needed'",
    run: async (typed) =>
      typed.print(await typed.call('abandon', { ...targetOf(typed), reason: typed.text(typed.value('reason')) }), renderChanged),
  },
  {
    name: 'retry',
    summary: 'Dispatch the same task again',
    operands: ['DISPATCH'],
    options: {
      worker: { value: 'NAME', help: 'A live, idle worker (default: the same one)' },
      force: { help: 'Even after three failed attempts, or one that succeeded' },
      ...RUN_OPTION,
    },
    example: 'saidso retry api --worker api2',
    async run(typed) {
      typed.print(
        await typed.call('retry', { ...targetOf(typed), worker: typed.value('worker'), force: typed.has('force') }),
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
    async run(typed) {
      const params = { refusal: typed.operand(0), dispatch: typed.value('dispatch'), run: typed.value('run') };
      typed.print(await typed.call('accept', params), renderChanged);
    },
  },
];
