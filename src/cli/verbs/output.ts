import { spawnSync } from 'node:child_process';
import { quote } from '../../../protocol/commands.ts';
import type { Params } from '../../../protocol/methods.ts';
import { pause } from '../../client/reach.ts';
import { escapeBlock, escapeLine } from '../../text/escape.ts';
import type { Invocation } from '../invocation.ts';
import { write } from '../streams.ts';
import { RUN_OPTION, type Verb } from '../verb.ts';

const POLL_MS = 200;

/** Prints the output as it comes, until the worker ends. */
async function follow(args: Invocation, params: Params<'output'>): Promise<undefined> {
  let page = await args.call('output', params);
  args.print(page, ({ text }) => text);
  while (!page.ended) {
    if (page.text === '') await pause(POLL_MS);
    page = await args.call('output', { ...params, after: page.cursor });
    const text = escapeBlock(page.text);
    if (page.warning && text !== '') write(2, `warning: ${escapeLine(page.warning)}\n`);
    write(1, page.ended && text !== '' && !text.endsWith('\n') ? `${text}\n` : text);
  }
}

/** Reads a whole log page by page, because one reply's size is limited. */
async function wholeLog(args: Invocation, params: Params<'output'>): Promise<undefined> {
  let page = await args.call('output', { ...params, after: 'start' });
  let { text } = page;
  while (!page.ended && page.text !== '') {
    page = await args.call('output', { ...params, after: page.cursor });
    text += page.text;
  }
  return args.print({ ...page, text }, (shown) => shown.text);
}

async function output(args: Invocation): Promise<undefined> {
  const params = {
    name: args.operand(0),
    lines: args.integer('lines'),
    check: args.has('check') || undefined,
    run: args.value('run'),
  };
  args.refuseJsonWith('follow');
  if (params.check && !args.has('lines') && !args.has('follow')) return wholeLog(args, params);
  return args.has('follow') ? follow(args, params) : args.show('output', params, ({ text }) => text);
}

async function attach(args: Invocation): Promise<number | undefined> {
  const params = { name: args.operand(0), run: args.value('run') };
  const result = await args.call('attach', params);
  const { focused, command, worker } = result;
  if (args.has('json')) return args.print(result, () => '');
  if (!focused) return follow(args, params);
  if (!command) return args.print(result, () => `${worker.name} is in front, in pane ${worker.pane}`);
  const [program, ...words] = command;
  // A command that comes from another host is only shown, never run.
  if (worker.host === null && process.stdin.isTTY && process.stdout.isTTY) {
    const { TMUX: _outer, ...env } = process.env;
    return spawnSync(program as string, words, { stdio: 'inherit', env }).status ?? 1;
  }
  const where = worker.host ? `on ${worker.host}` : 'in a terminal';
  args.print(result, (shown) => `To see its pane, run ${where}: ${shown.command?.map(quote).join(' ')}`);
  return worker.host !== null && process.stdout.isTTY ? follow(args, params) : undefined;
}

export const outputVerbs: Verb[] = [
  {
    name: 'output',
    summary: "Print the last lines of a worker's pane or log. It also works after the worker has gone",
    operands: ['NAME'],
    options: {
      lines: { value: 'N', help: 'How many lines (default: 200)' },
      check: { help: "Print the whole output of the worker's newest check instead" },
      follow: { help: 'Go on printing until the worker ends' },
      ...RUN_OPTION,
    },
    example: 'saidso output api --lines 50',
    run: output,
  },
  {
    name: 'attach',
    summary: "Go to a worker's pane, or follow its log",
    operands: ['NAME'],
    options: RUN_OPTION,
    example: 'saidso attach api',
    run: attach,
  },
];
