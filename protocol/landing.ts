// The progress of a task's work towards a branch.
import * as z from 'zod';

export const landing = z.object({
  state: z.enum(['queued', 'checking', 'landed', 'failed']),
  branch: z.string().describe('`HEAD` if the checkout is on no branch'),
  commit: z.string().nullable().describe('Null until the work has landed, and for an empty change'),
  reason: z.string().nullable().describe('Why the landing waits, or has failed'),
  blocked: z.literal(true).optional().describe('The work cannot land until a person acts'),
  next: z.string().optional().describe('What to do, if the landing is blocked'),
  sentBack: z.literal(true).optional().describe('The landing failed, and the task was sent back for another attempt'),
});

export type Landing = z.infer<typeof landing>;
