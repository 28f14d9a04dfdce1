import type { Params } from '../../../protocol/methods.ts';
import { pause } from '../../client/reach.ts';
import { harmless } from '../../text/escape.ts';
import type { Invocation } from '../invocation.ts';
import { renderDispatch } from '../render/dispatch.ts';
import type { Layout } from '../render/status.ts';
import { statusLines } from '../render/status.ts';
import { ALL_OPTION, RUN_OPTION, type Verb } from '../verb.ts';
import { type Page, watch } from '../watch.ts';

const REDRAW_MS = 100;

function layoutOf(args: Invocation, width: number): Layout {
  return { width, isDefaultRun: !args.has('run'), listsFinished: args.has('finished') };
}

async function* statusPages(args: Invocation, params: Params<'status'>): AsyncGenerator<Page> {
  for (let changedSince: string | undefined; ; ) {
    const status = harmless(await args.call('status', { ...params, changedSince }));
    changedSince = status.revision;
    const warning = status.warning ? [`warning: ${status.warning}`] : [];
    yield (width) => [...warning, ...statusLines(status, layoutOf(args, width))];
    // Each look costs the daemon a little for every worker, so a large fleet is looked at less often.
    await pause(REDRAW_MS + status.workers.length / 2);
  }
}

async function status(args: Invocation): Promise<undefined> {
  const params = { run: args.value('run'), all: args.has('all'), finished: args.integer('finished'), short: args.short };
  args.refuseJsonWith('watch');
  if (args.has('watch')) return watch(statusPages(args, params));
  const layout = layoutOf(args, process.stdout.columns || 80);
  return args.print(await args.call('status', params), (result) => statusLines(result, layout).join('\n'));
}

export const statusVerbs: Verb[] = [
  {
    name: 'status',
    summary: 'Show the workers, with whatever needs you on top',
    operands: [],
    options: {
      ...ALL_OPTION,
      watch: { help: 'Stay open, and redraw on every change' },
      finished: { value: 'N', help: 'List the last N finished dispatches, earlier ones of the same worker too' },
      ...RUN_OPTION,
    },
    example: 'saidso status --watch',
    run: status,
  },
  {
    name: 'show',
    summary: 'Show one dispatch whole: task, report, questions, refusals',
    operands: ['DISPATCH'],
    options: RUN_OPTION,
    example: 'saidso show api',
    run: async (args) =>
      args.print(await args.call('dispatch_show', { dispatch: args.operand(0), run: args.value('run') }), renderDispatch),
  },
];
