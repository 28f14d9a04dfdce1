// A task is a piece of work. Every dispatch is an attempt at one.

import * as z from 'zod';
import { count, name, nonBlankText } from './fields.ts';
import { landing } from './landing.ts';
import { LIMITS } from './limits.ts';
import { optionShape } from './options.ts';
import { held } from './proof.ts';
import { review, verdict } from './reviews.ts';
import { TASK_CAUSES, TASK_STATES, type TaskCause } from './states.ts';
import { EVERY_SCOPE } from './terms.ts';
import { spending } from './usage.ts';

/** A planned task: all that `start` takes, and when to start it. */
export const taskSpec = z.object({ name, task: nonBlankText, ...optionShape(EVERY_SCOPE) });

export const jobs = count.max(LIMITS.tasksPerRun).describe('How many tasks run at once. 0 pauses');

const taskState = z.enum(TASK_STATES);
export const taskCounts = z.partialRecord(taskState, count).describe('How many tasks are in each state');

export const heldCount = count.optional().describe('How many of the tasks that succeeded are held');

const causeMeanings = Object.entries(TASK_CAUSES).map(([cause, meaning]) => `\`${cause}\`: ${meaning}`);

export const taskCause = z
  .enum(Object.keys(TASK_CAUSES) as TaskCause[])
  .nullable()
  .describe(`Why the task is in its state, as a code. ${causeMeanings.join('; ')}`);

export const taskHeld = held.nullable().describe('Set while the task has succeeded and its work waits for approval');

export const taskLanding = landing.nullable().describe("Null until the task's work is queued for a branch");

export const taskReviews = z.array(review).describe("The reviews of all the task's attempts, oldest first");

export const taskVerdict = verdict
  .nullable()
  .describe("The review verdict on the task's newest attempt. Null if that attempt has had no review");

export const task = z.object({
  name: z.string(),
  state: taskState,
  after: z.array(z.string()),
  dispatch: z.string().nullable().describe("The id of the task's newest attempt"),
  reason: z.string().nullable().describe('Why the task waits or has failed, or what it is doing'),
  cause: taskCause,
  held: taskHeld,
  landing: taskLanding,
  reviews: taskReviews,
  verdict: taskVerdict,
  ...spending.shape,
  gate: z.string().optional().describe("The start of the gate's question, until the gate is approved"),
  host: z.string().optional(),
});

export type TaskSpec = z.infer<typeof taskSpec>;
export type TaskCounts = z.infer<typeof taskCounts>;
export type Task = z.infer<typeof task>;
