import * as z from 'zod';
import * as fields from '../fields.ts';
import {
  count,
  durationMs,
  nonBlankText,
  reference,
  runChangeParams,
  runReference,
  short,
  text,
  transient,
  warning,
  word,
} from '../fields.ts';
import { LIMITS } from '../limits.ts';
import { check, earlierSuccess, report, run } from '../objects.ts';
import { callerVariables, optionShape, runOptionShape } from '../options.ts';
import { proof } from '../proof.ts';
import { STATES, TASK_STATES } from '../states.ts';
import {
  heldCount,
  jobs,
  task,
  taskCause,
  taskCounts,
  taskHeld,
  taskLanding,
  taskReviews,
  taskSpec,
  taskVerdict,
} from '../tasks.ts';
import { TERMS, WORK } from '../terms.ts';
import { otherRuns } from '../unfinished.ts';
import { runTotals, spending } from '../usage.ts';
import type { Topic } from './declare.ts';

const changes = { effect: 'changes', mcp: 'coordinators' } as const;
const env = callerVariables;

/** `retry` and `task_retry` are one operation. */
export const retryParams = {
  worker: reference.optional().describe('A live, idle worker, for work that was given by hand. The default is the same one'),
  force: z.boolean().optional().describe('Retry even after three failed attempts, or after a success'),
  note: nonBlankText.optional().describe('What to do differently. With a note, work that succeeded can be sent back too'),
  onto: TERMS.base
    .schema(fields)
    .optional()
    .describe("Put the task's change on top of this branch or commit, with conflict markers where it clashes"),
  ...optionShape(WORK),
  env,
  ...runChangeParams,
};
const result = z.object({ task, warning });
const several = z.object({ task: task.nullable().describe('The first of `tasks`'), tasks: z.array(task), warning });

export const taskMethods = {
  task_add: {
    summary: "Add a task. The daemon starts a worker when the task's turn comes, and closes the worker when the task ends",
    traits: changes,
    params: z.object({ ...taskSpec.shape, env, transient, ...runChangeParams }),
    result,
  },
  plan: {
    summary: 'Add all the tasks of a plan, or none. The same plan again continues its run, and adds only what is new',
    traits: changes,
    params: z.object({
      file: word.min(1).optional().describe('A plan in YAML or JSON'),
      text: text.optional().describe("In place of `file`: the plan's text"),
      tasks: z
        .array(taskSpec.strict())
        .max(LIMITS.tasksPerRun)
        .optional()
        .describe('In place of `file`: the tasks, each with the params of task_add'),
      cwd: word
        .optional()
        .describe("Where relative paths start, except those inside a plan file. The default is the caller's directory"),
      ...runOptionShape,
      dryRun: z.boolean().optional().describe('Change nothing, and say what would be added'),
      env,
      transient,
      ...runChangeParams,
    }),
    result: z.object({
      run: z.string().nullable().describe('Null for a dry run by a caller that has no run'),
      tasks: z.array(task).describe("The plan's tasks, in the plan's order"),
      tookOver: z
        .string()
        .optional()
        .describe(
          'The name of the run that the caller took over, because it was working on this plan and had lost its coordinator',
        ),
      added: z.array(z.string()).describe('The names of the tasks that are new or changed'),
      jobs,
      land: z.string().optional().describe("The branch that the tasks' work lands on"),
      warning,
    }),
  },
  task_list: {
    summary: "List a run's tasks, with why each waits",
    traits: { ...changes, effect: 'reads', blocks: { when: 'timeoutMs' } },
    params: z.object({
      run: runReference,
      changedSince: count
        .optional()
        .describe(
          'The `revision` of an earlier result. Only tasks that have changed state since, or are running or landing, are listed',
        ),
      timeoutMs: durationMs.optional().describe('Block this long if no task has changed'),
    }),
    result: z.object({ tasks: z.array(task), counts: taskCounts, held: heldCount, jobs, revision: count, otherRuns }),
  },
  task_approve: {
    summary: "Open a task's gate, or release its held work",
    traits: changes,
    params: z.object({ name: reference, text: text.optional().describe("A note for the task's brief"), ...runChangeParams }),
    result,
  },
  task_retry: {
    summary: 'Retry a task by name, as `retry` does. With `all`, retry every planned task that failed or was cancelled',
    traits: changes,
    params: z.object({ name: reference.optional(), all: z.boolean().optional(), ...retryParams }),
    result: several.extend({
      begun: z.array(z.string()).describe("The dependent tasks that have already begun on the retried task's earlier work"),
    }),
  },
  task_cancel: {
    summary: 'Cancel a task, or with `all` every task that has not ended. A running task is stopped',
    traits: changes,
    params: z.object({
      name: reference.optional(),
      all: z.boolean().optional(),
      graceMs: durationMs.optional(),
      ...runChangeParams,
    }),
    result: several,
  },
  run_jobs: {
    summary: 'Set how many tasks run at once. Tasks that are already running go on',
    traits: changes,
    params: z.object({ jobs, ...runChangeParams }),
    result: z.object({ run, jobs, warning }),
  },
  run_set: {
    summary: 'Set options of a whole run, and read them. A caller that has no run yet gets one',
    traits: changes,
    params: z.object({
      ...runOptionShape,
      cwd: word.optional().describe("A new `land` branch begins at this checkout's HEAD. The default is the caller's"),
      env,
      transient,
      ...runChangeParams,
    }),
    result: z.object({ run, ...z.object(runOptionShape).required().shape, warning }),
  },
  results: {
    summary:
      'Read the outcome of every task, and of the newest attempt at all work that was given by hand. It marks no event as read',
    traits: { ...changes, effect: 'reads', blocks: { when: 'wait' } },
    params: z.object({
      run: runReference,
      wait: z.boolean().optional().describe('Block until `remaining` is 0'),
      timeoutMs: durationMs.optional(),
      short,
    }),
    result: z.object({
      results: z.array(
        z.object({
          name: z.string(),
          state: z
            .enum([...new Set([...TASK_STATES, ...STATES])])
            .describe("The task's state, or the dispatch's for work that was given by hand"),
          dispatch: z.string().nullable(),
          report: report.nullable(),
          reason: z.string().nullable(),
          cause: taskCause,
          held: taskHeld,
          landing: taskLanding,
          reviews: taskReviews,
          verdict: taskVerdict,
          ...spending.shape,
          refusal: z.string().optional().describe('The id of a refused report, with which `accept` could settle the task'),
          proof: proof.optional(),
          check: check.shape.state.optional().describe('The state of the last check in the newest attempt'),
          earlierSuccess,
          isTask: z.boolean().describe('False for work that was given by hand'),
        }),
      ),
      totals: runTotals,
      remaining: count.describe(
        'How many tasks, dispatches and landings are unfinished, not counting those that are `exited` or `blocked`',
      ),
      toMerge: z
        .array(z.string())
        .describe('Merging these names, in this order, brings in all the work that succeeded and has not landed'),
      land: z
        .object({
          branch: z.string(),
          checkouts: z.array(z.string()).describe('One for each repository in which work has landed'),
          inBatches: count.describe('How many tasks landed inside a batch, of which only the last commit was checked'),
          left: count.describe('How many of the tasks that have a worktree have not landed'),
        })
        .optional()
        .describe('For a run that has `land`'),
      warning,
    }),
  },
} satisfies Topic;
