import * as z from 'zod';
import { count, labels, nonBlankText, reference, requestId, runChangeParams, short, warning } from '../fields.ts';
import { message } from '../objects.ts';
import type { Topic } from './declare.ts';

export const mailMethods = {
  tell: {
    summary: "Put a message in a worker's inbox, or with `all` in every live worker's",
    traits: { effect: 'changes', mcp: 'coordinators' },
    params: z.object({
      name: reference.optional(),
      all: z.boolean().optional(),
      text: nonBlankText,
      inject: z.boolean().optional().describe("Also type a line into the worker's pane that tells it to read its inbox"),
      ...runChangeParams,
      short,
    }),
    result: z.object({
      message,
      messages: z.array(message),
      injected: z.boolean().optional().describe('With `inject`: whether the line was typed'),
      warning,
    }),
  },
  inbox: {
    summary: 'Read what the coordinator told the caller',
    traits: { effect: 'changes', mcp: 'workers', needsTask: true },
    params: z.object({ keep: z.boolean().optional().describe('Leave the messages unread until inbox_ack'), requestId }),
    result: z.object({ messages: z.array(message), warning }),
  },
  inbox_ack: {
    summary: 'Mark messages and answers as read',
    traits: { effect: 'refreshes' },
    params: z.object({ messages: labels, answers: labels.optional().describe('The ids of the answered questions') }),
    result: z.object({ unread: count, warning }),
  },
} satisfies Topic;
