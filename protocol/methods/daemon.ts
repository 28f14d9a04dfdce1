import * as z from 'zod';
import { count } from '../fields.ts';
import type { Topic } from './declare.ts';

export const daemonMethods = {
  daemon_status: {
    summary: 'Describe the daemon',
    traits: { effect: 'reads', skipsReview: true },
    params: z.object({ urgent: z.boolean().optional().describe('A call has just failed in a way that a new daemon might fix') }),
    result: z.object({
      pid: count,
      version: z.string(),
      features: z.array(z.string()),
      home: z.string(),
      identity: z.string().describe('How the daemon tells apart processes that have had the same pid'),
      connections: count,
      parked: count.describe('Requests that are blocked, waiting for something to happen'),
      flaws: z.array(z.string()).describe('Why the daemon would refuse to launch workers for this caller'),
      wantsSuccessor: z
        .boolean()
        .describe('The caller should replace this daemon, because one that the caller starts would have a better environment'),
    }),
  },
  daemon_stop: {
    summary: 'Stop the daemon. Workers carry on',
    traits: { effect: 'refreshes', skipsReview: true },
    params: z.object({}),
    result: z.object({ pid: count }),
  },
  'rpc.discover': {
    summary: 'Return the OpenRPC document',
    traits: { effect: 'reads' },
    params: z.object({}),
    result: z.looseObject({ openrpc: z.string() }),
  },
} satisfies Topic;
