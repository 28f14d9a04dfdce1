import * as z from 'zod';
import { count, durationMs, reference, runReference, short, time, warning } from '../fields.ts';
import { DEFAULTS } from '../limits.ts';
import { alarm, dispatch, refusal, run, worker } from '../objects.ts';
import { worktree } from '../proof.ts';
import { heldCount, jobs, task, taskCounts } from '../tasks.ts';
import { otherRuns } from '../unfinished.ts';
import { runTotals } from '../usage.ts';
import type { Topic } from './declare.ts';

const members = { workers: z.array(worker), dispatches: z.array(dispatch) };

const plan = z.object({
  run: z.string(),
  jobs,
  land: z.string().optional().describe('The branch that its work lands on'),
  counts: taskCounts,
  held: heldCount,
  stuck: z
    .array(task)
    .describe(
      'The first of the tasks that are gated, of those that are held, of those that cannot land, and of those that have failed',
    ),
  waits: z
    .array(z.object({ agent: z.string().nullable(), until: time }))
    .optional()
    .describe('Launches wait for the usage limit of this agent; or, with none, because workers have died at once'),
  obstacle: z.string().optional().describe('Why the daemon cannot launch those that are queued'),
});

export const statusMethods = {
  status: {
    summary: 'List live workers, active dispatches and the latest finished ones',
    traits: { effect: 'reads', blocks: { when: 'changedSince', defaultMs: DEFAULTS.waitTimeoutMs }, mcp: 'coordinators' },
    params: z.object({
      run: runReference,
      all: z.boolean().optional().describe('Every run in this home'),
      finished: count.optional().describe('How many finished dispatches to list'),
      changedSince: z.string().optional().describe('Block until `revision` differs from this one'),
      timeoutMs: durationMs.optional(),
      short,
    }),
    result: z.object({
      run: run.nullable(),
      runs: z.array(run).describe('The runs that `workers` and `dispatches` belong to'),
      ...members,
      subruns: z.array(z.object({ run, ...members })).describe("Runs that this run's workers coordinate, and so on down"),
      unattributed: z.array(refusal).describe('With `all`: refused reports that named no dispatch'),
      yours: z.array(z.string()).describe('The ids of the runs that the caller may change'),
      joins: z
        .array(z.object({ run: z.string(), command: z.string(), pin: count.optional().describe('For run_join') }))
        .describe('How the caller could join each of the others'),
      alarms: z.array(alarm),
      plans: z.array(plan).optional().describe('One for each of those runs that has tasks'),
      totals: z.array(runTotals).describe('One for each of those runs'),
      otherRuns,
      moreFinished: z.boolean(),
      revision: z.string(),
      lastSeq: count.describe('Where the audit trail ends. `log` with this as `after` gives what is newer'),
      warning,
    }),
  },
  dispatch_show: {
    summary: 'Read one dispatch',
    traits: { effect: 'reads', mcp: 'coordinators' },
    params: z.object({ dispatch: reference, run: runReference, short }),
    result: z.object({ dispatch, worktree: worktree.optional().describe("Its worker's"), warning }),
  },
} satisfies Topic;

export type Status = z.infer<typeof statusMethods.status.result>;
export type PlanStatus = z.infer<typeof plan>;
