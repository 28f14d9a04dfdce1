import { statSync } from 'node:fs';
import { saidso } from '../../../protocol/commands.ts';
import type { Params, Result } from '../../../protocol/methods.ts';
import { expandTilde } from '../../home/paths.ts';
import { escapeTexts } from '../../text/escape.ts';
import { STANDARD_INPUT } from '../input.ts';
import { onInterrupt } from '../interrupt.ts';
import type { Invocation } from '../invocation.ts';
import { RUN_FLAGS, runOptionsFrom } from '../options.ts';
import { hasLiveProgress, Progress } from '../progress.ts';
import { command, scopeFor } from '../render/commands.ts';
import { lines } from '../render/style.ts';
import { pageWidth } from '../render/table.ts';
import { describeAdded, renderResults, taskTree } from '../render/tasks.ts';
import { write } from '../streams.ts';
import type { Option } from '../syntax.ts';
import { RUN_OPTION, TIMED_OUT, type Verb } from '../verb.ts';

const TIMEOUT_OPTION: Record<string, Option> = {
  timeout: { value: 'D', help: 'With --wait: exit with status 4 after this long (default: no limit)' },
};

function timeoutOf(args: Invocation): number | undefined {
  if (args.has('timeout') && !args.has('wait')) throw args.usageError('--timeout goes with --wait.');
  return args.durationMs('timeout');
}

function scopeOf(args: Invocation, run: string | undefined): string[] {
  return args.has('run') ? scopeFor(run) : [];
}

/** The daemon reads a file itself, but cannot open this command's pipes. */
function sourceOf(args: Invocation): Pick<Params<'plan'>, 'file' | 'text'> {
  const file = expandTilde(args.operand(0));
  if (file === '-') return { text: args.read(STANDARD_INPUT) };
  const isOwnDescriptor = /^\/(dev|proc\/self)\/(fd\/|stdin)/.test(file) && statSync(file, { throwIfNoEntry: false });
  return isOwnDescriptor ? { text: args.read(file) } : { file };
}

function leaveOnSignal(progress: Progress | undefined, run: string | undefined): void {
  const next = [
    'To watch it:',
    saidso('results', '--wait', scopeFor(run)),
    ' To cancel it:',
    saidso('task cancel', '--all', scopeFor(run)),
  ];
  onInterrupt('Only this wait has ended. The plan goes on running.', next, () => progress?.clear());
}

async function awaitResults(args: Invocation, run: string | undefined, showsProgress: boolean): Promise<Result<'results'>> {
  const params = { run, wait: true, timeoutMs: timeoutOf(args), short: args.short };
  const progress = showsProgress ? new Progress(args, run, scopeOf(args, run)) : undefined;
  leaveOnSignal(progress, run);
  return args.call('results', params).finally(() => progress?.end());
}

/** Returns the exit status. */
function printResults(args: Invocation, run: string | undefined, result: Result<'results'>): number {
  args.print(result, (shown) => renderResults(shown, pageWidth(), scopeOf(args, run)));
  if (result.results.every(({ state, held }) => state === 'succeeded' && !held) && !result.land?.left) return 0;
  return result.remaining === 0 ? 1 : TIMED_OUT;
}

async function plan(args: Invocation): Promise<number | undefined> {
  const dryRun = args.has('dry-run');
  if (dryRun && args.has('wait')) throw args.usageError('--dry-run starts nothing, so there is nothing to --wait for.');
  // Rejects a bad --timeout before any task is added.
  timeoutOf(args);
  const params = { ...sourceOf(args), ...runOptionsFrom(args), dryRun, run: args.value('run'), transient: true };
  const result = await args.call('plan', params);
  const run = result.run ?? undefined;
  if (!args.has('wait'))
    return args.print(result, (shown) =>
      lines(
        taskTree(shown.tasks, pageWidth()).join('\n'),
        describeAdded(shown, dryRun),
        !dryRun && `To watch and steer it: ${command('status', '--watch', scopeOf(args, run))}`,
        !dryRun && `next: ${command('results', '--wait', scopeOf(args, run))}`,
      ),
    );
  write(2, `${lines(describeAdded(result), result.warning && `warning: ${escapeTexts(result.warning)}`)}\n`);
  return printResults(args, run, await awaitResults(args, run, true));
}

async function results(args: Invocation): Promise<number> {
  const run = args.value('run');
  timeoutOf(args);
  const reading = args.has('wait')
    ? awaitResults(args, run, hasLiveProgress())
    : args.call('results', { run, short: args.short });
  return printResults(args, run, await reading);
}

export const planVerbs: Verb[] = [
  {
    name: 'plan',
    summary:
      'Run the tasks of a YAML or JSON file. Giving the file again continues its run, and adds what is new. FILE may be - for standard input',
    operands: ['FILE'],
    options: {
      wait: { help: 'Show progress until no work is left, then the results' },
      'dry-run': { help: 'Check the file and draw its order, and add nothing' },
      ...RUN_FLAGS,
      ...TIMEOUT_OPTION,
      ...RUN_OPTION,
    },
    example: 'saidso plan night.yaml --land night --wait',
    run: plan,
  },
  {
    name: 'results',
    summary:
      'Show how each task came out. It exits 0 if every task succeeded and landed where it should, 1 if not, and 4 while work goes on',
    operands: [],
    options: { wait: { help: 'Block until no work is left' }, ...TIMEOUT_OPTION, ...RUN_OPTION },
    example: 'saidso results --wait',
    run: results,
  },
];
