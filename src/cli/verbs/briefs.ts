import { renderWhoami } from '../render/worker.ts';
import { TARGET } from '../target.ts';
import { TIMED_OUT, type Verb } from '../verb.ts';

export const briefVerbs: Verb[] = [
  {
    name: 'brief',
    summary: 'Read your task, and how to report on it',
    operands: [],
    options: {
      dispatch: TARGET.dispatch,
      wait: { help: 'Block until you have an active dispatch' },
      timeout: { value: 'D', help: 'With --wait, exit with status 4 after this long' },
    },
    example: 'saidso brief --wait',
    async run(args) {
      const result = await args.call('brief', {
        dispatch: args.value('dispatch'),
        wait: args.has('wait'),
        timeoutMs: args.durationMs('timeout'),
      });
      args.print(result, ({ text }) => text || 'No task yet.');
      return result.dispatch ? 0 : TIMED_OUT;
    },
  },
  {
    name: 'whoami',
    summary: 'Show who saidso takes you for, and why',
    operands: [],
    options: {},
    example: 'saidso whoami',
    run: async (args) => args.print(await args.call('whoami', {}), renderWhoami),
  },
];
