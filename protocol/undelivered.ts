// Reports that were damaged or could not be delivered. Each is kept as a refusal, and settles nothing.
import * as z from 'zod';
import { count, label } from './fields.ts';

export const hint = z
  .object({
    worker: label.optional().describe("The worker's id, from SAIDSO_WORKER"),
    pane: label.optional(),
    serverPid: count.optional().describe("The pid of that pane's tmux server"),
    pids: z.array(count).max(64).optional().describe('The sender, then its ancestors'),
    pidNamespace: label.optional(),
  })
  .describe('Where the report comes from. It grants nothing, and only chooses the dispatch on which a refusal is listed');

export type Hint = z.infer<typeof hint>;

/** A file in the home, written before a report is sent and removed once it is answered. */
export const note = z.object({
  params: z.record(z.string(), z.unknown()),
  /** Why the sender gave up. Absent while the sender is still trying. */
  reason: z.string().optional(),
  sentAt: z.number(),
  /** By this time the sender has given up, or been killed. */
  until: z.number(),
});

export type Note = z.infer<typeof note>;
