import * as z from 'zod';
import { count, time, toolCall, turnEnd } from './fields.ts';
import { actor, check, exit, question, refusal, report, restart, role } from './objects.ts';
import { held, proof } from './proof.ts';
import { heldCount, taskCounts } from './tasks.ts';
import { limitKind } from './usage.ts';

const ofWorker = { seq: count, at: time, dispatch: z.string(), worker: z.string() };
const ofTask = { ...ofWorker, dispatch: z.string().nullable(), task: z.string() };
const ofRun = { ...ofWorker, dispatch: z.null(), worker: z.null() };
const ofLink = { ...ofRun, link: z.string() };

function eventOf<Type extends string, Shape extends z.ZodRawShape>(
  type: Type,
  when: string,
  shape: Shape,
): z.ZodObject<{ type: z.ZodLiteral<Type> } & Shape> {
  return z.object({ type: z.literal(type), ...shape }).describe(when);
}

export const event = z.discriminatedUnion('type', [
  eventOf('worker_done', "A worker's report has settled its attempt", {
    ...ofWorker,
    report,
    taskDigest: z.string(),
    unread: count,
    proof: proof.optional(),
  }),
  eventOf('check_failed', 'The check failed for the last time', { ...ofWorker, check, reason: z.string(), proof }),
  eventOf('report_amended', 'The worker reported again, in other words', {
    ...ofWorker,
    report,
    taskDigest: z.string(),
    unproven: z.literal(true).optional().describe('The first report was checked or snapshotted, and this amendment was not'),
  }),
  eventOf('report_refused', 'A report was refused, and can be accepted', { ...ofWorker, refusal }),
  eventOf('question', 'A worker asked a question', { ...ofWorker, question }),
  eventOf('escalation', 'A worker flags a problem, and carries on', { ...ofWorker, text: z.string() }),
  eventOf('worker_exited', 'A worker exited without a report', {
    ...ofWorker,
    state: z.string(),
    reason: z.string().nullable(),
    exit: exit.nullable().optional().describe('Null if the exit status is unknown'),
    tail: z.string().optional().describe("The last lines of the worker's output"),
  }),
  eventOf('start_unknown', 'A new worker has not called in', { ...ofWorker }),
  eventOf('silent', 'A worker has stopped calling', { ...ofWorker }),
  eventOf('worker_idle', 'An agent ended its turn without a report', {
    ...ofWorker,
    ...turnEnd,
    needsInject: z.literal(true).optional().describe('A message alone does not wake this agent. Call `tell` with `inject`'),
  }),
  eventOf('permission_needed', 'An agent waits for permission, or was denied it', {
    ...ofWorker,
    ...toolCall,
    denied: z.literal(true).optional().describe('The agent is headless and cannot ask, so the tool call was denied'),
  }),
  eventOf('rebound', 'A worker has a new process', {
    ...ofWorker,
    dispatch: z.string().nullable(),
    pid: count,
    restart: restart.optional(),
  }),
  eventOf('link_down', 'A link went down', { ...ofLink, reason: z.string() }),
  eventOf('link_up', 'A link is back', { ...ofLink }),
  eventOf('task_gated', 'A task waits at its gate', { ...ofTask, gate: z.string() }),
  eventOf('task_held', 'Work is held for approval', { ...ofTask, held }),
  eventOf('task_failed', 'A task failed, and has no retry left', { ...ofTask, reason: z.string() }),
  eventOf('landed', "Work landed on the run's branch", {
    ...ofTask,
    branch: z.string(),
    commit: z.string().nullable().describe('Null for an empty change'),
    checked: z
      .string()
      .nullable()
      .describe("The last commit of the task's batch, on which the checks passed. Null if no check ran"),
  }),
  eventOf('landing_blocked', 'Work cannot land until you act', { ...ofTask, branch: z.string(), reason: z.string() }),
  eventOf('limit_reached', 'A limit on time or tokens ended work', {
    ...ofWorker,
    dispatch: z.string().nullable(),
    worker: z.string().nullable().describe("Null if the limit is the run's"),
    limit: limitKind,
    reason: z.string(),
  }),
  eventOf('run_settled', 'No task is left to run or to wait for', { ...ofRun, counts: taskCounts, held: heldCount }),
]);

/** One entry of the audit trail. Every event is also an entry. */
export const logEntry = z.object({
  seq: count,
  at: time,
  run: z.string().nullable(),
  action: z.string(),
  dispatch: z.string().nullable(),
  worker: z.string().nullable(),
  by: z.enum([...role.options, 'daemon']).describe('The role of whoever acted'),
  actor: actor.nullable().describe('The process that acted. Null for the daemon'),
  detail: z.record(z.string(), z.unknown()),
});

export type Event = z.infer<typeof event>;
export type EventType = Event['type'];
export type EventDetail<T extends EventType> = Omit<Extract<Event, { type: T }>, 'type' | keyof typeof ofWorker>;
export type LogEntry = z.infer<typeof logEntry>;
