import type { Params } from '../../../protocol/methods.ts';
import { pause } from '../../client/reach.ts';
import { escapeTexts } from '../../text/escape.ts';
import type { Invocation } from '../invocation.ts';
import { Notifier } from '../notifier.ts';
import { renderDispatch } from '../render/dispatch.ts';
import { type Layout, refreshDelayMs, statusLines } from '../render/status.ts';
import { write } from '../streams.ts';
import { ALL_OPTION, RUN_OPTION, type Verb } from '../verb.ts';

function layoutOf(args: Invocation, width: number): Layout {
  return { width, isDefaultRun: !args.has('run'), listsFinished: args.has('finished') };
}

/** --watch without the interactive page: prints the status again whenever it differs. */
async function printChanges(args: Invocation, params: Params<'status'>): Promise<never> {
  const notifier = new Notifier(args, { warn: (text) => write(2, `warning: ${text}\n`) });
  let last = '';
  for (let changedSince: string | undefined; ; ) {
    const status = escapeTexts(await args.call('status', { ...params, changedSince }));
    changedSince = status.revision;
    const warning = status.warning ? [`warning: ${status.warning}`] : [];
    const text = `${[...warning, ...statusLines(status, layoutOf(args, 80))].join('\n')}\n\n`;
    if (text !== last) write(1, text);
    last = text;
    await notifier.update(status);
    await pause(refreshDelayMs(status));
  }
}

async function watch(args: Invocation, params: Params<'status'>): Promise<never> {
  const isOnTerminal = process.stdout.isTTY && process.env.TERM !== 'dumb';
  return isOnTerminal ? (await import('../page/page.ts')).showPage(args, params, layoutOf(args, 80)) : printChanges(args, params);
}

async function status(args: Invocation): Promise<undefined> {
  const params = { run: args.value('run'), all: args.has('all'), finished: args.integer('finished'), short: args.short };
  args.refuseJsonWith('watch');
  if (args.has('notify') && !args.has('watch')) throw args.usageError('--notify needs --watch.');
  if (args.value('notify')?.trim() === '') throw args.usageError('--notify is empty.');
  if (args.has('watch')) return watch(args, params);
  const layout = layoutOf(args, process.stdout.columns || 80);
  return args.show('status', params, (result) => statusLines(result, layout).join('\n'));
}

export const statusVerbs: Verb[] = [
  {
    name: 'status',
    summary: 'Show what needs you, and each worker. With --watch, steer them all from one page',
    operands: [],
    options: {
      ...ALL_OPTION,
      watch: { help: 'Stay open, as an interactive page. To a pipe or a file, print the status again whenever it changes' },
      notify: {
        value: 'CMD',
        help: 'With --watch: run this shell line when something needs a person. It gets the event as JSON on standard input, and has 30s',
      },
      finished: { value: 'N', help: "List the last N finished dispatches, including a worker's earlier ones" },
      ...RUN_OPTION,
    },
    example: 'saidso status --watch',
    run: status,
  },
  {
    name: 'show',
    summary: 'Show an attempt in full: task, report, checks, refusals',
    operands: ['DISPATCH'],
    options: RUN_OPTION,
    example: 'saidso show api',
    run: (args) => args.show('dispatch_show', { dispatch: args.operand(0) }, renderDispatch),
  },
];
