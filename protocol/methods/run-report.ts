import * as z from 'zod';
import { count, runReference, time, warning } from '../fields.ts';
import { need } from '../needs.ts';
import { earlierSuccess, exit } from '../objects.ts';
import { changes } from '../proof.ts';
import { STATES, TASK_STATES } from '../states.ts';
import { taskCause, taskHeld, taskLanding, taskReviews, taskVerdict } from '../tasks.ts';
import { runTotals, spending, usage } from '../usage.ts';
import type { Topic } from './declare.ts';

const outcome = z
  .enum(['failed', 'not_landed', 'held', 'cancelled', 'blocked', 'unfinished', 'landing', 'succeeded', 'landed'])
  .describe(
    "The task's state, hold and landing in one word. `succeeded` work has not been queued for a branch, `landing` work is on its way to one, and `not_landed` work failed to land or is blocked from landing",
  );

const attempt = z.object({
  dispatch: z.string(),
  state: z.enum(STATES),
  startedAt: time,
  endedAt: time.nullable().describe('Null while the attempt runs'),
  usage: usage.nullable(),
});

const attempts = z.array(attempt).describe('Oldest first');

const reportedTask = z.object({
  name: z.string().describe('Work that was given by hand has the name of its worker, so a name can repeat'),
  isTask: z.boolean().describe('False for work that was given by hand'),
  host: z.string().nullable(),
  outcome,
  state: z.enum(TASK_STATES),
  cause: taskCause,
  reason: z.string().nullable().describe('Why the task waits or has failed, or what it is doing'),
  summary: z.string().nullable().describe("The summary in the worker's report"),
  earlierSuccess,
  because: z.string().nullable().describe("The worker's reason for editing tests, or for an empty change"),
  held: taskHeld,
  landing: taskLanding,
  changes: changes
    .pick({ commit: true, fileCount: true, added: true, removed: true, tests: true })
    .nullable()
    .describe('Null without a worktree, and before the worker reports. The commit on the branch is in `landing`'),
  check: z
    .object({
      command: z.string(),
      state: z.enum(['not_run', 'running', 'passed', 'failed']),
      runs: count,
      exit: exit.nullable(),
      output: z.string().nullable().describe("The end of the check's output, if the check failed"),
    })
    .nullable()
    .describe("The check in the task's newest attempt. Null if the task has no check"),
  reviews: taskReviews,
  verdict: taskVerdict,
  attempts,
  ...spending.shape,
  reviewer: z
    .object({ name: z.string(), attempts, ...spending.shape })
    .nullable()
    .describe("Null before the task's first review. The reviewer's usage is not included in the task's own"),
});

const runReport = z.object({
  run: z.object({ id: z.string(), name: z.string() }),
  at: time,
  land: z
    .object({
      branch: z.string(),
      inBatches: count.describe('How many tasks landed inside a batch, of which only the last commit was checked'),
    })
    .nullable(),
  counts: z.partialRecord(outcome, count),
  remaining: count.describe('As in `results`'),
  needs: z.array(need),
  toMerge: z.array(z.string()).describe('As in `results`'),
  totals: runTotals,
  tasks: z.array(reportedTask).describe('Planned tasks, then work that was given by hand'),
  warning,
});

export const runReportMethods = {
  run_report: {
    summary:
      'Read the facts of a run for a pull request or for CI: every task, and what needs a person. Long texts are cut and local paths are shortened, but secrets are not removed',
    traits: { effect: 'reads', mcp: 'coordinators' },
    params: z.object({ run: runReference }),
    result: runReport,
  },
} satisfies Topic;

export type RunReport = z.infer<typeof runReport>;
export type ReportedTask = z.infer<typeof reportedTask>;
export type ReportedAttempt = z.infer<typeof attempt>;
export type TaskOutcome = z.infer<typeof outcome>;
