import * as z from 'zod';
import { count } from '../fields.ts';

export const daemonMethods = {
  daemon_status: {
    summary: 'Describe the daemon',
    params: z.object({}),
    result: z.object({
      pid: count,
      version: z.string(),
      home: z.string(),
      identity: z.string().describe('How it tells one life of a process from another'),
      connections: count,
      parked: count.describe('Requests that are blocked, waiting for something to happen'),
    }),
  },
  daemon_stop: {
    summary: 'Stop the daemon. Workers carry on',
    params: z.object({}),
    result: z.object({ pid: count }),
  },
  'rpc.discover': {
    summary: 'Return the OpenRPC document',
    params: z.object({}),
    result: z.looseObject({ openrpc: z.string() }),
  },
};
