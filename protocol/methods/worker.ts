import * as z from 'zod';
import { count, durationMs, filledText, label, labels, reference, requestId, text } from '../fields.ts';
import { dispatch, dispatchState, message, question, role } from '../objects.ts';
import { OUTCOMES } from '../states.ts';
import { hint } from '../undelivered.ts';

const dispatchId = reference.optional().describe("The dispatch's id. It can narrow the call, and never grants");
const claim = {
  from: reference.optional().describe("The worker's name. It can narrow the call, and never grants"),
  dispatch: dispatchId,
  requestId,
};
const warning = z.string().optional();
const options = labels.optional().describe('Suggested answers');
const keep = z.boolean().optional().describe('Leave an answer unheard until inbox_ack');
const report = { outcome: z.enum(OUTCOMES), summary: text.optional(), files: labels.optional() };

export const workerMethods = {
  worker_done: {
    summary: "Report the outcome of the caller's task",
    params: z.object({
      ...report,
      taskDigest: reference.optional().describe('SHA-256 of the task that this reports on, in hex'),
      ...claim,
      hint: hint.optional().catch(undefined),
    }),
    result: z.object({
      dispatch,
      duplicate: z.boolean(),
      delivered: z.boolean().describe("False while a report on a linked host waits to reach the run's home"),
      warning,
    }),
  },
  report_damaged: {
    summary:
      "Keep what is left of a report whose text could not be read whole. It becomes a refusal, for the coordinator's accept",
    params: z.object({ ...report, reason: label, ...claim, hint: hint.optional().catch(undefined) }),
    result: z.object({ refusal: z.string().nullable().describe('Null when the caller is past its limit of refusals') }),
  },
  heartbeat: {
    summary: 'Say that the caller is still at work',
    params: z.object({ phase: label.optional(), ...claim }),
    result: z.object({ dispatch: dispatchState, unread: count, warning }),
  },
  ask: {
    summary: 'Ask the coordinator, and wait for the answer',
    params: z.object({
      question: filledText.optional(),
      resume: reference.optional().describe('The id of a question asked before'),
      options,
      keep,
      timeoutMs: durationMs.optional(),
      ...claim,
    }),
    result: z.object({ question, warning }),
  },
  escalation: {
    summary: 'Tell the coordinator of a problem, and carry on',
    params: z.object({ text: filledText, ...claim }),
    result: z.object({ dispatch: dispatchState, warning }),
  },
  decision_gate: {
    summary: 'Open a question without waiting for the answer',
    params: z.object({ question: filledText, options, keep, ...claim }),
    result: z.object({ question, warning }),
  },
  brief: {
    summary: "Read the caller's task, and how to report on it",
    params: z.object({
      dispatch: dispatchId,
      wait: z.boolean().optional().describe('Block until there is an active dispatch'),
      timeoutMs: durationMs.optional(),
    }),
    result: z.object({ dispatch: dispatch.nullable().describe('Null when the wait timed out'), text: z.string() }),
  },
  inbox: {
    summary: 'Read what the coordinator told the caller',
    params: z.object({ keep: z.boolean().optional().describe('Leave the messages unread until inbox_ack'), requestId }),
    result: z.object({ messages: z.array(message) }),
  },
  inbox_ack: {
    summary: 'Mark messages as read, and answers as heard',
    params: z.object({ messages: labels, answers: labels.optional().describe('The ids of their questions') }),
    result: z.object({ unread: count }),
  },
  whoami: {
    summary: 'Say who the daemon takes the caller for, and why',
    params: z.object({}),
    result: z.object({
      role,
      worker: z.string().nullable(),
      run: z.string().nullable(),
      coordinates: z.array(z.string()).describe('The names of the runs that the caller owns, newest first'),
      reason: z.string(),
      chain: z.array(
        z.object({
          pid: count,
          program: z.string(),
          decided: z.boolean(),
          sharedHost: z.object({ name: z.string(), cure: z.string().nullable() }).nullable(),
        }),
      ),
    }),
  },
};
