import * as z from 'zod';
import { reference, runChangeParams, warning } from '../fields.ts';
import { worker } from '../objects.ts';
import { callerVariables } from '../options.ts';
import type { Topic } from './declare.ts';

export const restartMethods = {
  restart: {
    summary:
      'Launch an exited worker again. An agent resumes its session. A worker that was started by hand keeps its dispatch, and a planned task is retried',
    traits: { effect: 'changes', mcp: 'coordinators' },
    params: z.object({
      name: reference.optional(),
      all: z.boolean().optional().describe('Every launched worker whose dispatch is `exited`'),
      fresh: z.boolean().optional().describe('Give an agent a new session'),
      env: callerVariables,
      ...runChangeParams,
    }),
    result: z.object({
      workers: z.array(worker),
      failed: z.array(z.string()).describe('With `all`: the names of the workers that could not be launched. `warning` says why'),
      warning,
    }),
  },
} satisfies Topic;
