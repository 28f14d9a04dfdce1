import { setTimeout as sleep } from 'node:timers/promises';
import { saidso } from '../../../protocol/commands.ts';
import { escapeBlock, escapeTexts } from '../../text/escape.ts';
import { withWarning } from '../../text/warning.ts';
import { onInterrupt } from '../interrupt.ts';
import type { Invocation } from '../invocation.ts';
import { scopeFor } from '../render/commands.ts';
import { describeLanding, renderMerge } from '../render/landing.ts';
import { write } from '../streams.ts';
import { RUN_OPTION, TIMED_OUT, type Verb } from '../verb.ts';

const PROGRESS_MS = 700;
const ESCAPED_WARNING =
  'Line ends or control characters were changed for display, so do not apply this patch. --json has them as they are.';

async function diff(args: Invocation): Promise<undefined> {
  const [name = '', ...paths] = args.operands;
  const result = await args.call('diff', { name, stat: args.has('stat'), paths, run: args.value('run') });
  const shown = args.has('json') ? result.patch : escapeBlock(result.patch);
  // Trailing blank lines are part of a patch, and `print` would trim them.
  if (!args.has('json')) write(1, shown);
  args.print(withWarning(result, shown === result.patch ? undefined : ESCAPED_WARNING), () => '');
}

/** Prints a line on standard error whenever a landing of the run changes. A merge that is over at once prints none. */
async function showProgress(args: Invocation, signal: AbortSignal): Promise<never> {
  const shown = new Map<string | null, string>();
  for (;;) {
    await sleep(PROGRESS_MS, undefined, { signal });
    const { results } = escapeTexts(await args.call('results', { run: args.value('run'), short: true }, { signal }));
    const news = new Map<string, string[]>();
    for (const { name, dispatch, landing } of results) {
      const isAtWork = landing?.state === 'queued' || landing?.state === 'checking';
      const words = landing && (isAtWork || shown.has(dispatch)) && describeLanding(landing);
      if (!words || shown.get(dispatch) === words) continue;
      shown.set(dispatch, words);
      news.set(words, [...(news.get(words) ?? []), name]);
    }
    for (const [words, names] of news) write(2, `${names.join(', ')}: ${words}\n`);
  }
}

async function merge(args: Invocation): Promise<number> {
  const [names, all] = [args.operands, args.has('all')];
  if (names.length > 0 === all) throw args.usageError('merge needs NAME… or --all, and not both.');
  if (args.has('check') && args.has('no-check')) throw args.usageError('--check cannot go with --no-check.');
  const params = {
    ...(all ? { all } : names.length > 1 ? { names } : { name: names[0] }),
    ...{ force: args.has('force'), check: args.has('no-check') ? null : args.value('check'), noVerify: args.has('no-verify') },
    ...{ cwd: args.value('cwd'), run: args.value('run'), timeoutMs: args.durationMs('timeout') },
  };
  const progress = new AbortController();
  // An error in showProgress is ignored: either it also fails the merge's own call, or it does not affect the merge.
  showProgress(args, progress.signal).catch(() => {});
  onInterrupt('Only this wait has ended. The merge goes on.', [
    'To wait for it, give the same command again, or:',
    saidso('results', '--wait', scopeFor(params.run)),
  ]);
  const result = await args.call('merge', params).finally(() => progress.abort());
  args.print(result, renderMerge);
  return result.checking ? TIMED_OUT : Number(result.left.length > 0);
}

export const worktreeVerbs: Verb[] = [
  {
    name: 'diff',
    summary: "Show a task's change. That is what was reported, or before a report what is in the worktree",
    operands: ['NAME', '[PATH…]'],
    options: { stat: { help: 'Only the files, and how much each has changed' }, ...RUN_OPTION },
    example: 'saidso diff api --stat',
    run: diff,
  },
  {
    name: 'merge',
    summary: 'Land finished tasks on your branch, if the checks pass. Each task becomes one commit',
    operands: ['[NAME…]'],
    options: {
      all: { help: 'Every task that has succeeded and has not landed' },
      check: { value: 'CMD', help: "Run this at the top of the repository, in place of the tasks' checks" },
      'no-check': { help: 'Run no check' },
      'no-verify': { help: 'Run no pre-commit or commit-msg hook' },
      timeout: { value: 'D', help: 'Exit with status 4 after this long. The merge goes on (default: no limit)' },
      cwd: { value: 'DIR', help: 'A folder of the checkout to merge into (default: yours)' },
      force: { help: 'Merge even if the task has failed, is held, or no review has approved it' },
      ...RUN_OPTION,
    },
    example: 'saidso merge api',
    run: merge,
  },
];
