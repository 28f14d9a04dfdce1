// What a caller that is in no run is told about the runs in this home.

import * as z from 'zod';
import { count } from './fields.ts';
import { run } from './objects.ts';

const unfinishedRun = z.object({
  run,
  work: z.string().describe('The unfinished work, in words'),
  command: z.string().describe('A command that takes the run over if its coordinator has gone, and otherwise joins it'),
});

export const otherRuns = z
  .object({
    unfinished: z.array(unfinishedRun).describe('Runs that are at work come first, then the newest'),
    more: count.describe('How many further runs have unfinished work'),
    newest: z.string().optional().describe('The id of the newest run, if every run has finished'),
  })
  .optional()
  .describe('Only for a caller that is in no run');

export type OtherRuns = NonNullable<z.infer<typeof otherRuns>>;
