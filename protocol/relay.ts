// What crosses a link. Each direction is a numbered queue, acknowledged cumulatively.

import * as z from 'zod';
import { dispatched, observation, order } from './changes.ts';
import { count, id, label, name, workerName } from './fields.ts';
import { actor } from './objects.ts';
import { runOptionShape } from './options.ts';
import { placement } from './placement.ts';

const run = z.object({ id, name });
const runOptions = z.object(runOptionShape);

/** Starts, adopts or rebinds a worker. The first task is included, because the worker may report at once. */
const place = z.object({
  type: z.literal('place'),
  run,
  name: workerName,
  placement,
  options: runOptions.optional(),
  siblings: z.array(workerName),
  firstTask: dispatched.optional(),
});

/** The run has a new worker on another host, so no caller on this host may use that name. */
const named = z.object({ type: z.literal('named'), run, name: workerName });

const configured = z.object({ type: z.literal('configured'), run, options: runOptions });

/** The home has pruned the run, so this host may too. */
const pruned = z.object({ type: z.literal('pruned'), run });

const envelope = { seq: count, id, worker: id, actor: actor.nullable() };

export const downItem = z.object({ ...envelope, change: z.union([order, place, named, configured, pruned]) });
export const upItem = z.object({ ...envelope, change: observation });

/** A dispatch's latest activity. It has ages in place of times, because two hosts' clocks need not agree. */
export const sign = z.object({
  dispatch: id,
  phase: label.nullable(),
  callAgeMs: count.max(2 ** 45).nullable(),
  heartbeatAgeMs: count.max(2 ** 45).nullable(),
  silent: z.boolean(),
});

export type DownItem = z.infer<typeof downItem>;
export type UpItem = z.infer<typeof upItem>;
export type RelayedActivity = z.infer<typeof sign>;
