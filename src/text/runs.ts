import type { OtherRuns } from '../../protocol/unfinished.ts';

export function describeUnfinishedRun({ run: { name, owner }, work }: Omit<OtherRuns['unfinished'][number], 'command'>): string {
  return `${name}: ${work}; ${owner?.alive ? `coordinated by ${owner.program} (pid ${owner.pid})` : 'its coordinator has gone'}`;
}
