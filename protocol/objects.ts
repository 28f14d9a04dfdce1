import * as z from 'zod';
import { ACTIVITIES } from './agents.ts';
import { count, label, labels, text, time } from './fields.ts';
import { landing } from './landing.ts';
import { changes, checkTerms, held, jsonValue, worktree } from './proof.ts';
import { review } from './reviews.ts';
import { OUTCOMES, STATES, TASK_STATES } from './states.ts';
import { spending, usage } from './usage.ts';

export const role = z
  .enum(['worker', 'coordinator', 'operator', 'intruder', 'stranger'])
  .describe(
    "An operator has joined a run. An intruder is in a worker's pane, but does not descend from its process. A stranger has no role",
  );
export const liveness = z
  .enum(['alive', 'exited', 'unverifiable'])
  .describe('A worker is `unverifiable` while the link to its host is down');

/** Who the kernel says made a call. */
export const actor = z.object({
  role,
  worker: label.nullable().describe('The worker that the caller is, or in whose pane an intruder runs'),
  pid: count.describe('The process that connected'),
  program: label,
  under: count.nullable().describe('The pid of the ancestor that decided the role'),
  host: label.nullable(),
});

export const exit = z.object({
  code: z.int().nullable().describe('Null if a signal ended the process'),
  signal: label.nullable().describe('Such as SIGKILL'),
});

export const restart = z.object({
  resumed: z.boolean().describe('The agent resumed its earlier session'),
  reason: label.nullable().describe('Why the agent did not resume its session'),
});

export const run = z.object({
  id: z.string(),
  name: z.string(),
  owner: z
    .object({ pid: count, program: z.string(), alive: z.boolean() })
    .nullable()
    .describe("The coordinator's process. Null for a run of another host"),
  operators: z.array(z.object({ pid: count, program: z.string() })).describe('The live processes that have joined the run'),
  parentWorker: z.string().nullable().describe('The id of the worker that coordinates this run'),
  createdAt: time,
});

export const agent = z.object({
  name: z.string(),
  session: z.string().nullable(),
  sessionVerified: z.boolean().describe("The agent's own hook has confirmed the session id"),
  activity: z.enum(ACTIVITIES),
  since: time,
  cause: z.string().optional().describe('Why the agent is idle, as in the event worker_idle'),
  detail: z.string().optional().describe("The end of the agent's last message, or the tool call that needs permission"),
});

export const worker = z.object({
  id: z.string(),
  run: z.string(),
  name: z.string(),
  host: z.string().nullable().describe("The name of the link to the worker's host. Null on this host"),
  pid: count.nullable(),
  pane: z
    .string()
    .nullable()
    .describe("The pane's id in tmux or herdr, such as %3 or w1:p2. In another terminal, the tty device"),
  liveness,
  presence: z.enum(['present', 'exited', 'released', 'closed']),
  exit: exit.nullable().describe('Null while the worker runs, and if its exit status is unknown'),
  restart: restart.optional().describe("Set if the worker's current process was started by a restart"),
  launched: z.boolean().describe('saidso started the process, so `stop` signals it. False for an adopted worker'),
  logFile: z.string().nullable(),
  worktree: worktree.nullable(),
  settingUp: z.literal(true).optional().describe("The set-up is still running, so the worker's command has not begun"),
  isTask: z.literal(true).optional().describe('The worker was started for the planned task of the same name'),
  isReviewer: z.literal(true).optional(),
  unread: count.describe('How many messages in its inbox are unread'),
  agent: agent.nullable().describe("Null unless the worker was started with `agent`, or an agent's hook has called for it"),
});

export const report = z.object({
  outcome: z.enum(OUTCOMES),
  summary: text,
  files: labels,
  data: jsonValue.optional(),
  because: text.optional(),
  title: label.optional(),
});

export const check = z.object({
  state: z.enum(['running', 'passed', 'failed']),
  cutShort: z
    .literal(true)
    .optional()
    .describe('The check was ended before its verdict, and does not count towards `check-attempts`'),
  exit: exit.nullable().describe('Null unless the command ended by itself'),
  tail: z
    .string()
    .describe(
      'The end of the output, preceded by the first failure if that is further up. A last line from saidso may explain the failure',
    ),
  summary: z.string().describe('The summary of the report that was checked'),
});

export const question = z.object({
  id: z.string(),
  dispatch: z.string(),
  worker: z.string(),
  text: z.string(),
  options: z.array(z.string()),
  answer: z.string().nullable(),
  open: z.boolean(),
  askedAt: time,
});

export const message = z.object({ id: z.string(), worker: z.string(), text: z.string(), sentAt: time });

export const refusal = z.object({
  id: z.string(),
  dispatch: z.string().nullable(),
  code: z.string(),
  method: z.string(),
  text: z.string().nullable().describe('The summary of a refused report'),
  outcome: z.enum(OUTCOMES).nullable(),
  files: z.array(z.string()),
  data: z.unknown().optional(),
  because: z.string().optional(),
  title: z.string().optional(),
  caller: actor,
  reason: z.string().optional().describe('What happened to a report that was damaged, or could not be delivered'),
  accepted: z.boolean(),
  at: time,
});

export const earlierSuccess = z
  .object({
    dispatch: z.string(),
    attempt: count,
    summary: z.string().describe("The start of that attempt's report"),
    landing: landing.nullable(),
    canMerge: z.boolean().describe('That attempt has a change that has not been queued for a branch'),
  })
  .optional()
  .describe('An earlier attempt that succeeded. Set if the task was then sent back, and has not succeeded since');

export type EarlierSuccess = NonNullable<z.infer<typeof earlierSuccess>>;

export const dispatch = z.object({
  id: z.string(),
  run: z.string(),
  worker: z.string(),
  workerId: z.string(),
  state: z
    .enum(STATES)
    .describe(
      '`ready` means at work. `start_unknown` and `stop_unknown` mean that a start or a stop is unconfirmed, and `exited` that the worker has gone without a report',
    ),
  taskState: z.enum(TASK_STATES).optional().describe('Set for the newest attempt at a planned task, and for work in review'),
  task: z.string(),
  taskDigest: z.string().describe('SHA-256 of the task, in hex'),
  attempt: count,
  phase: z.string().nullable(),
  lastHeartbeatAt: time.nullable(),
  lastCallAt: time.nullable(),
  silent: z.boolean(),
  report: report.nullable(),
  amendments: z.array(report).describe('Later reports with the same outcome and different text'),
  unreadAtReport: count.describe('How many messages the worker had not read when it reported'),
  settledBy: z.enum(['worker', 'coordinator', 'check', 'limit']).nullable(),
  note: z.string().optional().describe('Why the work was sent back'),
  handover: z.string().optional().describe('For a planned task: the answer at its gate, and what the tasks before it pass on'),
  schema: z.unknown().optional(),
  check: checkTerms.optional(),
  checks: z.array(check).describe('One for each report that was checked'),
  changes: changes.nullable().describe('Null without a worktree, and before the dispatch is settled'),
  held: held.optional().describe('Set while the work waits for approval'),
  inReview: z.literal(true).optional().describe('The dispatch has succeeded, and its task waits for the review'),
  review: review.optional().describe('Set once a reviewer has given its verdict on this attempt'),
  landing: landing.optional().describe('Set once the work is queued for a branch'),
  earlierSuccess,
  usage: usage.optional().describe('What the agent has used in this attempt'),
  total: spending
    .optional()
    .describe("The time and usage of all the task's attempts. Set on the newest attempt, if the task has or may have others"),
  reason: z.string().nullable(),
  questions: z.array(question),
  escalations: z.array(z.object({ text: z.string(), at: time })).describe('The latest, oldest first'),
  refusals: z.array(refusal),
  createdAt: time,
  changedAt: time,
  abridged: z
    .literal(true)
    .optional()
    .describe('Long texts are cut, because the call had `short` or they are too long for one reply'),
});

export const dispatchState = dispatch.pick({ id: true, state: true });

/** An escalation, or a report of failure, that the coordinator has neither read nor dealt with. */
export const alarm = z.object({
  seq: count,
  type: z.enum(['escalation', 'failure']),
  run: z.string(),
  dispatch: z.string(),
  worker: z.string(),
  text: z.string().describe('The start of the escalation or the report'),
  at: time,
});

export const link = z.object({
  name: z.string(),
  state: z.enum(['up', 'down']),
  command: z.array(z.string()),
  lastError: z.object({ code: z.string(), message: z.string(), next: z.string() }).nullable(),
  queued: count.describe('Changes that the far host has not acknowledged'),
  queuedBytes: count,
  workers: count,
});

export type Role = z.infer<typeof role>;
export type Actor = z.infer<typeof actor>;
export type Exit = z.infer<typeof exit>;
export type Restart = z.infer<typeof restart>;
export type Alarm = z.infer<typeof alarm>;
export type Run = z.infer<typeof run>;
export type Worker = z.infer<typeof worker>;
export type Report = z.infer<typeof report>;
export type Check = z.infer<typeof check>;
export type Question = z.infer<typeof question>;
export type Message = z.infer<typeof message>;
export type Refusal = z.infer<typeof refusal>;
export type Dispatch = z.infer<typeof dispatch>;
export type Link = z.infer<typeof link>;
