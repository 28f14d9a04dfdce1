import type { Invocation } from '../invocation.ts';
import { renderRestart } from '../render/changes.ts';
import { RUN_OPTION, type Verb } from '../verb.ts';

async function restart(args: Invocation): Promise<number> {
  const result = await args.call('restart', { ...args.nameOrAll, fresh: args.has('fresh'), run: args.value('run') });
  args.print(result, renderRestart);
  return result.failed.length > 0 ? 1 : 0;
}

export const restartVerb: Verb = {
  name: 'restart',
  summary: 'Launch an exited worker again. It keeps its task, and an agent resumes its session',
  operands: ['[NAME]'],
  options: {
    all: { help: 'Every launched worker that exited without a report' },
    fresh: { help: 'Give an agent a new session' },
    ...RUN_OPTION,
  },
  example: 'saidso restart api',
  run: restart,
};
