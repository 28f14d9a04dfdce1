// What a caller that is in no run is shown.

import type { OtherRuns } from '../../../protocol/unfinished.ts';
import { describeUnfinishedRun } from '../../text/runs.ts';
import { command } from './commands.ts';
import { paint } from './style.ts';

export function otherRunsLines({ unfinished, more, newest }: OtherRuns): string[] {
  const begin = `To begin one: ${command('plan', { blank: 'FILE' })}`;
  if (newest)
    return [
      'You are in no run, and every run has finished.',
      `To read the newest: ${command('results', '--run', newest)}`,
      begin,
    ];
  if (unfinished.length === 0) return [`There is no run yet. ${begin}`];
  return [
    'You are in no run. These runs have unfinished work:',
    ...unfinished.flatMap((each) => [paint('yellow', describeUnfinishedRun(each)), `    ${each.command}`]),
    ...(more > 0 ? [`and ${more} more: ${command('run list')}`] : []),
  ];
}
