import * as z from 'zod';
import { durationMs, reference, runChangeParams, warning } from '../fields.ts';
import { LIMITS } from '../limits.ts';
import { worker } from '../objects.ts';
import type { Topic } from './declare.ts';

export const closeMethods = {
  close: {
    summary: "Save workers' output, end all their processes and close their panes. An adopted worker is only released",
    traits: { effect: 'changes', mcp: 'coordinators' },
    params: z.object({
      names: z.array(reference).max(LIMITS.listItems).optional(),
      finished: z.boolean().optional().describe('Every worker whose newest dispatch has ended'),
      all: z.boolean().optional(),
      force: z.boolean().optional().describe('Stop an active dispatch first, and abandon it if it is still active'),
      graceMs: durationMs.optional(),
      ...runChangeParams,
    }),
    result: z.object({ workers: z.array(worker), warning }),
  },
} satisfies Topic;
