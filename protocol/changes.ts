// Everything that can happen to a worker. A daemon applies its own changes, and those that cross a link, with the same code.

import * as z from 'zod';
import { ACTIVITIES } from './agents.ts';
import { count, durationMs, id, label, labels, pid, text, toolCall, turnEnd } from './fields.ts';
import { actor, exit, report, restart } from './objects.ts';
import { optionShape } from './options.ts';
import { changes, commitId, held, objection, worktree, worktreeBackup } from './proof.ts';
import { WORK } from './terms.ts';
import { limitKind, usage } from './usage.ts';

export const dispatched = z.object({
  type: z.literal('dispatched'),
  dispatch: id,
  task: text,
  firstAttempt: id,
  attempt: count,
  options: z.object(optionShape(WORK)).omit({ schema: true }),
  schema: text.optional().describe('The schema as JSON text, so that its nesting cannot exceed the limits of a frame'),
  note: text.optional(),
  handover: text.optional(),
  markedAt: commitId.optional(),
});

/** A change that the run's home decides. Orders travel to the worker's host. */
export const order = z.discriminatedUnion('type', [
  dispatched,
  z.object({ type: z.literal('answered'), dispatch: id, question: id, answer: text }),
  z.object({ type: z.literal('told'), message: id, text }),
  z.object({ type: z.literal('stop_asked'), dispatch: id, graceMs: durationMs, reason: label.optional() }),
  z.object({
    type: z.literal('ended'),
    dispatch: id,
    reason: text.nullable(),
    report: report.nullable(),
    changes: changes.optional(),
  }),
  z.object({ type: z.literal('merged'), dispatch: id }),
  z.object({ type: z.literal('released') }),
  z.object({ type: z.literal('close_asked'), graceMs: durationMs }),
]);

/** Names the processes that are still running after a process tree was ended. */
const survivors = label.optional();
const error = z.object({ code: label, message: text, next: text });

/** A change that the worker's host sees. Observations travel to the run's home. */
export const observation = z.discriminatedUnion('type', [
  z.object({
    type: z.literal('pinned'),
    pid,
    pane: label.nullable(),
    launched: z.boolean(),
    logFile: label.nullable(),
    restart: restart.optional(),
    worktree: worktree.optional(),
    isSettingUp: z.boolean().optional(),
  }),
  z.object({ type: z.literal('sandboxed') }),
  z.object({ type: z.literal('placement_failed'), error }),
  z.object({ type: z.literal('set_up'), error: error.nullable() }),
  z.object({ type: z.literal('exited'), exit: exit.nullable().optional(), tail: text.optional(), survivors }),
  z.object({ type: z.literal('closed'), survivors, isPaneLeft: z.boolean().optional(), ...worktreeBackup.shape }),
  z.object({ type: z.literal('called'), dispatch: id }),
  z.object({ type: z.literal('start_timed_out'), dispatch: id }),
  z.object({ type: z.literal('stop_unproven'), dispatch: id }),
  z.object({ type: z.literal('fell_silent'), dispatch: id }),
  z.object({ type: z.literal('claimed'), dispatch: id, claim: id, report, cwd: label.nullable() }),
  z.object({
    type: z.literal('judged'),
    dispatch: id,
    claim: id,
    verdict: z.enum(['passed', 'failed', 'ended']),
    exit: exit.nullable(),
    tail: text,
    reason: label.nullable(),
    objection: objection.optional(),
    isLast: z.boolean().optional().describe('This verdict fails the dispatch, so the worker cannot report again'),
    changes: changes.optional(),
  }),
  z.object({
    type: z.literal('reported'),
    dispatch: id,
    report,
    taskDigest: label,
    changes: changes.optional(),
    held: held.optional(),
  }),
  z.object({ type: z.literal('edited_later'), dispatch: id, paths: labels }),
  z.object({ type: z.literal('asked'), dispatch: id, question: id, text, options: labels }),
  z.object({ type: z.literal('escalated'), dispatch: id, text }),
  z.object({ type: z.literal('agent_seen'), agent: label, session: label.nullable(), verified: z.boolean() }),
  z.object({
    type: z.literal('agent_activity'),
    activity: z.enum(ACTIVITIES),
    dispatch: id.nullable(),
    ...turnEnd,
    ...toolCall,
    denied: z.literal(true).optional(),
  }),
  z.object({ type: z.literal('used'), dispatch: id, usage: usage.describe('All that the attempt has used so far') }),
  z.object({
    type: z.literal('limit_met'),
    dispatch: id,
    limit: limitKind,
    reason: label,
    resetsAt: count
      .max(2 ** 45)
      .optional()
      .describe("When the usage limit resets, in milliseconds since 1970 by the provider's clock"),
    isStopped: z
      .boolean()
      .describe('Whether the attempt is stopped. A worker that was started by hand is left running at its usage limit'),
  }),
  z.object({ type: z.literal('mail_read'), messages: z.array(id) }),
  z.object({
    type: z.literal('refused'),
    dispatch: id.nullable(),
    refusal: id,
    code: label,
    method: label,
    report: report.nullable(),
    caller: actor,
    callerKey: label,
    reason: label.optional(),
  }),
]);

export type AttemptOrder = z.infer<typeof dispatched>;
export type Order = z.infer<typeof order>;
export type Observation = z.infer<typeof observation>;
export type Change = Order | Observation;
export type ChangeOf<T extends Change['type']> = Extract<Change, { type: T }>;
