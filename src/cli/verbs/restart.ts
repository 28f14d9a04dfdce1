import type { Worker } from '../../../protocol/objects.ts';
import type { Invocation } from '../invocation.ts';
import { describePlace } from '../render/dispatch.ts';
import { lines } from '../render/style.ts';
import type { Verb } from '../verb.ts';
import { RUN_OPTION } from '../verb.ts';

function renderRestarted(worker: Worker): string {
  const { restart, agent } = worker;
  const session = restart?.resumed
    ? `resumed session ${agent?.session}`
    : restart?.reason && `in a fresh session: ${restart.reason}`;
  return `restarted ${worker.name}: ${describePlace(worker)}${session ? `; ${session}` : ''}`;
}

async function restart(args: Invocation): Promise<number> {
  const [name] = args.operands;
  if ((name === undefined) === !args.has('all')) throw args.misuse('restart needs NAME or --all, and not both.');
  const result = await args.call('restart', { name, all: args.has('all'), fresh: args.has('fresh'), run: args.value('run') });
  const none = result.failed.length === 0 && 'No launched worker has exited without a report.';
  args.print(result, ({ workers }) => lines(...workers.map(renderRestarted)) || lines(none));
  return result.failed.length > 0 ? 1 : 0;
}

export const restartVerb: Verb = {
  name: 'restart',
  summary: 'Launch an exited worker again, with its dispatch and its session',
  operands: ['[NAME]'],
  options: {
    all: { help: 'Every launched worker that exited without a report' },
    fresh: { help: 'Give an agent a new session' },
    ...RUN_OPTION,
  },
  example: 'saidso restart api',
  run: restart,
};
