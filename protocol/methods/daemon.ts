import * as z from 'zod';
import { count } from '../fields.ts';
import type { Topic } from './declare.ts';

export const daemonMethods = {
  daemon_status: {
    summary: 'Describe the daemon',
    traits: { effect: 'reads', skipsReview: true },
    params: z.object({ urgent: z.boolean().optional().describe('The daemon has just failed this caller') }),
    result: z.object({
      pid: count,
      version: z.string(),
      features: z.array(z.string()),
      home: z.string(),
      identity: z.string().describe('How it tells one life of a process from another'),
      connections: count,
      parked: count.describe('Requests that are blocked, waiting for something to happen'),
      flaws: z.array(z.string()).describe('Why it would launch nothing for this caller'),
      wantsSuccessor: z.boolean().describe('A daemon that this caller started would be better, so it should replace this one'),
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
