// A task's way onto a branch.
import * as z from 'zod';

export const landing = z.object({
  state: z.enum(['queued', 'checking', 'landed', 'failed']),
  branch: z.string().describe('HEAD for a checkout that is on no branch'),
  commit: z.string().nullable().describe('Null until it has landed, and for an empty change'),
  reason: z.string().nullable().describe('Why it waits, or has failed'),
  blocked: z.literal(true).optional().describe('It cannot land until a person acts'),
  next: z.string().optional().describe('If it is blocked: what to do'),
  sentBack: z.literal(true).optional().describe('It has failed, and the task has another attempt'),
});

export type Landing = z.infer<typeof landing>;
