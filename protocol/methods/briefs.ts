import * as z from 'zod';
import { count, durationMs, target, warning } from '../fields.ts';
import { dispatch, role } from '../objects.ts';
import type { Topic } from './declare.ts';

export const briefMethods = {
  brief: {
    summary: "Read the caller's task, and how to report on it",
    traits: { effect: 'refreshes', blocks: { when: 'wait' }, mcp: 'workers', needsTask: true },
    params: z.object({
      dispatch: target.dispatch,
      wait: z.boolean().optional().describe('Block until there is an active dispatch'),
      timeoutMs: durationMs.optional(),
    }),
    result: z.object({ dispatch: dispatch.nullable().describe('Null when the wait timed out'), text: z.string(), warning }),
  },
  whoami: {
    summary: "Return the caller's role, and the chain of processes that decided it",
    traits: { effect: 'reads', mcp: 'workers' },
    params: z.object({}),
    result: z.object({
      role,
      worker: z.string().nullable(),
      run: z.string().nullable(),
      coordinates: z.array(z.string()).describe('The names of the runs that the caller owns, newest first'),
      operates: z.array(z.string()).optional().describe('The names of the runs that the caller has joined'),
      reason: z.string(),
      chain: z.array(
        z.object({
          pid: count,
          program: z.string(),
          decided: z.boolean().describe('This process decided the role'),
          sharedHost: z
            .object({ name: z.string(), cure: z.string().nullable() })
            .nullable()
            .describe(
              'Set for a program that runs commands for several panes, where the walk stops. `cure` says how to avoid it',
            ),
        }),
      ),
    }),
  },
} satisfies Topic;
