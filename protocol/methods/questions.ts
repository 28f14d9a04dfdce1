import * as z from 'zod';
import { durationMs, labels, nonBlankText, reference, runChangeParams, target, warning } from '../fields.ts';
import { DEFAULTS } from '../limits.ts';
import { question } from '../objects.ts';
import type { Topic } from './declare.ts';

const options = labels.optional().describe('Suggested answers');
const keep = z.boolean().optional().describe('Leave the answer unread until inbox_ack');
const result = z.object({ question, warning });

export const questionMethods = {
  ask: {
    summary: 'Ask the coordinator, and wait for the answer. At the timeout, `answer` is null',
    traits: { effect: 'changes', blocks: { defaultMs: DEFAULTS.waitTimeoutMs }, mcp: 'workers', needsTask: true },
    params: z.object({
      question: nonBlankText.optional(),
      resume: reference.optional().describe('The id of an earlier question, to go on waiting for its answer'),
      options,
      keep,
      timeoutMs: durationMs.optional(),
      ...target,
    }),
    result,
  },
  decision_gate: {
    summary: 'Open a question without waiting for the answer',
    traits: { effect: 'changes', mcp: 'workers', needsTask: true },
    params: z.object({ question: nonBlankText, options, keep, ...target }),
    result,
  },
  reply: {
    summary: "Answer a worker's question",
    traits: { effect: 'changes', mcp: 'coordinators' },
    params: z.object({
      question: reference.describe("The question's id, or the name of a worker that has only one open question"),
      answer: nonBlankText,
      ...runChangeParams,
    }),
    result,
  },
} satisfies Topic;
