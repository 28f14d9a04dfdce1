import * as z from 'zod';
import { HOOKED_AGENTS, MOMENTS } from '../agents.ts';
import { count, durationMs, label, toolCall, turnEnd } from '../fields.ts';
import type { Topic } from './declare.ts';

const hookReply = {
  text: z.string().nullable().describe('What to tell the model, if anything'),
  messages: z.array(z.string()).describe('The ids of the messages in `text`. They stay unread until inbox_ack'),
  answers: z
    .array(z.string())
    .optional()
    .describe('The ids of the answered questions and the failed checks in `text`, for inbox_ack'),
};
const keep = z.boolean().optional().describe('Leave answers unread until inbox_ack');

export const agentMethods = {
  agent_hook: {
    summary: "Pass on a hook event of the caller's agent. It is never refused: a caller with no role gets no text",
    traits: { effect: 'refreshes' },
    params: z.object({
      agent: z.enum(HOOKED_AGENTS),
      moment: z.enum(MOMENTS),
      session: label.min(1).optional().describe("The agent's own session id"),
      cwd: label.optional().catch(undefined).describe("That session's directory"),
      transcript: label.optional().catch(undefined).describe("The path of that session's transcript"),
      resumed: z.boolean().optional().describe('The session that is starting resumes an earlier one'),
      subagent: z.boolean().optional().describe('The agent marks the event as coming from a subagent'),
      continued: z.boolean().optional().describe('A hook has already kept this turn from ending'),
      paused: z.boolean().optional().describe('The turn ends while background tasks run, which will resume it'),
      ...turnEnd,
      ...toolCall,
      hint: z
        .object({ session: label.optional(), transcript: label.optional() })
        .optional()
        .describe('For a hook that came through MCP, where a model could have made these up. They never verify a session'),
      contextTokens: count.optional().describe("The size of the model's context. A drop means that the context was compacted"),
      keep,
    }),
    result: z.object(hookReply),
  },
  agent_wake: {
    summary: "Return what the caller's idle agent should be woken for: a task, mail or an answer, or a run's events",
    traits: { effect: 'refreshes', blocks: { when: 'wait' } },
    params: z.object({
      wait: z.boolean().optional().describe('Block until there is something to return, or the agent is working again'),
      timeoutMs: durationMs.optional(),
      keep,
    }),
    result: z.object(hookReply),
  },
} satisfies Topic;
