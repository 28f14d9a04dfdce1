import { type Advice, saidso } from './commands.ts';

export const RESTART_ADVICE: Advice = ["From a pane that is no worker's and in no sandbox:", saidso('daemon restart')];

/** Each flaw completes "The daemon …". */
export function describeFlaws(flaws: string[]): string | undefined {
  if (flaws.length === 0) return undefined;
  return `The daemon takes reports, but launches nothing until it is replaced: it ${flaws.join(', and ')}.`;
}
