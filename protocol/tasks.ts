// A task is work that has no worker yet.
import * as z from 'zod';
import { count, filledText, name, reference, timing } from './fields.ts';
import { LIMITS } from './limits.ts';
import { launch } from './placement.ts';
import { demands } from './proof.ts';
import { TASK_STATES } from './states.ts';

/** All that `start` takes, and when to start it. */
export const taskSpec = z.object({
  name,
  task: filledText,
  after: z.array(reference).max(LIMITS.tasksPerRun).optional().describe('The tasks that must succeed first'),
  gate: filledText.optional().describe('A question. The task does not start until it is approved'),
  retries: count.max(LIMITS.taskRetries).optional().describe('How often it is tried again by itself. The default is 0'),
  ...launch.omit({ env: true }).shape,
  ...demands,
  ...timing,
  host: reference.optional().describe('The link to the host that it runs on'),
});

export const jobs = count.max(LIMITS.tasksPerRun).describe('How many tasks run at once. 0 pauses');

const taskState = z.enum(TASK_STATES);
export const taskCounts = z.partialRecord(taskState, count).describe('How many tasks are in each state');

export const task = z.object({
  name: z.string(),
  state: taskState,
  after: z.array(z.string()),
  dispatch: z.string().nullable().describe('The id of its newest attempt'),
  reason: z.string().nullable().describe('Why it waits or has failed, or what it is doing'),
  gate: z.string().optional().describe('The start of its question, while that is not approved'),
  host: z.string().optional(),
});

export type TaskSpec = z.infer<typeof taskSpec>;
export type TaskCounts = z.infer<typeof taskCounts>;
export type Task = z.infer<typeof task>;
