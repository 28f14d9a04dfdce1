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
  land: z.string().optional().describe("The branch that the run's work lands on"),
  counts: taskCounts,
  held: heldCount,
  stuck: z.array(task).describe('The first few tasks of each kind that needs a person: gated, held, unable to land, and failed'),
  waits: z
    .array(z.object({ agent: z.string().nullable(), until: time }))
    .optional()
    .describe('Delayed launches. `agent` is at its usage limit; null means that workers have died right after their launch'),
  obstacle: z.string().optional().describe('Why the daemon cannot launch the queued tasks'),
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
      subruns: z.array(z.object({ run, ...members })).describe("The runs that this run's workers coordinate, at any depth"),
      unattributed: z.array(refusal).describe('With `all`: refused reports that named no dispatch'),
      yours: z.array(z.string()).describe('The ids of the runs that the caller may change'),
      joins: z
        .array(
          z.object({ run: z.string(), command: z.string(), pin: count.optional().describe('The `pin` to pass to run_join') }),
        )
        .describe('How the caller could join each listed run that it may not change'),
      alarms: z.array(alarm),
      plans: z.array(plan).optional().describe('One for each listed run that has tasks'),
      totals: z.array(runTotals).describe('One for each listed run'),
      otherRuns,
      moreFinished: z.boolean().describe('Older finished dispatches were left out'),
      revision: z.string().describe('Pass it as `changedSince` to wait for a change'),
      lastSeq: count.describe("The `seq` of the audit trail's last entry. Pass it to `log` as `after` to read newer entries"),
      warning,
    }),
  },
  dispatch_show: {
    summary: 'Read one dispatch',
    traits: { effect: 'reads', mcp: 'coordinators' },
    params: z.object({ dispatch: reference, run: runReference, short }),
    result: z.object({ dispatch, worktree: worktree.optional().describe("The worktree of the dispatch's worker"), warning }),
  },
} satisfies Topic;

export type Status = z.infer<typeof statusMethods.status.result>;
export type PlanStatus = z.infer<typeof plan>;
