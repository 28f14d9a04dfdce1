import * as z from 'zod';
import { label, reference, runReference, warning } from '../fields.ts';
import { LIMITS } from '../limits.ts';
import { worker } from '../objects.ts';
import type { Topic } from './declare.ts';

export const outputRange = {
  lines: z.int().min(1).max(LIMITS.outputLines).optional().describe('How many of its last lines. The default is 200'),
  after: label.optional().describe('A `cursor`: give only what has come since'),
  check: z
    .boolean()
    .optional()
    .describe('The output of its newest check, in place of its own. With `after` "start", from the beginning'),
};

export const output = z.object({
  text: z.string(),
  cursor: label,
  ended: z.boolean().describe('The worker is gone, and nothing follows `cursor`'),
  warning,
});

export const focus = z.object({
  focused: z.boolean().describe('False when it has no pane. Follow its `output` then'),
  command: z
    .array(label)
    .nullable()
    .describe("For a caller outside the pane's server: shows the pane when run on the worker's host"),
});

export const outputMethods = {
  output: {
    summary: "Read the last lines of a worker's pane or log, as plain text; also after it has gone",
    traits: { effect: 'reads', mcp: 'coordinators' },
    params: z.object({ name: reference, ...outputRange, run: runReference }),
    result: output,
  },
  attach: {
    summary: "Bring a worker's pane before the person",
    traits: { effect: 'refreshes', mcp: 'coordinators' },
    params: z.object({ name: reference, run: runReference }),
    result: focus.extend({ worker, warning }),
  },
} satisfies Topic;
