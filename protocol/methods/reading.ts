import * as z from 'zod';
import { event, logEntry } from '../events.ts';
import { count, durationMs, reference, runReference } from '../fields.ts';
import { dispatch, dispatchState, question, refusal, run, worker } from '../objects.ts';

const all = z.boolean().optional().describe('Every run in this home');
const members = { workers: z.array(worker), dispatches: z.array(dispatch) };

export const readingMethods = {
  status: {
    summary: 'List live workers, active dispatches and the latest finished ones',
    params: z.object({
      run: runReference,
      all,
      finished: count.optional().describe('How many finished dispatches to list'),
      changedSince: z.string().optional().describe('Block until `revision` differs from this one'),
      timeoutMs: durationMs.optional(),
    }),
    result: z.object({
      run: run.nullable(),
      runs: z.array(run).describe('The runs that `workers` and `dispatches` belong to'),
      ...members,
      subruns: z.array(z.object({ run, ...members })).describe("Runs that this run's workers coordinate, and so on down"),
      unattributed: z.array(refusal).describe('With `all`: refused reports that named no dispatch'),
      moreFinished: z.boolean(),
      revision: z.string(),
      warning: z.string().optional(),
    }),
  },
  dispatch_show: {
    summary: 'Read one dispatch',
    params: z.object({ dispatch: reference, run: runReference }),
    result: z.object({ dispatch }),
  },
  wait: {
    summary: "Block until there is an event past the run's cursor. The cursor moves only on wait_ack",
    params: z.object({ run: runReference, after: count.optional(), timeoutMs: durationMs.optional() }),
    result: z.object({
      run: z.string(),
      events: z.array(event),
      cursor: count,
      openQuestions: z.array(question),
      dispatches: z.array(dispatchState).describe('The dispatches that the events are about, as they are now'),
    }),
  },
  wait_ack: {
    summary: "Move the run's cursor past events that the caller has dealt with",
    params: z.object({ run: runReference, cursor: count }),
    result: z.object({ cursor: count }),
  },
  log: {
    summary: 'Read the audit trail',
    params: z.object({
      run: runReference,
      all,
      after: count.optional(),
      timeoutMs: durationMs.optional().describe('Block this long when there is nothing past `after`'),
    }),
    result: z.object({ entries: z.array(logEntry), cursor: count }),
  },
  run_list: {
    summary: 'List the runs in this home, newest first',
    params: z.object({}),
    result: z.object({ runs: z.array(run.extend({ mine: z.boolean(), active: count })) }),
  },
};
