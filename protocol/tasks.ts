// A task is a piece of work. Every dispatch is an attempt at one.

import * as z from 'zod';
import { count, filledText, name } from './fields.ts';
import { landing } from './landing.ts';
import { LIMITS } from './limits.ts';
import { optionShape } from './options.ts';
import { held } from './proof.ts';
import { review, verdict } from './reviews.ts';
import { TASK_CAUSES, TASK_STATES } from './states.ts';
import { EVERY_SCOPE } from './terms.ts';
import { spending } from './usage.ts';

/** A planned task: all that `start` takes, and when to start it. */
export const taskSpec = z.object({ name, task: filledText, ...optionShape(EVERY_SCOPE) });

export const jobs = count.max(LIMITS.tasksPerRun).describe('How many tasks run at once. 0 pauses');

const taskState = z.enum(TASK_STATES);
export const taskCounts = z.partialRecord(taskState, count).describe('How many tasks are in each state');

export const heldCount = count.optional().describe('How many of the tasks that succeeded are held');

export const taskCause = z.enum(TASK_CAUSES).nullable().describe('What `reason` is about, as a code');

export const taskHeld = held.nullable().describe('Set while its work has succeeded and waits for approval');

export const taskLanding = landing.nullable().describe('Null until its work is given to a branch');

export const taskReviews = z.array(review).describe('Of all its attempts, oldest first');

export const taskVerdict = verdict.nullable().describe('Of the review of its newest attempt. Null if that has had none');

export const task = z.object({
  name: z.string(),
  state: taskState,
  after: z.array(z.string()),
  dispatch: z.string().nullable().describe('The id of its newest attempt'),
  reason: z.string().nullable().describe('Why it waits or has failed, or what it is doing'),
  cause: taskCause,
  held: taskHeld,
  landing: taskLanding,
  reviews: taskReviews,
  verdict: taskVerdict,
  ...spending.shape,
  gate: z.string().optional().describe('The start of its question, while that is not approved'),
  host: z.string().optional(),
});

export type TaskSpec = z.infer<typeof taskSpec>;
export type TaskCounts = z.infer<typeof taskCounts>;
export type Task = z.infer<typeof task>;
