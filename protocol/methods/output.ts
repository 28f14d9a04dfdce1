import * as z from 'zod';
import { label, reference, runReference, warning } from '../fields.ts';
import { LIMITS } from '../limits.ts';
import { worker } from '../objects.ts';
import type { Topic } from './declare.ts';

export const outputRange = {
  lines: z.int().min(1).max(LIMITS.outputLines).optional().describe('How many lines to return, from the end. The default is 200'),
  after: label.optional().describe('The `cursor` of an earlier result. Only newer output is returned'),
  check: z
    .boolean()
    .optional()
    .describe('Read the output of the worker\'s newest check instead. With "start" as `after`, read it from the beginning'),
};

export const output = z.object({
  text: z.string(),
  cursor: label,
  ended: z.boolean().describe('The worker is gone, and nothing follows `cursor`'),
  warning,
});

export const focus = z.object({
  focused: z.boolean().describe('False if the worker has no pane. Follow its `output` instead'),
  command: z
    .array(label)
    .nullable()
    .describe("For a caller outside the pane's terminal server: a command that shows the pane, to run on the worker's host"),
});

export const outputMethods = {
  output: {
    summary: "Read the last lines of a worker's pane or log as plain text, also after the worker has exited",
    traits: { effect: 'reads', mcp: 'coordinators' },
    params: z.object({ name: reference, ...outputRange, run: runReference }),
    result: output,
  },
  attach: {
    summary: "Switch the terminal to a worker's pane",
    traits: { effect: 'refreshes', mcp: 'coordinators' },
    params: z.object({ name: reference, run: runReference }),
    result: focus.extend({ worker, warning }),
  },
} satisfies Topic;
