import * as z from 'zod';
import { event, logEntry } from '../events.ts';
import { count, durationMs, runReference, short, warning } from '../fields.ts';
import { DEFAULTS } from '../limits.ts';
import { need } from '../needs.ts';
import { dispatchState, question } from '../objects.ts';
import { task } from '../tasks.ts';
import type { Topic } from './declare.ts';

export const eventMethods = {
  wait: {
    summary:
      "Block until there is an event past the run's cursor, or return none at the timeout. The cursor moves only on wait_ack",
    traits: { effect: 'refreshes', blocks: { defaultMs: DEFAULTS.waitTimeoutMs }, mcp: 'coordinators' },
    params: z.object({
      run: runReference,
      after: count.optional().describe("Read the events after this `seq`, in place of the run's cursor"),
      untilNeeded: z
        .boolean()
        .optional()
        .describe('Keep waiting until an event needs the coordinator, or no work is left. The routine events are returned too'),
      timeoutMs: durationMs.optional(),
      short: short.describe('Return only the start of each of `openQuestions`. Events are never cut'),
    }),
    result: z.object({
      run: z.string(),
      events: z.array(event),
      cursor: count,
      openQuestions: z.array(question),
      remaining: count.describe(
        'How many tasks, dispatches and landings are unfinished, not counting those that are `exited` or `blocked`',
      ),
      dispatches: z.array(dispatchState).describe('The dispatches that the events are about, as they are now'),
      tasks: z
        .array(task.pick({ name: true, state: true }))
        .optional()
        .describe('The tasks that the events are about, as they are now'),
      needs: z.array(need).optional().describe('What those dispatches and tasks need from a person now, if anything'),
      warning,
    }),
  },
  wait_ack: {
    summary: "Move the run's cursor past events that the caller has dealt with",
    traits: { effect: 'refreshes' },
    params: z.object({ run: runReference, cursor: count }),
    result: z.object({ cursor: count, warning }),
  },
  log: {
    summary: 'Read the audit trail',
    traits: { effect: 'reads', blocks: { when: 'timeoutMs' }, mcp: 'coordinators' },
    params: z.object({
      run: runReference,
      all: z.boolean().optional().describe('Every run in this home'),
      after: count.optional(),
      timeoutMs: durationMs.optional().describe('Block this long when there is nothing past `after`'),
      short,
    }),
    result: z.object({ entries: z.array(logEntry), cursor: count }),
  },
} satisfies Topic;
