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
  .describe('Its state, its hold and its landing in one word. `succeeded` is for work that no branch has been given');

const attempt = z.object({
  dispatch: z.string(),
  state: z.enum(STATES),
  startedAt: time,
  endedAt: time.nullable().describe('Null while it runs'),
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
  reason: z.string().nullable().describe('Why it waits or has failed, or what it is doing'),
  summary: z.string().nullable().describe("Of its worker's report"),
  earlierSuccess,
  because: z.string().nullable().describe("The worker's reason for editing tests, or for an empty change"),
  held: taskHeld,
  landing: taskLanding,
  changes: changes
    .pick({ commit: true, fileCount: true, added: true, removed: true, tests: true })
    .nullable()
    .describe('Null without a worktree, and before its report. The commit on the branch is in `landing`'),
  check: z
    .object({
      command: z.string(),
      state: z.enum(['not_run', 'running', 'passed', 'failed']),
      runs: count,
      exit: exit.nullable(),
      output: z.string().nullable().describe('Its end, if it failed'),
    })
    .nullable()
    .describe('In its newest attempt. Null if it has no check'),
  reviews: taskReviews,
  verdict: taskVerdict,
  attempts,
  ...spending.shape,
  reviewer: z
    .object({ name: z.string(), attempts, ...spending.shape })
    .nullable()
    .describe("Null before its first review. The reviewer's usage is no part of the task's own"),
});

const runReport = z.object({
  run: z.object({ id: z.string(), name: z.string() }),
  at: time,
  land: z
    .object({
      branch: z.string(),
      inBatches: count.describe('How many landed inside a batch, of which only the last commit was checked'),
    })
    .nullable(),
  counts: z.partialRecord(outcome, count),
  remaining: count.describe('How many can still end'),
  needs: z.array(need),
  toMerge: z.array(z.string()).describe('As in `results`'),
  totals: runTotals,
  tasks: z.array(reportedTask).describe('Planned tasks, then work that was given by hand'),
  warning,
});

export const runReportMethods = {
  run_report: {
    summary:
      'Read the facts of a run for a pull request or for CI: every task, and what needs a person. Texts are bounded, and local paths are shortened',
    traits: { effect: 'reads', mcp: 'coordinators' },
    params: z.object({ run: runReference }),
    result: runReport,
  },
} satisfies Topic;

export type RunReport = z.infer<typeof runReport>;
export type ReportedTask = z.infer<typeof reportedTask>;
export type ReportedAttempt = z.infer<typeof attempt>;
export type TaskOutcome = z.infer<typeof outcome>;
