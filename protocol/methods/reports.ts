import * as z from 'zod';
import { count, durationMs, label, labels, nonBlankText, reference, short, target, text, warning } from '../fields.ts';
import { dispatch, dispatchState } from '../objects.ts';
import { jsonValue } from '../proof.ts';
import { OUTCOMES } from '../states.ts';
import { hint } from '../undelivered.ts';
import type { Topic } from './declare.ts';

const report = {
  outcome: z.enum(OUTCOMES),
  summary: text.optional(),
  files: labels.optional(),
  data: jsonValue.optional().describe('Any JSON value. The brief shows the schema that it must fit, if there is one'),
  because: text
    .optional()
    .describe("Why tests or the check's definition had to change, or why the change is empty. The work then waits for approval"),
  title: label.optional().describe('The subject of the commit that the work lands as'),
};
const origin = { hint: hint.optional().catch(undefined) };

export const reportMethods = {
  worker_done: {
    summary: "Report the outcome of the caller's task",
    traits: {
      effect: 'changes',
      blocks: {},
      mcp: 'workers',
      needsTask: true,
      isReport: true,
      skipsReview: true,
    },
    params: z.object({
      ...report,
      taskDigest: reference.optional().describe('SHA-256 of the task that this reports on, in hex'),
      timeoutMs: durationMs.optional().describe("How long to wait for the dispatch's check. The default is until its verdict"),
      ...target,
      ...origin,
      short,
    }),
    result: z.object({
      dispatch,
      duplicate: z.boolean(),
      checking: z
        .literal(true)
        .optional()
        .describe('The report is stored, and has no verdict yet. Send the same report again to go on waiting for the check'),
      delivered: z.boolean().describe("False while a report on a linked host waits to reach the run's home"),
      warning,
    }),
  },
  report_damaged: {
    summary: 'Store the readable part of a report whose text is damaged. It becomes a refusal, which the coordinator can accept',
    traits: { effect: 'changes', needsTask: true, isReport: true, skipsReview: true },
    params: z.object({ ...report, reason: label, ...target, ...origin }),
    result: z.object({ refusal: z.string().nullable().describe('Null when the caller is past its limit of refusals'), warning }),
  },
  heartbeat: {
    summary: 'Say that the caller is still at work',
    traits: { effect: 'refreshes', mcp: 'workers', needsTask: true, skipsReview: true },
    params: z.object({ phase: label.optional(), ...target }),
    result: z.object({ dispatch: dispatchState, unread: count, warning }),
  },
  escalation: {
    summary: 'Tell the coordinator of a problem, and carry on',
    traits: { effect: 'changes', mcp: 'workers', needsTask: true },
    params: z.object({ text: nonBlankText, ...target }),
    result: z.object({ dispatch: dispatchState, warning }),
  },
} satisfies Topic;
