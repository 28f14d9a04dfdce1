import * as z from 'zod';
import { changeInRun, durationMs, filledText, labels, reference, target, warning } from '../fields.ts';
import { DEFAULTS } from '../limits.ts';
import { question } from '../objects.ts';
import type { Topic } from './declare.ts';

const options = labels.optional().describe('Suggested answers');
const keep = z.boolean().optional().describe('Leave an answer unheard until inbox_ack');
const result = z.object({ question, warning });

export const questionMethods = {
  ask: {
    summary: 'Ask the coordinator, and wait for the answer',
    traits: { effect: 'changes', blocks: { defaultMs: DEFAULTS.waitTimeoutMs }, mcp: 'workers', needsTask: true },
    params: z.object({
      question: filledText.optional(),
      resume: reference.optional().describe('The id of a question asked before'),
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
    params: z.object({ question: filledText, options, keep, ...target }),
    result,
  },
  reply: {
    summary: "Answer a worker's question",
    traits: { effect: 'changes', mcp: 'coordinators' },
    params: z.object({
      question: reference.describe("Its id, or a worker's name for its only open question"),
      answer: filledText,
      ...changeInRun,
    }),
    result,
  },
} satisfies Topic;
