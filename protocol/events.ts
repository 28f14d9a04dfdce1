import * as z from 'zod';
import { count, time, toolCall, turnEnd } from './fields.ts';
import { actor, check, exit, question, refusal, report, restart, role } from './objects.ts';
import { held, proof } from './proof.ts';
import { taskCounts } from './tasks.ts';
import { limitKind } from './usage.ts';

const ofWorker = { seq: count, at: time, dispatch: z.string(), worker: z.string() };
const ofTask = { ...ofWorker, dispatch: z.string().nullable(), task: z.string() };
const ofRun = { ...ofWorker, dispatch: z.null(), worker: z.null() };
const ofLink = { ...ofRun, link: z.string() };

export const event = z.discriminatedUnion('type', [
  z.object({
    type: z.literal('worker_done'),
    ...ofWorker,
    report,
    taskDigest: z.string(),
    unread: count,
    proof: proof.optional(),
  }),
  z.object({ type: z.literal('check_failed'), ...ofWorker, check, reason: z.string(), proof }),
  z.object({
    type: z.literal('report_amended'),
    ...ofWorker,
    report,
    taskDigest: z.string(),
    unproven: z.literal(true).optional().describe('The first report was checked or snapshotted, and this one is not'),
  }),
  z.object({ type: z.literal('report_refused'), ...ofWorker, refusal }),
  z.object({ type: z.literal('question'), ...ofWorker, question }),
  z.object({ type: z.literal('escalation'), ...ofWorker, text: z.string() }),
  z.object({
    type: z.literal('worker_exited'),
    ...ofWorker,
    state: z.string(),
    reason: z.string().nullable(),
    exit: exit.nullable().optional().describe('Null where it cannot be known'),
    tail: z.string().optional().describe('Its last lines'),
  }),
  z.object({ type: z.literal('start_unknown'), ...ofWorker }),
  z.object({ type: z.literal('silent'), ...ofWorker }),
  z.object({
    type: z.literal('worker_idle'),
    ...ofWorker,
    ...turnEnd,
    needsInject: z.literal(true).optional().describe('Mail alone does not wake this agent: give `tell` its `inject`'),
  }),
  z.object({
    type: z.literal('permission_needed'),
    ...ofWorker,
    ...toolCall,
    denied: z.literal(true).optional().describe('It has no terminal to ask in, so the call was denied'),
  }),
  z.object({ type: z.literal('rebound'), ...ofWorker, dispatch: z.string().nullable(), pid: count, restart: restart.optional() }),
  z.object({ type: z.literal('link_down'), ...ofLink, reason: z.string() }),
  z.object({ type: z.literal('link_up'), ...ofLink }),
  z.object({ type: z.literal('task_gated'), ...ofTask, gate: z.string() }),
  z.object({ type: z.literal('task_held'), ...ofTask, held }),
  z.object({ type: z.literal('task_failed'), ...ofTask, reason: z.string() }),
  z.object({
    type: z.literal('landed'),
    ...ofTask,
    branch: z.string(),
    commit: z.string().nullable().describe('Null for an empty change'),
    checked: z.string().nullable().describe('The last commit of its batch, on which the checks passed. Null if it had none'),
  }),
  z.object({ type: z.literal('landing_blocked'), ...ofTask, branch: z.string(), reason: z.string() }),
  z.object({
    type: z.literal('limit_reached'),
    ...ofWorker,
    dispatch: z.string().nullable(),
    worker: z.string().nullable().describe("Null if the limit is the run's"),
    limit: limitKind,
    reason: z.string(),
  }),
  z.object({ type: z.literal('run_settled'), ...ofRun, counts: taskCounts }),
]);

/** One line of the audit trail. Every event is one too. */
export const logEntry = z.object({
  seq: count,
  at: time,
  run: z.string().nullable(),
  action: z.string(),
  dispatch: z.string().nullable(),
  worker: z.string().nullable(),
  by: z.enum([...role.options, 'daemon']).describe('Who did it'),
  actor: actor.nullable().describe('The process that did it. Null when that is the daemon'),
  detail: z.record(z.string(), z.unknown()),
});

export type Event = z.infer<typeof event>;
export type EventType = Event['type'];
export type EventDetail<T extends EventType> = Omit<Extract<Event, { type: T }>, 'type' | keyof typeof ofWorker>;
export type LogEntry = z.infer<typeof logEntry>;
