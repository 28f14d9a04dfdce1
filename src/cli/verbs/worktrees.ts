import { escapeBlock } from '../../text/escape.ts';
import { withWarning } from '../../text/warning.ts';
import type { Invocation } from '../invocation.ts';
import { renderMerge } from '../render/changes.ts';
import { write } from '../streams.ts';
import { RUN_OPTION, type Verb } from '../verb.ts';

const INEXACT =
  'Line ends or control characters were changed for display, so do not apply this patch. --json has them as they are.';

async function diff(args: Invocation): Promise<undefined> {
  const [name = '', ...paths] = args.operands;
  const result = await args.call('diff', { name, stat: args.has('stat'), paths, run: args.value('run') });
  const shown = args.has('json') ? result.patch : escapeBlock(result.patch);
  // Its blank last lines are part of a patch, and `print` would trim them.
  if (!args.has('json')) write(1, shown);
  args.print(withWarning(result, shown === result.patch ? undefined : INEXACT), () => '');
}

function merge(args: Invocation): Promise<undefined> {
  const name = args.operand(0);
  return args.show('merge', { name, force: args.has('force'), cwd: args.value('cwd') }, (result) => renderMerge(name, result));
}

export const worktreeVerbs: Verb[] = [
  {
    name: 'diff',
    summary: 'Show what a worker has changed in its worktree: as reported, or else as it is now',
    operands: ['NAME', '[PATH…]'],
    options: { stat: { help: 'Only the files, and how much each has changed' }, ...RUN_OPTION },
    example: 'saidso diff api --stat',
    run: diff,
  },
  {
    name: 'merge',
    summary: 'Apply the change of a dispatch that succeeded to your checkout, as one commit',
    operands: ['NAME'],
    options: {
      cwd: { value: 'DIR', help: 'A folder of that checkout (default: yours)' },
      force: { help: 'Even if it has failed, or is held' },
      ...RUN_OPTION,
    },
    example: 'saidso merge api',
    run: merge,
  },
];
